"""The table of results as CSV and LaTeX. Its only text is runs' names, which no spreadsheet can run."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from earlyrisk.ledger.views import Row
from earlyrisk.metrics.decisions import COUNTS
from earlyrisk.metrics.names import HEADINGS

Groups = Sequence[Sequence[Row]]

_RATES = [key for key in HEADINGS if key not in COUNTS]


def as_csv(groups: Groups) -> str:
    bounds = [f"{key}_{side}" for key in _RATES for side in ("low", "high")]
    out = io.StringIO()
    writer = csv.DictWriter(out, ["system", "labelled", "positives", *COUNTS, *_RATES, *bounds])
    writer.writeheader()
    for group in groups:
        for name, metrics, intervals in _systems(group):
            row = {"system": name, "labelled": group[0]["labelled"], "positives": group[0]["positives"]}
            for key, (low, high) in intervals.items():
                row |= {f"{key}_low": low, f"{key}_high": high}
            writer.writerow(row | metrics)
    return out.getvalue()


def as_latex(groups: Groups) -> str:
    """Return a `tabular` for the booktabs package."""
    header = _latex_row(["System", *(HEADINGS[key] for key in _RATES)])
    lines = [rf"\begin{{tabular}}{{l{'r' * len(_RATES)}}}", r"\toprule", header]
    for group in groups:
        lines.append(r"\midrule")
        for name, metrics, _ in _systems(group):
            lines.append(_latex_row([name, *(_latex_number(key, metrics[key]) for key in _RATES)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _systems(group: Sequence[Row]) -> Iterator[tuple[str, Row, dict[str, Any]]]:
    yield from ((run["run"], run["metrics"], run["intervals"]) for run in group)
    yield from ((name, metrics, {}) for name, metrics in group[0]["baselines"].items())


def _latex_number(key: str, value: float | None) -> str:
    return "--" if value is None else f"{value:.{1 if key == 'latency_tp' else 3}f}"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells).replace("_", r"\_") + r" \\"
