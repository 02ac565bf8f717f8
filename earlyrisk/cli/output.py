"""What commands print: JSON or tables on stdout, and logs on stderr. No log line holds post text."""

from __future__ import annotations

import json
import logging
import sys
import threading
import traceback
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from earlyrisk.collections import Collection

# These libraries quote whole messages in their warnings, so only the template of a line is kept.
_QUOTING = ("faust", "mode", "aiokafka", "kafka", "asyncio")


def print_json(value: Any) -> None:
    print_lines([value])


def print_lines(values: Iterable[Any]) -> None:
    """Print JSON Lines, in UTF-8 whatever the locale."""
    encoder = msgspec.json.Encoder()
    remaining = iter(values)
    sys.stdout.flush()
    while chunk := list(islice(remaining, 1000)):
        sys.stdout.buffer.write(encoder.encode_lines(chunk))
    sys.stdout.buffer.flush()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, title=cell(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
    """Print a flat result as one JSON object, or as a line a key."""
    if as_json:
        print_json(facts)
        return
    width = max(map(len, facts))
    for key, value in facts.items():
        print(f"{key:<{width}}  {cell(value)}")


def cell(value: Any) -> str:
    """Format a value for a terminal. Control characters in users' text are shown, not obeyed."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def print_metrics(rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Print each named result as a column, so that the table fits a narrow terminal."""
    from earlyrisk.metrics.decisions import HEADINGS

    lines = ([heading, *(metrics[key] for metrics in rows.values())] for key, heading in HEADINGS.items())
    print_table("Metrics (lower ERDE and latency are better)", ["", *rows], lines)


def report_skipped(collection: Collection, columns: bool = False) -> None:
    for line in [collection.describe_columns()] * columns + list(collection.remarks()):
        print(cell(line), file=sys.stderr)


class Formatter(logging.Formatter):
    def __init__(self, structured: bool) -> None:
        super().__init__()
        self.structured = structured

    def format(self, record: logging.LogRecord) -> str:
        quoting = record.name.partition(".")[0] in _QUOTING
        message = str(record.msg).strip().partition("\n")[0] if quoting else record.getMessage()
        if not self.structured:
            return message
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[0]:  # an exception's own message may quote a post
            line["error"] = record.exc_info[0].__name__
            line["frames"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(record.exc_info[2])]
        return json.dumps(line)


def start_logging(*, structured: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(structured))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("earlyrisk").setLevel(logging.INFO)
    for name in _QUOTING:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    if structured:
        threading.excepthook = _log_thread_failure


def _log_thread_failure(failure: Any) -> None:
    logging.getLogger("earlyrisk").warning("a library's thread ended", exc_info=failure.exc_value)
