"""What the ledger already knows of a batch: its subjects' states, and which of its rounds were assessed."""

from collections.abc import Collection, Sequence

import msgspec
from sqlalchemy import Connection, select, text

from earlyrisk.ledger import bulk
from earlyrisk.ledger.tables import states
from earlyrisk.monitor.state import State, unpack

RoundKey = tuple[str, str, int]  # subject, id and content hash: an edit is another round

# One index lookup a key, whatever the statistics: see `bulk.owned`.
_ROUNDS = """
SELECT (
    SELECT k FROM assessments
    WHERE run_id = (SELECT :run) AND subject = {0} AND post = {1} AND content_hash = {2}
) FROM {3}
"""
_JSON = {
    "sqlite": (
        *(f"json_extract(value, '$[{place}]')" for place in range(3)),
        "json_each(:keys) ORDER BY key",
    ),
    "postgresql": (
        *("value ->> 0", "value ->> 1", "CAST(value -> 2 AS bigint)"),
        "jsonb_array_elements(:keys) WITH ORDINALITY ORDER BY ordinality",
    ),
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
    query = text(_ROUNDS.format(*_JSON[connection.dialect.name]))
    found = connection.scalars(query, {"run": run_id, "keys": msgspec.json.encode(keys).decode()}).all()
    return {key: k for key, k in zip(keys, found, strict=True) if k is not None}
