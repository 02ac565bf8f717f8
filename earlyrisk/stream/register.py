"""A stream's `ledger` topic, which holds what must outlive any one copy of the ledger.

That is which ledger the stream belongs to, and the hashes of the people who were erased.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from threading import RLock
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Engine

from earlyrisk.errors import InputError
from earlyrisk.ledger.database import NoLedgerError, ledger_id, open_ledger
from earlyrisk.ledger.erasure import Erasure, apply_erasures, erasures
from earlyrisk.ledger.runs import list_runs, stream_of
from earlyrisk.records import Alert, digest
from earlyrisk.stream.retry import outages
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

_SAMPLE = 50  # alerts from each end of the decisions topic


class Claim(Struct, tag=True):
    """The first claim holds, until one replaces it."""

    ledger: str
    replaces: bool = False


class Erased(Struct, tag=True):
    key: str
    digest: str


class Register:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._in_use = RLock()
        self._read: tuple[str, dict[int, int]] = "", {}
        self._owner: str | None = None
        self.erased: set[Erasure] = set()

    def refresh(self) -> None:
        with self._in_use:
            identity, ends = self._topics.extent("ledger")
            if identity != self._read[0]:
                self._read, self._owner, self.erased = (identity, {}), None, set()
            new = {partition: range(self._read[1].get(partition, 0), end) for partition, end in ends.items()}
            for entry in _decoded(self._topics.read("ledger", new), Claim | Erased):
                if isinstance(entry, Erased):
                    self.erased.add((entry.key, entry.digest))
                elif entry.replaces or self._owner is None:
                    self._owner = entry.ledger
            self._read = identity, ends

    @outages()
    def belongs_elsewhere(self, ledger: Engine | None) -> bool:
        """Where no ledger has claimed the stream, its alerts tell: their ids are made from a run's."""
        self.refresh()
        if self._owner:
            return ledger is None or self._owner != ledger_id(ledger)
        ends = self._topics.extent("decisions")[1]
        starts = self._topics.starts("decisions")
        sample = {}
        for partition, end in ends.items():
            offsets = range(starts.get(partition, 0), end)
            sample[partition] = sorted({*offsets[:_SAMPLE], *offsets[-_SAMPLE:]})
        alerts: list[Alert] = list(_decoded(self._topics.read("decisions", sample), Alert))
        runs = list_runs(ledger) if ledger else []
        return bool(alerts) and not any(a.id == digest(run.uuid, a.subject) for a in alerts for run in runs)

    def require(self, ledger: Engine | None) -> None:
        if self.belongs_elsewhere(ledger):
            raise InputError(
                f"the stream {self._topics.stream!r} belongs to another ledger than this --db: check --db. "
                "If that ledger is lost, `worker --new-ledger` starts afresh, and alerts everyone again"
            )

    @outages()
    def claim(self, ledger: Engine, replace: bool = False) -> None:
        """Tie the stream to this ledger, and give each of the two the other's erasures."""
        with self._in_use:
            self.refresh()
            if replace or self._owner is None:
                if not (replace or self._read[0]):  # the broker allows no such topic
                    return
                if not replace:
                    self.require(ledger)
                self._publish([Claim(ledger_id(ledger), replace)])
            if self._owner:
                self.require(ledger)
            self.share_erasures(ledger)

    @outages()
    def share_erasures(self, ledger: Engine) -> bool:
        """Return whether the topic now has them all."""
        with self._in_use:
            self.refresh()
            known = erasures(ledger)
            if self.erased - known and (count := apply_erasures(ledger, self.erased)):
                log.warning("the ledger is older than an erasure: %d subjects were erased again", count)
            self._publish([Erased(*each) for each in sorted(known - self.erased)])
            return known <= self.erased

    def _publish(self, entries: list[Claim] | list[Erased]) -> None:
        if not (entries and self._read[0]):
            return
        with closing(self._topics.producer(max_block_ms=5000, delivery_timeout_ms=12_000)) as producer:
            values = map(msgspec.json.encode, entries)
            sent = [
                producer.send(self._topics.names["ledger"], value, value, partition=0) for value in values
            ]
            for receipt in sent:
                receipt.get(15)
        self.refresh()


def check_ledger(
    db: str, brokers: str, run: str, stream: str | None, replace: bool = False
) -> tuple[str, bool]:
    """Refuse a wrong ledger before it is made. Return the stream, and whether this replaces its ledger."""
    with ExitStack() as opened:
        ledger = None
        with suppress(NoLedgerError):
            ledger = open_ledger(db, create=False)
            opened.callback(ledger.dispose)
        stream = stream_of(ledger, run, stream) if ledger else stream or run
        register = Register(opened.enter_context(Topics(brokers, stream)))
        if not replace:
            register.require(ledger)
        return stream, replace and register.belongs_elsewhere(ledger)


def _decoded(records: Iterable[Any], kind: Any) -> Iterator[Any]:
    for record in records:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield msgspec.json.decode(record.value or b"", type=kind)
