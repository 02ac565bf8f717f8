"""New runs from stored scores: other policies, with no model and no encoding.

Such a run shares its source's assessments, and stores only its own decisions. That is what makes it quick.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Engine, exists, select

from earlyrisk.errors import InputError
from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.notices import store_findings
from earlyrisk.ledger.queries import reading
from earlyrisk.ledger.runs import Run, add_run, check_name, list_runs
from earlyrisk.monitor.fold import MAX_EVIDENCE, Finding, Fold, aged, as_date, is_due, strongest
from earlyrisk.monitor.policies import Consecutive, Policy, is_built_in
from earlyrisk.monitor.state import Lead, Report
from earlyrisk.records import Evidence, Signals, Signs, digest

Row = Sequence[Any]

_ROWS_AT_ONCE = 1000
_COLUMNS = (
    "subject",
    "score",
    "judged",
    "post",
    "written_at",
    "risk",
    "depression",
    "stress",
    "severity",
    *Signs.__struct_fields__,
)
SUBJECT, SCORE, JUDGED, POST, WRITTEN_AT, RISK, SIGNS = 0, 1, 2, 3, 4, 5, 9


def decide(engine: Engine, source: Run, policies: Mapping[str, Policy]) -> list[Run]:
    """Make a shadow of the source for each name and policy. The scores are read once for all of them."""
    folds = _folds(engine, source.stream, policies)
    holder = source.source_id or source.id
    with reading(engine) as connection:
        standing = [column for column in tables.states.c if column.name not in ("run_id", "version", "state")]
        states = connection.execute(select(*standing).where(tables.states.c.run_id == source.id)).all()
        longest = max((state.k for state in states), default=0)
        lowest = min(_lowest_bar(policy, longest) for policy in policies.values())
        lengths = {state.subject: state.k for state in states if state.peak >= lowest}
        found = _find(folds, _histories(connection, holder, lengths))
    judge = {"model": source.model, "model_hash": source.model_hash, "unfinished": source.unfinished}
    with writing(engine) as connection:
        return [
            _store(connection, fold, states, found[fold.run], source_id=holder, **judge) for fold in folds
        ]


def decide_scores(
    engine: Engine, system: str, scores: Mapping[str, Sequence[float]], policies: Mapping[str, Policy]
) -> list[Run]:
    """Make runs of another system's scores, on a stream that takes the first run's name.

    A table has no other signal, so each score is also its round's risk.
    """
    first, *others = _folds(engine, next(iter(policies)), policies)
    with engine.connect() as connection:
        if connection.scalar(select(exists().where(tables.streams.c.name == first.stream))):
            raise InputError(f"there is a stream {first.stream!r} already: give a new name for --into")
    unknown = (None,) * (len(_COLUMNS) - RISK - 1)
    histories = (
        [(subject, score, True, str(k), None, score, *unknown) for k, score in enumerate(own, 1)]
        for subject, own in scores.items()
    )
    found = _find([first, *others], histories)
    states = [
        (subject, len(own), len(own), 0, 0, own[-1], max(own), False) for subject, own in scores.items()
    ]
    judge = {
        "model": system,
        "model_hash": digest(*[f"{subject} {own}" for subject, own in sorted(scores.items())]),
    }
    with writing(engine) as connection:
        holder = _store(connection, first, states, found[first.run], **judge)
        _store_scores(connection, holder, first.policy, scores)
        return [
            holder,
            *[
                _store(connection, fold, states, found[fold.run], source_id=holder.id, **judge)
                for fold in others
            ],
        ]


def _store_scores(
    connection: Connection, run: Run, policy: Policy, scores: Mapping[str, Sequence[float]]
) -> None:
    now, no_signals, no_signs = time.time(), (None,) * 3, (None,) * 4
    rows = (
        (run.id, subject, k, str(k), 0, score, policy.bar(k), score, *no_signals, True, False,
         None, now, now, *no_signs)
        for subject in sorted(scores.keys() - forgotten_among(connection, scores))
        for k, score in enumerate(scores[subject], 1)
    )  # fmt: skip
    bulk.insert(connection, tables.assessments, rows)


def _folds(engine: Engine, stream: str, policies: Mapping[str, Policy]) -> list[Fold]:
    if taken := [run.name for run in list_runs(engine) if run.name in policies]:
        raise InputError(f"there is a run {taken[0]!r} already: give a new name for --into")
    return [Fold(policy, stream, check_name(name), uuid4().hex) for name, policy in policies.items()]


def _lowest_bar(policy: Policy, rounds: int) -> float:
    """Return a score that every alert has reached, so that the others' histories need not be read."""
    bars = map(policy.bar, range(1, rounds + 1))
    return min((bar for bar in bars if bar is not None), default=1) if is_built_in(policy) else 0


def _histories(connection: Connection, run_id: int, lengths: Mapping[str, int]) -> Iterator[Sequence[Row]]:
    own = tables.assessments.c
    rounds = (
        select(*[own[name] for name in _COLUMNS]).where(own.run_id == run_id).order_by(own.subject, own.k)
    )
    wanted = rounds.where(bulk.among(connection, own.subject, lengths))
    parts = connection.execute(wanted.execution_options(yield_per=_ROWS_AT_ONCE)).partitions()
    for subject, history in groupby(chain.from_iterable(parts), itemgetter(SUBJECT)):
        yield list(history)[: lengths[subject]]


def _find(folds: Sequence[Fold], histories: Iterable[Sequence[Row]]) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {fold.run: [] for fold in folds}
    for rows in histories:
        for fold in folds:
            found[fold.run] += _findings(fold, rows)
    return found


def _findings(fold: Fold, rows: Sequence[Row]) -> Iterator[Finding]:
    """The ledger has each round's highest signals, so evidence here names rounds and not passages."""
    policy, now = fold.policy, time.time()
    reads_signals = isinstance(policy, Consecutive) or not is_built_in(policy)
    signals = map(_signals, rows) if reads_signals else None
    first = policy.first_alert(map(itemgetter(SCORE), rows), map(itemgetter(JUDGED), rows), signals)
    if first is None:
        return
    risks = [
        (-row[RISK], k) for k, row in enumerate(rows[:first], 1) if row[JUDGED] and row[RISK] is not None
    ]
    leads = [_lead(k, rows[k - 1]) for _, k in sorted(risks)[:MAX_EVIDENCE]]
    row = rows[first - 1]
    alert = fold.alert(row[SUBJECT], first, row[SCORE], row[POST], strongest(leads) if leads else ())
    yield (finding := Finding(alert, 0, row[WRITTEN_AT], now))
    last = finding.report
    for k, row in enumerate(rows[first:], first + 1):
        last = aged(last, row[WRITTEN_AT])
        if row[JUDGED] and row[RISK] is not None and row[RISK] >= policy.followup_bar(k):
            signs = _signs(row)
            if is_due(last, Report(k, row[WRITTEN_AT], signs.gravest if signs else None)):
                followup = fold.followup(row[SUBJECT], k, row[SCORE], row[POST], [_lead(k, row)])
                yield (finding := Finding(followup, 0, row[WRITTEN_AT], now))
                last = finding.report


def _signs(row: Row) -> Signs | None:
    return None if row[SIGNS] is None else Signs(*row[SIGNS:])


def _signals(row: Row) -> Signals:
    risk, depression, stress, severity = row[RISK:SIGNS]
    return Signals(risk, depression, stress, severity, _signs(row))


def _lead(k: int, row: Row) -> Lead:
    return Lead(row[RISK], Evidence(row[POST], k, 0, 0, _signals(row), as_date(row[WRITTEN_AT])))


def _store(
    connection: Connection, fold: Fold, states: Sequence[Row], found: Sequence[Finding], **facts: Any
) -> Run:
    run = add_run(
        connection,
        fold.run,
        fold.stream,
        uuid=fold.run_uuid,
        policy=str(fold.policy),
        role="shadow",
        driver="decide",
        **facts,
    )
    erased = forgotten_among(connection, [state[0] for state in states])  # since the scores were read
    rows = [
        (run.id, subject, 1, *counts, b"", moved)
        for subject, *counts, moved in states
        if subject not in erased
    ]
    bulk.insert(connection, tables.states, rows)
    if run.source_id:
        longest = max((state[1] for state in states), default=0)
        bulk.insert(connection, tables.bars, [(run.id, k, fold.policy.bar(k)) for k in range(1, longest + 1)])
    store_findings(
        connection, run, [each for each in found if each.record.subject not in erased], time.time()
    )
    return run
