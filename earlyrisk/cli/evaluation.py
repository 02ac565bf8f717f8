"""What `evaluate` reports of one or two systems' files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earlyrisk.cli.metrics_table import print_metrics
from earlyrisk.cli.output import cell, print_table
from earlyrisk.collections.chunks import read_chunks
from earlyrisk.collections.decisions import read_decisions
from earlyrisk.collections.gold import read_gold
from earlyrisk.collections.walking import is_archive
from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import Alerts, Gold, baselines, evaluate
from earlyrisk.metrics.intervals import intervals, paired_test
from earlyrisk.metrics.names import HEADINGS


def evaluation(file: Path, other: Path | None, gold: Path, counts: Path | None, seed: int) -> dict[str, Any]:
    labels = read_gold(gold)

    def alerts_in(path: Path) -> Alerts:
        chunked = path.is_dir() or is_archive(path)
        alerts = read_chunks(path, counts, gold.parent) if chunked else read_decisions(path)
        if alerts.keys().isdisjoint(labels):
            raise InputError(f"{path} and {gold} have no subject in common")
        return alerts

    first = alerts_in(file)
    result = _scored(file, first, labels, seed) | {"baselines": baselines(labels)}
    if other:
        second = alerts_in(other)
        differences = paired_test(first, second, labels, seed=seed)
        result["other"] = _scored(other, second, labels, seed)
        result["comparison"] = {key: difference._asdict() for key, difference in differences.items()}
    return result


def print_evaluation(result: Mapping[str, Any]) -> None:
    systems = {"system": result} if "other" not in result else {"first": result, "second": result["other"]}
    print_metrics(systems | result["baselines"])
    header = ["", *systems]
    rows = {
        key: [heading, *(_span(*system["intervals"].get(key, (None, None))) for system in systems.values())]
        for key, heading in HEADINGS.items()
        if any(key in system["intervals"] for system in systems.values())
    }
    if "comparison" in result:
        header += ["first - second", "p"]
        for key, row in rows.items():
            gap = result["comparison"].get(key)
            row += [f"{cell(gap['difference'])} ({_span(gap['low'], gap['high'])})", gap["p"]] if gap else []
    print_table("95% intervals (bootstrap over subjects)", header, rows.values())
    for system in systems.values():
        for key, meaning in (
            ("unlabelled", "subjects without a label are left out"),
            ("undecided", "labelled subjects without a line count as not alerted"),
        ):
            if system[key]:
                print(f"{cell(system['file'])}: {system[key]} {meaning}")


def _scored(path: Path, alerts: Alerts, labels: Gold, seed: int) -> dict[str, Any]:
    return evaluate(alerts, labels) | {
        "file": str(path),
        "undecided": len(labels.keys() - alerts.keys()),
        "intervals": intervals(alerts, labels, seed=seed),
    }


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{cell(low)} to {cell(high)}"
