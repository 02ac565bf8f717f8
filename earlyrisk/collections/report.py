"""What the user is told about a reading: the columns used, what was skipped, and what was odd but kept."""

from msgspec import Struct


class Remark(Struct):
    """How many records or files one reason applies to, and where the first lies."""

    reason: str
    count: int
    first: str


class Report:
    def __init__(self) -> None:
        self.skipped: dict[str, Remark] = {}
        self.notes: dict[str, Remark] = {}
        self.columns: dict[str, dict[str | None, None]] = {}  # files may differ, so a role can have several

    def skip(self, reason: str, place: str) -> None:
        self.skipped.setdefault(reason, Remark(reason, 0, place)).count += 1

    def note(self, reason: str, place: str) -> None:
        self.notes.setdefault(reason, Remark(reason, 0, place)).count += 1

    def use(self, role: str, column: str | None) -> None:
        self.columns.setdefault(role, {})[column] = None

    def listing(self) -> str:
        return "".join(f"\n  {each.first}: {each.reason}" for each in list(self.skipped.values())[:10])
