"""Each subject's stored scores as arrays, with their label and their reviewers' verdict."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, Engine, select, text

from earlyrisk.ledger import tables
from earlyrisk.ledger.queries import query, reading
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import assessments, cases, labels


class ScoreHistory(NamedTuple):
    subject: str
    label: int | None
    first_round: int  # the hash of its content
    scores: np.ndarray
    judged: np.ndarray
    risks: np.ndarray  # each round's own, or NaN
    times: np.ndarray  # of each round: when it was written or, with no such time, received
    verdict: str | None  # on all of their notices together


def score_histories(engine: Engine, run: Run) -> Iterator[ScoreHistory]:
    own = assessments.c
    gold = select(labels.c.subject, labels.c.label).where(labels.c.stream_id == run.stream_id)
    firsts = select(own.subject, own.content_hash).where(own.run_id == (run.source_id or run.id), own.k == 1)
    rounds = text(
        "SELECT subject, score, judged, risk, coalesce(written_at, received_at) FROM timelines"
        " WHERE run = :run ORDER BY subject, k"
    )
    label_of: dict[str, int]
    hash_of: dict[str, int]
    with reading(engine) as connection:
        label_of, hash_of = (dict(connection.execute(query).all()) for query in (gold, firsts))
        verdict_of = _verdicts(connection, run)
        rows = connection.execute(rounds.execution_options(yield_per=10_000), {"run": run.name})
        for subject, group in groupby(rows, itemgetter(0)):
            _, scores, judged, risks, times = zip(*group, strict=True)
            columns = np.array(scores), np.array(judged, bool), np.array(risks, float), np.array(times)
            yield ScoreHistory(
                subject, label_of.get(subject), hash_of[subject], *columns, verdict_of.get(subject)
            )


def _verdicts(connection: Connection, run: Run) -> dict[str, str]:
    """One confirmed notice confirms a subject. They are a false alarm only if every notice was found one."""
    rows = query(connection, "SELECT * FROM run_reviews WHERE run = :run ORDER BY number", run=run.name)
    corrected = {(row["subject"], row["covers"]): row["verdict"] for row in rows}
    given: dict[str, set[str]] = {}
    for (subject, _), verdict in corrected.items():
        given.setdefault(subject, set()).add(verdict)
    unread = select(cases.c.subject).where(cases.c.stream_id == run.stream_id, tables.WAITING)
    for subject in given.keys() & set(connection.scalars(unread)):
        given[subject].add("unsure")
    order = ("confirmed", "unsure", "false-alarm")
    return {subject: min(own, key=order.index) for subject, own in given.items()}
