"""A challenge server's reply as rounds, by the same readers as files."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from earlyrisk.collections.documents import Document, Record
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.formats import Format
from earlyrisk.collections.histories import as_rounds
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
    by_subject = groupby(sorted(entries, key=attrgetter("subject")), attrgetter("subject"))
    return number, [round for subject, own in by_subject for round in as_rounds(subject, list(own))]
