"""Reddit dumps: submissions or comments, with all authors mixed."""

from collections.abc import Iterator
from typing import Any

from earlyrisk.collections.columns import Columns, find_column
from earlyrisk.collections.entries import Entry, Skip
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.times import as_time
from earlyrisk.collections.values import as_id, as_string, as_text

NAME = "Reddit dump"

NOT_PEOPLE = {
    "[deleted]": Skip("the author is [deleted], which stands for many people"),
    "AutoModerator": Skip("the author is the AutoModerator bot"),
}
_NO_AUTHOR = Skip("there is no author")


def matches(document: Document, columns: Columns) -> bool:
    keys = set(document.keys)
    texts = len(keys & {"body", "selftext"})  # a table with just one of them is plain rows
    return {"author", "created_utc"} <= keys and texts >= (1 if document.syntax == "JSON" else 2)


def read(document: Document, columns: Columns) -> Iterator[Entry | Skip]:
    label = find_column("label", document.keys, columns)
    for record in document:
        author = as_string(record.get("author"), "author")
        if not author or author in NOT_PEOPLE:
            yield NOT_PEOPLE.get(author, _NO_AUTHOR)
            continue
        # Comments and submissions are numbered apart; Reddit's own prefixes keep their ids apart.
        body = as_string(record.get("body"), "body")  # where the two were merged, each has both keys
        comment = body or ("body" in record and "selftext" not in record)
        prefix, text = ("t1_", body) if comment else ("t3_", record.get("selftext"))
        yield Entry(
            as_id(author, "author"),
            _text(text),
            _text(record.get("title")),
            as_time(record.get("created_utc")),
            as_id(f"{prefix}{record['id']}", "id") if record.get("id") else None,
            label=as_string(record.get(label), "the label") if label else None,
        )


def _text(value: Any) -> str:
    text = as_text(value)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # all that Reddit escapes
