"""DataFrames in and out of a monitor. pandas is imported only by a user who asks for one."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from earlyrisk.errors import InputError
from earlyrisk.records import Assessment, Post, Round, Signs

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = (
    *("subject", "k", "post", "score", "threshold", "judged", "late", "alert", "followup", "sign"),
    *("risk", "depression", "stress", "severity", *Signs.__struct_fields__),
)


class Assessments(list[Assessment]):
    def to_frame(self) -> "DataFrame":
        """Return a row for each assessment, with every signal and sign in a column of its own."""
        from pandas import DataFrame

        numbers = ("score", "threshold", "risk", "depression", "stress", *Signs.__struct_fields__)
        frame = DataFrame(map(_flat, self), columns=_COLUMNS)
        return frame.astype(
            dict.fromkeys(numbers, float) | {"severity": "Int64", "alert": bool, "followup": bool}
        )


def _flat(a: Assessment) -> tuple[Any, ...]:
    *signals, signs = astuple(a.signals)
    chances = astuple(signs) if signs else [None] * len(Signs.__struct_fields__)
    raised = a.alert or a.followup
    decision = (bool(a.alert), bool(a.followup), raised and raised.sign)
    return a.subject, a.k, a.post, a.score, a.threshold, a.judged, a.late, *decision, *signals, *chances


def given_posts(given: Any) -> Iterable[Post | Round]:
    """Take one post or round, an iterable of them, a table with a post's columns, or texts by subject."""
    if isinstance(given, Post | Round):
        return [given]
    if isinstance(given, list | tuple | Iterator):
        return given

    from earlyrisk.collections.syntax.frames import frame_rows, is_frame

    if not is_frame(given):
        return given
    if hasattr(given, "columns"):
        return _posts(frame_rows(given))
    if any(isinstance(each, Post | Round) for each in given):
        return given
    if not hasattr(given, "items"):
        raise InputError("a column of texts has no subjects: give a table with subject and text")
    return _posts(frame_rows(given.rename_axis("subject")))


def _posts(rows: Iterable[dict[str, Any]]) -> Iterator[Post]:
    from earlyrisk.collections.entries import as_post
    from earlyrisk.collections.values import BadValue

    for place, row in enumerate(rows, 1):
        if "subject" not in row or row.keys().isdisjoint(("text", "title")) or row.get("round") is not None:
            raise InputError(
                "feed takes the columns subject and text, and optionally id, time and title; "
                "for other names, or to group by `round`, feed earlyrisk.read(frame).rounds()"
            )
        try:
            yield as_post(row)
        except BadValue as error:
            raise InputError(f"row {place}: {error}") from None
