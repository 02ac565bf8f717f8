"""`evaluate`: any systems' decisions, from files or from the ledger, scored against one set of labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from earlyrisk.cli.options import DEFAULT_DB, Db, Json
from earlyrisk.cli.output import cell, print_json, print_metrics, print_table
from earlyrisk.errors import InputError
from earlyrisk.files import private_file

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from earlyrisk.metrics.decisions import Alerts, Gold

commands = Typer()

System = tuple[dict[str, Any], "Alerts"]  # what is known of a system, and its decisions


@commands.command("evaluate")
def evaluate_command(
    gold: Annotated[Path, Option(help="Lines of <subject> <0|1>.")],
    files: Annotated[
        list[Path] | None,
        Argument(help="Each is lines of <subject> <0|1> <delay>, or a folder of ten chunk files."),
    ] = None,
    run: Annotated[
        list[str] | None, Option(help="A run to score after the files. Repeat it for more.")
    ] = None,
    db: Db = DEFAULT_DB,
    counts: Annotated[
        Path | None, Option(help="For chunk files, lines of <subject> <writings>. Default: found nearby.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the table, as .csv or .tex.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The bootstrap's seed.")] = 0,
    as_json: Json = False,
) -> None:
    """Score any number of systems as eRisk does, with intervals, and test each against the first."""
    from earlyrisk.collections.labels.gold import read_gold

    if not (files or run):
        raise InputError("name a file of decisions, or a run with --run")
    if output and output.suffix.lower() not in (".csv", ".tex"):
        raise InputError(f"{output}: the table's name must end in .csv or .tex")
    if output and output.resolve() in [path.resolve() for path in (gold, *(files or ()))]:
        raise InputError(f"{output} is one of the inputs: choose another name for -o")
    labels = read_gold(gold)
    systems = [_from_file(path, counts, gold.parent) for path in files or ()]
    if run:
        from earlyrisk.ledger.database import open_ledger

        ledger = open_ledger(db, create=False)
        systems += [_from_run(ledger, name, labels) for name in run]
    for facts, alerts in systems:
        if alerts.keys().isdisjoint(labels):
            raise InputError(f"{facts['name']} and {gold} have no subject in common")
    result = evaluation(systems, labels, seed)
    if output:
        _write_table(output, result, labels)
    (print_json if as_json else print_evaluation)(result)


def _from_file(path: Path, counts: Path | None, near: Path) -> System:
    from earlyrisk.collections.files.walking import is_archive
    from earlyrisk.collections.labels.decision_files import read_chunks, read_decisions

    alerts = read_chunks(path, counts, near) if path.is_dir() or is_archive(path) else read_decisions(path)
    return {"name": str(path), "file": str(path)}, alerts


def _from_run(ledger: Engine, name: str, labels: Gold) -> System:
    from earlyrisk.ledger.histories import score_histories
    from earlyrisk.ledger.queries import run_counts, run_outcomes
    from earlyrisk.ledger.runs import find_run
    from earlyrisk.metrics.ranking import rankings

    run = find_run(ledger, name)
    histories: dict[str, Any] = {each.subject: each.scores for each in score_histories(ledger, run)}
    ranked = [{"rounds": k, **measures} for k, measures in rankings(histories, labels).items()]
    counts = run_counts(ledger, run)
    facts: dict[str, Any] = {"name": name, "model": run.model, "policy": run.policy}
    facts |= {
        "unfinished": run.unfinished,
        "rejected": counts["rejected"],
        "out_of_order": counts["out_of_order"],
    }
    return facts | {"rankings": ranked}, {
        row["subject"]: row["k"] for row in run_outcomes(ledger, run) if row["rounds"]
    }


def evaluation(systems: Sequence[System], labels: Gold, seed: int) -> dict[str, Any]:
    """The first system's results are also the top-level keys, and the second's are also `other`."""
    from earlyrisk.metrics.decisions import baselines, evaluate
    from earlyrisk.metrics.intervals import intervals, paired_test

    def tested(one: Alerts, other: Alerts) -> dict[str, Any]:
        return {key: test._asdict() for key, test in paired_test(one, other, labels, seed=seed).items()}

    scored: list[dict[str, Any]] = []
    first = systems[0][1]
    for facts, alerts in systems:
        undecided, spans = len(labels.keys() - alerts.keys()), intervals(alerts, labels, seed=seed)
        against = {"against_first": tested(alerts, first)} if scored else {}
        scored.append(
            evaluate(alerts, labels) | facts | {"undecided": undecided, "intervals": spans} | against
        )
    pair = {"other": scored[1], "comparison": tested(first, systems[1][1])} if len(scored) > 1 else {}
    return scored[0] | {"baselines": baselines(labels), "systems": scored} | pair


def _write_table(path: Path, result: Mapping[str, Any], labels: Gold) -> None:
    from earlyrisk.web.results_table import as_csv, as_latex

    shared = {"labelled": len(labels), "positives": sum(labels.values()), "baselines": result["baselines"]}
    group = [system | shared | {"run": system["name"], "metrics": system} for system in result["systems"]]
    with private_file(path) as file:
        file.write((as_csv if path.suffix.lower() == ".csv" else as_latex)([group]).encode())


def print_evaluation(result: Mapping[str, Any]) -> None:
    from earlyrisk.metrics.decisions import HEADINGS

    systems = {
        cell(f"{place}. {system['name']}{' (unfinished)' * system.get('unfinished', 0)}"): system
        for place, system in enumerate(result["systems"], 1)
    }
    print_metrics(systems | result["baselines"])
    rates = [key for key in HEADINGS if any(key in system["intervals"] for system in systems.values())]
    spans = (
        [HEADINGS[key], *(_span(*each["intervals"].get(key, (None, None))) for each in systems.values())]
        for key in rates
    )
    print_table("95% intervals (bootstrap over subjects)", ["", *systems], spans)
    if tested := {name: each["against_first"] for name, each in systems.items() if "against_first" in each}:
        gaps = ([HEADINGS[key], *(_gap(tests.get(key)) for tests in tested.values())] for key in rates)
        print_table("Difference from the first system (paired bootstrap)", ["", *tested], gaps)
    if ranked := [[name, *at.values()] for name, each in systems.items() for at in each.get("rankings", ())]:
        print_table("Ranking by score", ["", "rounds", "P@10", "NDCG@10", "NDCG@100"], ranked)
    for name, system in systems.items():
        if system["unlabelled"]:
            print(f"{name}: {system['unlabelled']} subjects without a label are left out")
        if system.get("rejected"):
            print(f"{name}: {system['rejected']} rejected posts are missing from these figures")
        if system.get("out_of_order"):
            print(
                f"{name}: {system['out_of_order']} subjects have posts out of order, which can change delays"
            )
        if system["undecided"]:
            print(f"{name}: {system['undecided']} labelled subjects without a decision count as not alerted")


def _gap(test: Mapping[str, float] | None) -> str | None:
    return (
        None
        if test is None
        else f"{test['difference']:+.3f} ({_span(test['low'], test['high'])}), p {test['p']:.3f}"
    )


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{cell(low)} to {cell(high)}"
