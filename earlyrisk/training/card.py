"""A bundle's model card, in Markdown from a template in `cards/`, with its figures beside it as JSON."""

import re
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from earlyrisk.metrics.decisions import HEADINGS
from earlyrisk.models.bundle import CARD
from earlyrisk.training.evaluation import DECISION_MEASURES
from earlyrisk.training.job import Job
from earlyrisk.training.recipe import describe

FIGURES = "metrics.json"

_ESCAPES = str.maketrans({char: f"\\{char}" for char in "\\|<>[]`*"} | {"\n": " ", "\r": " "})


def write_card(
    job: Job, template: str, figures: Any, notes: Mapping[str, str] | None = None, **facts: Any
) -> None:
    """Write the card after sealing: it is no part of the model, and leaves the bundle's hash alone.

    `notes` are paragraphs to add, by section title.
    """
    templates = Environment(
        loader=PackageLoader("earlyrisk.training", "cards"),
        extensions=["jinja2.ext.do"],
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.globals["DECISION_MEASURES"] = DECISION_MEASURES
    templates.filters.update(
        cell=cell, measured=_measured, heading=HEADINGS.get, describe=describe, mean=fmean, stdev=stdev
    )
    text = templates.get_template(f"{template}.md.jinja").render(
        recipe=job.recipe, figures=figures, notes=notes or {}, **facts
    )
    (job.out / CARD).write_text(re.sub(r"\n{3,}", "\n\n", text).strip() + "\n", encoding="utf-8")
    (job.out / FIGURES).write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")


def cell(value: Any) -> str:
    """Format a value for a Markdown table, where users' text must stay text."""
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value).translate(_ESCAPES)


def _measured(found: Any, key: str) -> str:
    """Format one of `found.measures`, with its interval if it has one."""
    value, interval = cell(found.measures[key]), found.intervals.get(key)
    return f"{value} ({cell(interval[0])} to {cell(interval[1])})" if interval else value
