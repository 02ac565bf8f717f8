"""What a reader finds in a file, before it is put in order."""

from msgspec import Struct


class Entry(Struct, gc=False):
    """A post. With no text, it is a round that may be empty or, with no round, says whose file this is."""

    subject: str
    text: str | None = None
    title: str = ""
    time: float | None = None
    id: str | None = None
    round: int | None = None
    label: str | None = None


class Skip(Struct, frozen=True):
    """A record or file that is left out on purpose."""

    reason: str


class Skipped(Struct):
    """How many records or files were left out for one reason, and where the first lies."""

    reason: str
    count: int
    first: str


class Tally(dict[str, Skipped]):
    """All that was skipped, by reason."""

    def add(self, reason: str, place: str) -> None:
        self.setdefault(reason, Skipped(reason, 0, place)).count += 1
