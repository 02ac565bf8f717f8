"""Choosing the next batch from a worker's partitions, so that none keeps another waiting."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import for_code
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.memory_records import MemoryRecords

from earlyrisk.ledger.commit import Span

BATCH_SECONDS = 2  # reached only under a backlog, where the encoder gains from large batches
MOST_MESSAGES = 4096
KIB = 1024


@dataclass(frozen=True)
class Fetch:
    """Consecutive messages of some partitions, as `spans` describe them."""

    topic_id: str
    records: Sequence[Any] = ()
    spans: Sequence[Span] = ()
    long: Sequence["Fetch"] = ()  # of other partitions, each a single message that would hold up a batch


@dataclass
class Pace:
    """How many messages, and how many bytes, the model gets through in `BATCH_SECONDS`."""

    fewest: int = 32
    messages: int = 0
    size: int = 64 * KIB

    def __post_init__(self) -> None:
        self.messages = self.messages or self.fewest

    @property
    def long(self) -> int:
        """The size from which a message is assessed apart from the others."""
        return min(max(self.size // 4, 32 * KIB), 256 * KIB)

    def learn(self, messages: int, size: int, seconds: float) -> None:
        """Take in a batch's new rounds. A small batch says little of the model's pace."""
        many = 3 * messages >= self.messages
        if many:
            fitting = int(messages * BATCH_SECONDS / seconds)
            self.messages = max(self.fewest, min(fitting, 4 * self.messages, 2 * MOST_MESSAGES))
        if many or 3 * size >= self.size or size > self.long // 2:
            self.size = max(64 * KIB, min(int(size * BATCH_SECONDS / seconds), 4 * self.size))


@dataclass
class Fetcher:
    client: AIOKafkaConsumer
    _reached: dict[TopicPartition, object] = field(default_factory=dict)
    _turns: dict[TopicPartition, int] = field(default_factory=dict)  # when each was last in a batch
    _turn: int = 0
    _behind: set[TopicPartition] = field(default_factory=set)
    _backlog_is_next: bool = False

    async def fetch(
        self, topic_id: str, epoch: object, positions: Mapping[int, int], pace: Pace, held: Collection[int]
    ) -> Fetch:
        """Return what follows `positions` in the partitions that are not `held`."""
        client, epoch = self.client, (topic_id, epoch)
        parts = sorted(client.assignment(), key=lambda part: self._turns.get(part, 0))
        asked = {part: positions.get(part.partition, 0) for part in parts if part.partition not in held}
        reached, self._reached = self._reached, {}
        for part, offset in asked.items():
            if reached.get(part) != (epoch, offset):  # a seek discards what is prefetched
                client.seek(part, offset)
        # While any partition is up to date its next post may be urgent, so batches are half as long.
        share = 1 if self._behind >= asked.keys() else 2
        limit = min(max(1, pace.messages // share), MOST_MESSAGES)
        fetched = await self._take(list(asked), limit, 50 if held else 500)
        room = 1.5 * pace.size / share
        records: list[Any] = []
        spans, long = [], []
        self._turn, self._behind = self._turn + 1, set()
        for part, offset in asked.items():
            end, new = await client.position(part), fetched.get(part, [])
            self._reached[part] = (epoch, end)
            count, room = _fitting(new, room, pace.long)
            alone = bool(new) and len(new[0].value or b"") > pace.long
            if count + alone < len(new):
                new, end = new[: count + alone], new[count + alone].offset if count + alone else offset
            if end < (client.highwater(part) or 0):
                self._behind.add(part)
            if new or end != offset:
                self._turns[part] = self._turn
                span = Span(topic_id, part.partition, offset, end, await self._missed(part, offset, end, new))
                if alone:
                    long.append(Fetch(topic_id, new, [span]))
                else:
                    records += new
                    spans.append(span)
        if not self._behind:  # what is prefetched now will be just the first of what arrives during the batch
            self._reached = {}
        return Fetch(topic_id, records, spans, long)

    async def _take(
        self, parts: list[TopicPartition], limit: int, wait_ms: int
    ) -> dict[TopicPartition, list[Any]]:
        """Partitions take turns. Between two batches of a backlog come those that were up to date."""
        punctual = [part for part in parts if part not in self._behind]
        if self._behind and not self._backlog_is_next and (fetched := await self._ready(punctual, limit)):
            self._backlog_is_next = True
            return fetched
        self._backlog_is_next = False
        return await self._ready(parts, limit) or await self.client.getmany(
            *parts, timeout_ms=wait_ms, max_records=limit
        )

    async def _ready(self, parts: list[TopicPartition], limit: int) -> dict[TopicPartition, list[Any]]:
        fetched: dict[TopicPartition, list[Any]] = {}
        for part in parts:
            if limit:
                fetched |= await self.client.getmany(part, timeout_ms=0, max_records=limit)
                limit -= len(fetched.get(part, ()))
        return fetched

    async def _missed(self, part: TopicPartition, asked: int, end: int, records: Sequence[Any]) -> int:
        """Count the offsets that expiry or compaction took. The gaps of transactions are no loss."""
        absent = end - asked - len(records)
        if absent <= 0:
            return 0
        present = {record.offset for record in records}
        offset = max(asked, (await self.client.beginning_offsets([part]))[part])
        while offset < end and absent:
            if offset in present:
                offset += 1
                continue
            batches = await self._batches(part, offset)
            for batch in batches:
                if batch.is_transactional:
                    covered = range(max(offset, batch.base_offset), min(end, batch.next_offset))
                    absent -= sum(each not in present for each in covered)
            offset = batches[-1].next_offset if batches else end
        return absent

    async def _batches(self, part: TopicPartition, offset: int) -> list[Any]:
        """Return the log's own batches from that offset on. A consumer hides aborted ones, and markers."""
        connections = self.client._client
        request = FetchRequest(0, 0, 256 * KIB, 0, [(part.topic, [(part.partition, offset, 256 * KIB)])])
        response = await connections.send(connections.cluster.leader_for_partition(part), request)
        ((_, ((_, error, *_, data),)),) = response.topics
        if error:
            raise for_code(error)
        log = MemoryRecords(data or b"")
        return list(iter(lambda: log.next_batch() if log.has_next() else None, None))


def _fitting(records: Sequence[Any], room: float, long: int) -> tuple[int, float]:
    """Count the messages that start within the room, up to the first long one. Return the room left too."""
    for count, record in enumerate(records):
        if room <= 0 or record.serialized_value_size > long:
            return count, room
        room -= record.serialized_value_size
    return len(records), room
