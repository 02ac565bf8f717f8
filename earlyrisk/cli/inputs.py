"""`inspect` and `convert`, and the options of every command that reads a collection."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from earlyrisk.cli.options import Json
from earlyrisk.cli.output import print_facts, print_json, print_lines, print_table, report_skipped
from earlyrisk.errors import InputError

if TYPE_CHECKING:
    from earlyrisk.collections import Collection
    from earlyrisk.records import Post

commands = Typer()

CollectionPath = Annotated[Path, Argument(metavar="PATH", help="A file, folder or archive of posts.")]
Gold = Annotated[Path | None, Option(help="Lines of <subject> <0|1>. Default: found in or beside PATH.")]
Columns = Annotated[
    list[str] | None,
    Option(
        metavar="ROLE=NAME,...",
        help="Columns by role: subject, text, title, time, id, round, label ('-' for none; author.id for a "
        "nested field). Also person=NAME if one person wrote every row, sheet=NAME, encoding=NAME, "
        "dates=day-first or month-first, and context=- to leave out others' writings in threads.",
    ),
]


def parse_columns(given: list[str] | None) -> dict[str, str]:
    """Read `subject=who,text=said`, given once or several times. A column's name may hold a comma."""
    columns: dict[str, str] = {}
    for part in re.split(r",(?=[^,]*=)", ",".join(given)) if given else ():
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

    collection = read(path, gold, {"context": "-", **parse_columns(columns)})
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
    if as_json:
        more = {"columns": collection.columns, "notes": collection.notes}
        print_json({**facts, "skipped_reasons": collection.skipped, **{k: v for k, v in more.items() if v}})
        return
    print_facts(facts, as_json)
    if collection.columns:
        print()
        print_table("Columns", ("role", "column"), collection.columns.items())
    for title, remarks in (("Skipped", collection.skipped), ("Notes", collection.notes)):
        if remarks:
            print()
            print_table(title, ("count", "reason", "first"), [(r.count, r.reason, r.first) for r in remarks])


@commands.command("convert")
def convert_command(
    path: CollectionPath,
    columns: Columns = None,
    rounds: Annotated[
        bool, Option("--rounds", help="Add each post's id and round, empty rounds, and threads' context.")
    ] = False,
) -> None:
    """Print any collection as JSON Lines, by subject and then by time."""
    from earlyrisk.collections import read

    unused = {"label": "-"} if rounds else {"label": "-", "context": "-"}
    collection = read(path, columns=parse_columns(columns) | unused)
    print_lines(_with_rounds(collection) if rounds else map(_line, collection.posts()))
    report_skipped(collection)
    if not rounds and collection.threaded:
        print("note: these posts are grouped in rounds; add --rounds to keep that", file=sys.stderr)


def _line(post: "Post") -> dict[str, Any]:
    return {"subject": post.subject, "time": post.time, "title": post.title, "text": post.text}


def _with_rounds(collection: "Collection") -> Iterator[dict[str, Any]]:
    for subject, history in collection.histories():
        for k, round in enumerate(history, 1):
            lines = [{**_line(post), "id": post.id, "round": k} for post in round.posts]
            first, *rest = lines or [{"subject": subject, "round": k}]
            yield {**first, "context": list(map(_line, round.context))} if round.context else first
            yield from rest
