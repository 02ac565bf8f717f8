"""What the ledger already knows of a batch: its subjects' states, and which of its rounds were assessed."""

from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import Connection, select, text

from earlyrisk.ledger import bulk
from earlyrisk.ledger.tables import states
from earlyrisk.monitor.state import State, unpack

RoundKey = tuple[str, str, int]  # subject, id and content hash: an edit is another round

# One index lookup a key, whatever the statistics: CROSS JOIN and OFFSET 0 fix the plan. See `bulk.owned`.
_KNOWN = {
    "sqlite": """
        SELECT subject, post, content_hash, k FROM json_each(:keys) CROSS JOIN assessments
        WHERE run_id = :run AND subject = json_extract(value, '$[0]') AND post = json_extract(value, '$[1]')
          AND content_hash = json_extract(value, '$[2]')
    """,
    "postgresql": """
        SELECT known.* FROM jsonb_array_elements(:keys), LATERAL (
            SELECT subject, post, content_hash, k FROM assessments
            WHERE run_id = (SELECT :run) AND subject = value ->> 0 AND post = value ->> 1
              AND content_hash = CAST(value -> 2 AS bigint)
            OFFSET 0
        ) known
    """,
}


def stored_states(connection: Connection, run_id: int, subjects: Collection[str]) -> dict[str, State]:
    if not subjects:
        return {}
    wanted = bulk.owned(states.c.run_id, run_id) & bulk.among(connection, states.c.subject, subjects)
    rows = connection.execute(select(states.c.subject, states.c.state).where(wanted)).all()
    return {subject: unpack(state) for subject, state in rows}


def known_rounds(connection: Connection, run_id: int, keys: Sequence[RoundKey]) -> dict[RoundKey, int]:
    """Return the k of each of the rounds that the run has assessed."""
    if not keys:
        return {}
    values = {"run": run_id, "keys": msgspec.json.encode(keys).decode()}
    rows = connection.execute(text(_KNOWN[connection.dialect.name]), values).all()
    return {(subject, post, content): k for subject, post, content, k in rows}
