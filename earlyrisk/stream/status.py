"""How far a run has come, and what it has left to read and to publish."""

from typing import Any

from sqlalchemy import Engine

from earlyrisk.errors import InputError
from earlyrisk.ledger import outbox
from earlyrisk.ledger.counts import COUNTS, run_counts
from earlyrisk.ledger.offsets import next_offsets
from earlyrisk.ledger.runs import list_runs
from earlyrisk.stream.topics import Topics


def status(engine: Engine, name: str, stream: str, brokers: str | None) -> dict[str, Any]:
    """Without brokers, `lag` is unknown. A run that no worker has begun has only lag."""
    run = next((run for run in list_runs(engine) if run.name == name), None)
    extents: dict[str, tuple[str, dict[int, int]]] = {}
    if brokers:
        with Topics(brokers, stream) as topics:
            extents = {kind: topics.extent(kind) for kind in topics.names}
    topic_id, ends = extents.get("posts", ("", {}))
    if run is None and not ends:
        raise InputError(f"there is no run {name!r} in the ledger, and no topic of its posts")
    # Read in this order, "no lag and nothing unpublished" means that the counts are final.
    read = next_offsets(engine, run.id, topic_id) if run else {}
    lag = sum(max(0, end - read.get(partition, 0)) for partition, end in ends.items()) if brokers else None
    unpublished = sum(
        outbox.unpublished(engine, table, run.stream_id, extents[kind][0] if extents else None)
        for kind, table in outbox.OUTBOXES.items()
        if run
    )
    counts = run_counts(engine, run) if run else dict.fromkeys(COUNTS, 0)
    return {"run": name, "stream": stream, **counts, "lag": lag, "unpublished": unpublished}
