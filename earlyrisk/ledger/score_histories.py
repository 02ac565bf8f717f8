"""Each subject's scores in a run, for tuning a policy."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Engine, select

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import assessments, labels
from earlyrisk.ledger.views import reading


class ScoreHistory(NamedTuple):
    subject: str
    label: int | None
    first_round: int  # the hash of its content
    scores: np.ndarray


def score_histories(engine: Engine, run: Run) -> Iterator[ScoreHistory]:
    own = assessments.c
    gold = select(labels.c.subject, labels.c.label).where(labels.c.stream_id == run.stream_id)
    firsts = select(own.subject, own.content_hash).where(own.run_id == run.id, own.k == 1)
    scores = select(own.subject, own.score).where(own.run_id == run.id).order_by(own.subject, own.k)
    with reading(engine) as connection:
        label_of, hash_of = (dict(connection.execute(query).all()) for query in (gold, firsts))
        rows = connection.execute(scores.execution_options(yield_per=10_000))
        for subject, group in groupby(rows, itemgetter(0)):
            history = np.fromiter(map(itemgetter(1), group), float)
            yield ScoreHistory(subject, label_of.get(subject), hash_of[subject], history)
