"""All that is remembered of a subject between rounds. Its size does not grow with their history."""

import msgspec
from msgspec import Struct

from earlyrisk.records import Evidence


class Lead(Struct, frozen=True, array_like=True, gc=False):
    """Evidence for an alert that may come. `text` is set only where the user asked to keep text."""

    weight: float
    evidence: Evidence
    text: str | None = None


class State(Struct, frozen=True, array_like=True, gc=False):
    """Stored by position in the ledger and in Redis: add a field at the end, with a default."""

    version: int = 0  # a random token, new with each commit; 0 before the first
    k: int = 0
    posts: int = 0
    unjudged: int = 0
    late: int = 0
    score: float = 0.0
    peak: float = 0.0
    streak: int = 0
    alerted: bool = False
    latest: float | None = None  # the newest time that a post gave
    memory: bytes = b""
    leads: tuple[Lead, ...] = ()


NEW = State()

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(State).decode
