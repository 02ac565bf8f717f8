"""A challenge server's reply as rounds, by the same readers as files."""

from collections.abc import Sequence

from earlyrisk.collections.documents import Document, Record
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.formats import Format
from earlyrisk.collections.identities import grouped
from earlyrisk.errors import InputError
from earlyrisk.records import Round


def read_reply(records: Sequence[Record], format: Format) -> tuple[int, list[Round]]:
    """Return the server's number for the round, and what each subject wrote in it."""
    document = Document("the reply", "JSON", ((f"item {n}", record) for n, record in enumerate(records, 1)))
    if not format.matches(document, {}):
        raise InputError(f"the reply does not hold {format.NAME}")
    with document.placing_errors():
        entries = [entry for entry in format.read(document, {}) if isinstance(entry, Entry)]
    number = entries[0].round
    if number is None or any(entry.round != number for entry in entries):
        raise InputError("the reply's items do not agree on the number of the round")
    entries.sort(key=lambda entry: (entry.subject, entry.time or 0))
    return number, list(grouped((e.subject, number, e.time, e.id, e.title, e.text) for e in entries))
