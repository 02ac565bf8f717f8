"""What the ledger already knows of a batch: its subjects' states, and which posts it has assessed."""

from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import Connection, select, text

from earlyrisk.ledger import bulk
from earlyrisk.ledger.tables import states
from earlyrisk.monitor.state import State, unpack

# One index lookup a pair, whatever the statistics: see `bulk.owned`.
_HASHES = """
SELECT {0}, {1}, (
    SELECT content_hash FROM assessments WHERE run_id = (SELECT :run) AND subject = {0} AND post = {1}
) FROM {2}(:pairs)
"""
_JSON = {
    "sqlite": ("json_extract(value, '$[0]')", "json_extract(value, '$[1]')", "json_each"),
    "postgresql": ("value ->> 0", "value ->> 1", "jsonb_array_elements"),
}


def stored_states(connection: Connection, run_id: int, subjects: Collection[str]) -> dict[str, State]:
    if not subjects:
        return {}
    wanted = bulk.owned(states.c.run_id, run_id) & bulk.among(connection, states.c.subject, subjects)
    rows = connection.execute(select(states.c.subject, states.c.state).where(wanted)).all()
    return {subject: unpack(state) for subject, state in rows}


def known_posts(
    connection: Connection, run_id: int, posts: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], int]:
    """Return the content hash of each (subject, post id) that the run has assessed."""
    if not posts:
        return {}
    query = text(_HASHES.format(*_JSON[connection.dialect.name]))
    rows = connection.execute(query, {"run": run_id, "pairs": msgspec.json.encode(posts).decode()}).all()
    return {(subject, post): content for subject, post, content in rows if content is not None}
