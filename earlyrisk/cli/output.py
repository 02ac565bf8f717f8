"""What commands print on stdout: JSON for programs, tables for people."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec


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
