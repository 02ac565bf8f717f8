"""Options of the commands that read a collection."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earlyrisk.errors import InputError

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
