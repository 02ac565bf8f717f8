"""How far a run has come, and whatever keeps a post from it or an alert from its reader."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Engine

from earlyrisk.errors import InputError, OutageError
from earlyrisk.ledger import outbox, retention
from earlyrisk.ledger.commit import next_offsets
from earlyrisk.ledger.deliveries import Backlog, backlogs
from earlyrisk.ledger.queries import COUNTS, run_counts
from earlyrisk.ledger.runs import Run, list_runs
from earlyrisk.stream import DAY, STALL_TIMEOUT, counted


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
                    warnings.append(_no_worker(each))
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


def promotion_warnings(engine: Engine, run: Run, brokers: str | None) -> list[str]:
    """Say what may keep a run that has just become live from alerting on the next post."""
    if run.driver != "worker":
        return []
    cause = "there is no --kafka or EARLYRISK_KAFKA"
    if brokers:
        from earlyrisk.stream.topics import Topics

        try:
            with Topics(brokers, run.stream) as topics:
                working = topics.has_readers(group_of(run))
                topic_id, ends = topics.extent("posts")
                ended = topics.ends_before("posts", ends, STALL_TIMEOUT)
            read = next_offsets(engine, run.id, topic_id)
            if working:
                return lateness(run, sum(unread(ended, read).values()), STALL_TIMEOUT)
            if working is False:
                return [
                    f"{_no_worker(run)}. It has {counted(sum(unread(ends, read).values()), 'unread message')}"
                ]
            cause = "this Kafka user may not describe its consumer group"
        except (InputError, OutageError) as error:
            cause = str(error)
    return [
        f"cannot tell whether run {run.name} has a worker: {cause}. "
        f"If it has none, nobody is being alerted: {_start_worker(run)}"
    ]


def _no_worker(run: Run) -> str:
    return f"the live run {run.name} has no worker, so nobody is being alerted: {_start_worker(run)}"


def _start_worker(run: Run) -> str:
    return f"start `earlyrisk worker --run {run.name}` with the run's model and policy"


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
    waiting = counted(overdue, "message has", "messages have")
    return [
        f"run {run.name} is behind: {waiting} waited unread for over {seconds:g} s. "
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
    if missed := counts["missed"]:
        lost = counted(missed, "message was", "messages were")
        yield f"{lost} deleted from Kafka before this run read {'it' if missed == 1 else 'them'}"
    if counts["rejected"] and (recent := outbox.rejected_since(engine, run, time.time() - DAY)):
        rejected = counted(recent, "message was", "messages were") + " rejected"
        when = "" if run.role == "shadow" else " in the last 24 hours"
        yield f"{rejected}{when}: the rejected topic has the reasons"
    if disordered := counts.get("out_of_order"):
        whose = counted(disordered, "subject's", "subjects'")
        yield (
            f"{whose} posts came out of order, or on several partitions: check the posts' times, "
            "key messages by subject, and in librdkafka set partitioner=murmur2_random"
        )
    for each in webhooks:
        if each.error or each.oldest_seconds > overdue_seconds:
            retire = f"earlyrisk retire --run {run.name} --webhook {each.name}"
            cause = each.error or f"start `earlyrisk alerts`, or `{retire}`"
            yield f"{each.name} has not accepted {counted(each.undelivered, 'alert')} ({cause})"
    if (keep := retention.keep_seconds(engine, run.stream)) is not None:
        for name in retention.expiry(engine, run.stream_id, topic_id, keep).held_by:
            retire = f"earlyrisk retire --run {name}"
            yield f"old posts are kept until run {name} has read them: start it, or `{retire}`"
