"""A bundle's model card, in Markdown, with its figures beside it as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from earlyrisk.metrics.classification import Report
from earlyrisk.models.bundle import CARD
from earlyrisk.training.job import Job

FIGURES = "metrics.json"
DECISION_MEASURES = ("precision", "recall", "f1", "erde_5", "erde_50", "f_latency")

_ESCAPES = str.maketrans({char: f"\\{char}" for char in "\\|<>[]`*"} | {"\n": " ", "\r": " "})


def write_card(job: Job, sections: Mapping[str, str], figures: Any) -> None:
    """Write the card after sealing: it is no part of the model, and leaves the bundle's hash alone."""
    recipe = job.recipe
    parts = [f"# {recipe.name}", recipe.about, recipe.source and f"Follows {recipe.source}."]
    closing = {
        "Departures and guesses": bullets(recipe.departures),
        "Changed from the recipe": bullets(map(cell, recipe.changes)),
    }
    parts += [f"## {title}\n\n{body}" for title, body in {**sections, **closing}.items() if body]
    (job.out / CARD).write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    (job.out / FIGURES).write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")


def cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value).translate(_ESCAPES)


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    lines = [map(cell, header), ["---"] * len(header), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def with_interval(value: float | None, interval: Sequence[float | None] | None) -> str:
    return f"{cell(value)} ({cell(interval[0])} to {cell(interval[1])})" if interval else cell(value)


def confusion_table(levels: Sequence[str], confusion: Sequence[Sequence[int]]) -> str:
    rows = [
        [level, *counts, counts[place] / sum(counts) if any(counts) else None]
        for place, (level, counts) in enumerate(zip(levels, confusion, strict=True))
    ]
    return table(["Label", *(f"Called {level}" for level in levels), "Recall"], rows)


def classification_section(levels: Sequence[str], reports: Mapping[str, Report]) -> str:
    """Show each system's measures with their intervals, then the first one's confusion matrix."""
    first = next(iter(reports.values()))
    rows = [
        [name, *(with_interval(report.measures[name], report.intervals[name]) for report in reports.values())]
        for name in first.measures
    ]
    measures = table(["Measure (95% interval)", *reports], rows)
    return f"{measures}\n\n{confusion_table(levels, first.confusion)}"
