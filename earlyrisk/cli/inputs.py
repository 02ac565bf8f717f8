"""`inspect` and `convert`, and the options of every command that reads a collection."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from earlyrisk.cli.options import Json
from earlyrisk.cli.output import print_facts, print_lines, print_table, report_skipped
from earlyrisk.errors import InputError

commands = Typer()

CollectionPath = Annotated[Path, Argument(metavar="PATH", help="A file, folder or archive of posts.")]
Gold = Annotated[Path | None, Option(help="Lines of <subject> <0|1>. Default: found in or beside PATH.")]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME,...",
        help="A table's columns by role: subject, text, title, time, id, round, label ('-' for none). "
        "Also sheet=NAME, and dates=day-first or month-first.",
    ),
]


def parse_columns(given: list[str] | None) -> dict[str, str]:
    """Read `subject=who,text=said`, given once or several times."""
    columns: dict[str, str] = {}
    for part in ",".join(given).split(",") if given else ():
        role, equals, name = part.partition("=")
        if not (equals and name.strip()):
            raise InputError(f"--columns: {part!r} is not ROLE=NAME, as in subject=author,text=body")
        columns[role.strip().lower()] = name.strip()
    return columns


@commands.command("inspect")
def inspect_command(
    path: CollectionPath, gold: Gold = None, columns: Columns = None, as_json: Json = False
) -> None:
    """Find a collection's format and labels, check it, and count what it holds."""
    from earlyrisk.collections import read

    collection = read(path, gold, parse_columns(columns))
    labels = collection.labels
    facts = {
        "format": collection.format,
        "subjects": collection.subject_count,
        "posts": collection.post_count,
        "rounds": collection.round_count,
        "first_time": collection.first_time,
        "last_time": collection.last_time,
        "gold": collection.label_source,
        "labelled": len(labels),
        "positives": sum(labels.values()) if labels else None,
        "unlabelled": collection.subject_count - len(labels),
        "labelled_but_absent": collection.absent_count,
        "skipped": sum(each.count for each in collection.skipped),
    }
    print_facts({**facts, "skipped_reasons": collection.skipped} if as_json else facts, as_json)
    if collection.skipped and not as_json:
        print()
        rows = [(each.count, each.reason, each.first) for each in collection.skipped]
        print_table("Skipped", ("count", "reason", "first"), rows)


if TYPE_CHECKING:
    from earlyrisk.collections import Collection
    from earlyrisk.records import Post


@commands.command("convert")
def convert_command(
    path: CollectionPath,
    columns: Columns = None,
    rounds: Annotated[
        bool, Option("--rounds", help="Add each post's id and round; keep empty rounds.")
    ] = False,
) -> None:
    """Print any collection as JSON Lines, by subject and then by time."""
    from earlyrisk.collections import read

    collection = read(path, columns={**parse_columns(columns), "label": "-"})
    print_lines(_with_rounds(collection) if rounds else map(_line, collection.posts()))
    report_skipped(collection)
    if not rounds and collection.threaded:
        print("note: these posts are grouped in rounds; add --rounds to keep that", file=sys.stderr)


def _line(post: "Post") -> dict[str, Any]:
    return {"subject": post.subject, "time": post.time, "title": post.title, "text": post.text}


def _with_rounds(collection: "Collection") -> Iterator[dict[str, Any]]:
    for subject, history in collection.histories():
        for k, round in enumerate(history, 1):
            if not round.posts:
                yield {"subject": subject, "round": k}
            yield from ({**_line(post), "id": post.id, "round": k} for post in round.posts)
