"""How far a run has come, and whatever keeps a post from it or an alert from its reader."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Engine

from earlyrisk.errors import InputError
from earlyrisk.ledger import outbox, retention
from earlyrisk.ledger.commit import next_offsets
from earlyrisk.ledger.deliveries import Backlog, backlogs
from earlyrisk.ledger.queries import COUNTS, run_counts
from earlyrisk.ledger.runs import Run, list_runs
from earlyrisk.stream import DAY, STALL_TIMEOUT

_LOSSES = {
    "missed": "messages were deleted from Kafka before this run read them",
    "rejected": "messages were rejected: the rejected topic has the reasons",
    "out_of_order": "subjects' posts came out of order, or on several partitions: "
    "check the posts' times, key messages by subject, and in librdkafka set partitioner=murmur2_random",
}


def status(engine: Engine, name: str, stream: str, brokers: str | None) -> dict[str, Any]:
    """Without brokers, `lag` is unknown. A run that no worker has begun has only lag."""
    run = next((run for run in list_runs(engine) if run.name == name), None)
    extents: dict[str, tuple[str, dict[int, int]]] = {}
    ended: dict[int, int] = {}
    warnings: list[str] = []
    if brokers:  # the Kafka client is slow to import
        from earlyrisk.stream.register import Register
        from earlyrisk.stream.topics import Topics

        with Topics(brokers, stream) as topics:
            warnings = topics.warnings()
            if Register(topics).belongs_elsewhere(engine):
                warnings.append(f"the stream {stream!r} on Kafka belongs to another ledger than this --db")
            for each in watched_runs(engine, run) if run else ():
                if each.live and each.driver == "worker" and topics.has_readers(group_of(each)) is False:
                    warnings.append(f"the live run {each.name} has no worker, so nobody is being alerted")
            extents = {kind: topics.extent(kind) for kind in ("posts", *outbox.OUTBOXES)}
            ended = topics.ends_before("posts", extents["posts"][1], STALL_TIMEOUT)
    topic_id, ends = extents.get("posts", ("", {}))
    if run is None and not ends:
        raise InputError(f"there is no run {name!r} in the ledger, and no topic of its posts")
    # Read in this order, "no lag and nothing unpublished" means that the counts are final.
    read = next_offsets(engine, run.id, topic_id) if run else {}
    unpublished = sum(
        outbox.unpublished(engine, table, run.stream_id, extents[kind][0] if extents else None)
        for kind, table in outbox.OUTBOXES.items()
        if run
    )
    counts = run_counts(engine, run) if run else dict.fromkeys(COUNTS, 0)
    webhooks = backlogs(engine, run.stream_id) if run else []
    keep = retention.keep_seconds(engine, stream)
    overdue = sum(unread(ended, read).values())
    if run:
        warnings += lateness(run, overdue, STALL_TIMEOUT)
        warnings += run_warnings(engine, run, topic_id, counts, webhooks, STALL_TIMEOUT)
    return {
        "run": name,
        "stream": stream,
        "role": run and run.role,
        "unfinished": bool(run and run.unfinished),
        **counts,
        "lag": sum(unread(ends, read).values()) if brokers else None,
        "overdue": overdue if brokers else None,
        "unpublished": unpublished,
        "undelivered": sum(each.undelivered for each in webhooks),
        "undelivered_seconds": max((each.oldest_seconds for each in webhooks), default=0),
        "keep_posts_days": None if keep is None else keep / DAY,
        "webhooks": webhooks,
        "warnings": warnings,
    }


def group_of(run: Run) -> str:
    return f"earlyrisk.{run.name}.{run.uuid[:8]}"


def watched_runs(engine: Engine, run: Run) -> list[Run]:
    """Return the run as it is now; and, unless it is live, the live run, on which alerts then depend."""
    runs = [each for each in list_runs(engine) if each.stream_id == run.stream_id]
    own = [each for each in runs if each.id == run.id]
    return own if any(each.live for each in own) else own + [each for each in runs if each.live]


def unread(ends: Mapping[int, int], read: Mapping[int, int]) -> dict[int, int]:
    """Return the number of unread messages of each partition that has any."""
    return {part: end - read.get(part, 0) for part, end in ends.items() if end > read.get(part, 0)}


def lateness(run: Run, overdue: int, seconds: float) -> list[str]:
    """Warn of a backlog, which is no stall as long as it moves. A retired run is meant to fall behind."""
    if not overdue or run.role == "retired":
        return []
    return [
        f"run {run.name} is behind: {overdue:,} messages have waited unread for over {seconds:g} s. "
        "If that number does not fall, start more workers"
    ]


def run_warnings(
    engine: Engine,
    run: Run,
    topic_id: str,
    counts: Mapping[str, int],
    webhooks: Sequence[Backlog],
    overdue_seconds: float,
) -> Iterator[str]:
    if run.role == "retired":
        yield f"run {run.name} is retired, and alerts nobody"
    for key, meaning in _LOSSES.items():
        if counts.get(key):
            yield f"{counts[key]:,} {meaning}"
    for each in webhooks:
        if each.error or each.oldest_seconds > overdue_seconds:
            cause = each.error or f"start `earlyrisk alerts`, or `earlyrisk retire --webhook {each.name}`"
            yield f"{each.name} has not accepted {each.undelivered:,} alerts ({cause})"
    if (keep := retention.keep_seconds(engine, run.stream)) is not None:
        for name in retention.expiry(engine, run.stream_id, topic_id, keep).held_by:
            yield f"old posts are kept until run {name} has read them: start it, or `earlyrisk retire` it"
