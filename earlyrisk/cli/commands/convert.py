from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from earlyrisk.cli.input_options import CollectionPath, Columns, parse_columns

if TYPE_CHECKING:
    from earlyrisk.collections import Collection
    from earlyrisk.records import Post


def command(
    path: CollectionPath,
    columns: Columns = None,
    rounds: Annotated[
        bool, Option("--rounds", help="Add each post's id and round; keep empty rounds.")
    ] = False,
) -> None:
    """Print any collection as JSON Lines, by subject and then by time."""
    import sys

    from earlyrisk.cli.output import print_lines
    from earlyrisk.cli.skipped import report_skipped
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
