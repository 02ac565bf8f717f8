"""The table of decision measures in a terminal."""

from collections.abc import Mapping
from typing import Any

from earlyrisk.cli.output import print_table
from earlyrisk.metrics.names import HEADINGS


def print_metrics(rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Print each named result as a column, so that the table fits a narrow terminal."""
    lines = ([heading, *(metrics[key] for metrics in rows.values())] for key, heading in HEADINGS.items())
    print_table("Metrics (lower ERDE and latency are better)", ["", *rows], lines)
