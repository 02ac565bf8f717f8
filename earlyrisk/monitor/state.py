"""All that is remembered of a subject between rounds. Its size does not grow with their history."""

import msgspec
from msgspec import Struct

from earlyrisk.records import Evidence, Sign


class Lead(Struct, frozen=True, array_like=True, gc=False):
    """Evidence for an alert that may come. `text` is set only where the user asked to keep text."""

    weight: float
    evidence: Evidence
    text: str | None = None


class Report(Struct, frozen=True, array_like=True, gc=False):
    """What an alert or a follow-up reported: its round, the time of that round's post, and its sign."""

    k: int
    time: float | None
    sign: Sign | None
    clock: float | None = None  # where `time` is None: that of the first dated round since
    lapsed: bool = False  # whether the dated rounds since show that the quiet time is over


class State(Struct, frozen=True, array_like=True, gc=False):
    """Stored by position in the ledger and in Redis: add a field at the end, with a default."""

    version: int = 0  # a random token, new with each commit; 0 before the first
    k: int = 0
    posts: int = 0
    unjudged: int = 0
    late: int = 0
    score: float = 0.0
    peak: float = 0.0
    policy_memory: int | bytes = 0
    alerted: bool = False
    latest: float | None = None  # the newest time that a post gave
    memory: bytes = b""
    leads: tuple[Lead, ...] = ()
    reported: Report | None = None
    partition: int | None = None  # of the last round that came from Kafka
    moved: bool = False  # whether their rounds have come on more than one partition


NEW = State()

pack = msgspec.msgpack.Encoder().encode
unpack = msgspec.msgpack.Decoder(State).decode
