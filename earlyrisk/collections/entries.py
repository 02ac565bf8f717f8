"""What a reader finds in a file, before it is put in order."""

from msgspec import Struct


class Entry(Struct, gc=False, array_like=True):
    """A post. With no text, it is a round that may be empty or, with no round, says whose file this is."""

    subject: str
    text: str | None = None
    title: str = ""
    time: float | None = None
    id: str | None = None
    round: int | None = None
    label: str | None = None
    file: int = 0  # which of the collection's files holds it

    def size(self) -> int:
        """Return the bytes of title and text, with a line break between them."""
        return len(self.title.encode()) + len((self.text or "").encode()) + bool(self.title and self.text)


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

    def listing(self) -> str:
        return "".join(f"\n  {each.first}: {each.reason}" for each in list(self.values())[:10])
