"""The SQL views against the Python metrics, on SQLite and on Postgres."""

import math
import random
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import inspect

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.queries import VIEWS, reading, run_summary, view_rows
from earlyrisk.ledger.runs import start_run, store_labels
from earlyrisk.metrics.decisions import baselines, evaluate
from earlyrisk.metrics.ranking import rankings
from tests.fixtures.scripted import play
from tests.metrics.worked_cases import DECISIONS, RANKINGS

# The examples of one test share a ledger, each under its own run.
examples = settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
names = (f"run{i}" for i in count())
ids = st.text("aAbB 07_é😀", min_size=1, max_size=3)
labels = st.sampled_from([0, 1, 1, None])
scores = st.sampled_from([0.0, 0.07, 0.29, 0.5, 0.57, math.nextafter(0.58, 0), 1.0]) | st.floats(
    0, 1, width=32
)


def rows(ledger, view, run, order="run"):
    with reading(ledger) as connection:
        return view_rows(connection, view, run.name, order)


def raise_alerts(ledger, alerts, gold, times=lambda subject: (0, 0, None)):
    """Store alerts without the histories behind them, which could be 100,000 rounds long."""
    run = start_run(ledger, next(names), None, "model", "hash", "policy")
    store_labels(ledger, run.stream, gold)
    stored = [
        (run.stream_id, subject, f"{run.name} {subject}", run.id, k, 1.0, "post", "{}", *times(subject), None)
        for subject, k in alerts.items()
    ]
    own = [(run.id, s, k, s, None, 1.0, None, "post", *times(s)[:2], "{}") for s, k in alerts.items()]
    with writing(ledger) as connection:
        bulk.insert(connection, tables.alerts, stored)
        bulk.insert(connection, tables.findings, own)
    return run


def split(people):
    """Return the values and the labels of {subject: (value, label)}, without the Nones."""
    return ({subject: pair[i] for subject, pair in people.items() if pair[i] is not None} for i in (0, 1))


def assert_agrees(row, expected, at_least=13):
    shared = row.keys() & expected.keys()
    assert len(shared) >= at_least
    assert {key: row[key] for key in shared} == pytest.approx(
        {key: expected[key] for key in shared}, abs=1e-9
    )
    assert all(type(row[key]) is type(expected[key]) for key in shared & {"tp", "fp", "fn", "tn"})
    assert {type(value) for value in row.values()} <= {int, float, str, type(None)}


def test_worked_cases(ledger, ledger_url):
    for _, alerts, gold, expected in DECISIONS:
        assert_agrees(run_summary(ledger, raise_alerts(ledger, alerts, gold))["metrics"], expected)
    for _, given_scores, gold, expected in RANKINGS:
        run = play(
            ledger_url, next(names), {subject: [score] for subject, score in given_scores.items()}, gold
        )
        assert_agrees(run_summary(ledger, run)["rankings"][0], expected, at_least=3)


@examples
@given(
    st.dictionaries(
        ids, st.tuples(st.none() | st.integers(1, 60) | st.integers(1, 10**6), labels), min_size=4
    )
)
def test_decision_views_agree_with_python(ledger, people):
    alerts, gold = split(people | {"anchor": (None, 0)})
    run = raise_alerts(ledger, alerts, gold)
    expected, summary = evaluate(alerts, gold), run_summary(ledger, run)

    assert_agrees(summary["metrics"], expected)
    for name, baseline in baselines(gold).items():
        assert_agrees(summary["baselines"][name], baseline)

    by_k = rows(ledger, "metrics_by_k", run, "k")
    assert [row["k"] for row in by_k] == sorted({alerts.get(subject, 0) for subject in gold})
    for row in by_k:
        so_far = evaluate({subject: k for subject, k in alerts.items() if k <= row["k"]}, gold)
        assert_agrees(row, so_far | {"false_alarm_rate": so_far["fp"] / (so_far["fp"] + so_far["tn"])}, 14)

    outcomes = rows(ledger, "subject_outcomes", run)
    curves = {(row["system"], row["deadline"]): row["erde"] for row in rows(ledger, "erde_by_deadline", run)}
    for outcome in ("tp", "fp", "fn", "tn"):
        assert sum(row["outcome"] == outcome for row in outcomes) == expected[outcome]
    for o in (5, 30, 50):
        costs = [row[f"erde_{o}"] for row in outcomes if row["subject"] in gold]
        assert np.mean(costs) == pytest.approx(expected[f"erde_{o}"], abs=1e-9)
        for system, metrics in ({"monitor": expected} | baselines(gold)).items():
            assert curves[system, o] == pytest.approx(metrics[f"erde_{o}"], abs=1e-9)

    delays = rows(ledger, "delays", run, "k")
    assert [row["k"] for row in delays for _ in range(row["alerts"])] == sorted(alerts.values())


@examples
@given(st.dictionaries(ids, st.tuples(st.lists(scores, max_size=3), labels), min_size=4, max_size=16))
def test_score_views_agree_with_python(ledger, ledger_url, people):
    histories, gold = split(people | {"anchor": ([], 1)})
    run = play(ledger_url, next(names), histories, gold)

    summary = run_summary(ledger, run)
    for row, (k, expected) in zip(summary["rankings"], rankings(histories, gold).items(), strict=True):
        assert_agrees(row, expected | {"rounds": k}, at_least=4)
    assert summary["unlabelled"] == sum(bool(history) and s not in gold for s, history in histories.items())

    curve = rows(ledger, "threshold_curve", run, "threshold")
    assert [row["threshold"] for row in curve] == [i / 100 for i in range(101)]
    for row in curve:
        alerts = {s: 1 for s, history in histories.items() if max(history, default=-1) >= row["threshold"]}
        assert_agrees(row, evaluate(alerts, gold), at_least=5)


def test_rankings_follow_long_histories_and_more_than_a_hundred_subjects(ledger, ledger_url):
    chance = random.Random(0)
    lengths = [99, 100, 101, 499, 500, 501, 999, 1000, 1001, *[2] * 130]
    histories = {f"s{i}": [chance.random() for _ in range(length)] for i, length in enumerate(lengths)}
    gold = {subject: int(len(history) > 2 or chance.random() < 0.2) for subject, history in histories.items()}
    expected = rankings(histories, gold)
    assert len({row["ndcg_at_100"] for row in expected.values()}) == 4

    found = run_summary(ledger, play(ledger_url, "long", histories, gold))["rankings"]
    for row, measures in zip(found, expected.values(), strict=True):
        assert_agrees(row, measures, at_least=3)


@examples
@given(st.lists(st.tuples(st.integers(0, 150), st.floats(0, 9, width=32), st.booleans()), min_size=1))
def test_latency_percentiles_agree_with_numpy(ledger, waits):
    times = {str(i): (at - wait, at, at + 2 if sent else None) for i, (at, wait, sent) in enumerate(waits)}
    run = raise_alerts(ledger, dict.fromkeys(times, 1), {}, times.get)
    expected = {}
    for received, committed, published in times.values():
        for stage, end in (("committed", committed), ("published", published)):
            for minute in (None, committed // 60 * 60) if end is not None else ():
                expected.setdefault((stage, minute), []).append(end - received)

    found = rows(ledger, "alert_latency", run) + rows(ledger, "alert_latency_by_minute", run)
    assert len(found) == len(expected)
    for row in found:
        seconds = expected[row["stage"], row.get("minute_at")]
        assert [row["alerts"], row["median"], row["p95"], row["p99"]] == pytest.approx(
            [len(seconds), *np.percentile(seconds, [50, 95, 99])], abs=1e-9
        )


def test_throughput_adds_up_the_commits_of_each_minute(ledger):
    run = start_run(ledger, "timed", None, "model", "hash", "policy")
    with writing(ledger) as connection:
        bulk.insert(
            connection,
            tables.batches,
            [(run.id, 90, 58, 60), (run.id, 30, 119, 119.9), (run.id, 6, 119, 120)],
        )
    assert [tuple(row.values()) for row in rows(ledger, "throughput", run, "minute_at")] == [
        (60, 120, 2, 2),
        (120, 6, 6, 1),
    ]


@pytest.mark.parametrize(
    ("commits", "rates"),
    [
        ([(500, 70, 71), (500, 71, 72)], [500]),
        ([(100, 50, 51), (60, 70, 71), (50, 184, 185)], [10, 1, 10]),
        ([(5, 70, 70)], [None]),
    ],
)
def test_throughput_leaves_out_the_seconds_before_and_after_the_run(ledger, commits, rates):
    run = start_run(ledger, f"timed{commits[0][0]}", None, "model", "hash", "policy")
    with writing(ledger) as connection:
        bulk.insert(connection, tables.batches, [(run.id, *commit) for commit in commits])
    assert [row["posts_per_second"] for row in rows(ledger, "throughput", run, "minute_at")] == rates


def test_results_follow_later_labels_corrections_and_erasure(ledger, ledger_url):
    run = play(ledger_url, "late", {"a": [0.9], "b": [0.9, 0.1], "c": [0.1]})
    summary = run_summary(ledger, run)
    assert [summary[key] for key in ("subjects", "posts", "alerts", "unlabelled")] == [3, 4, 2, 3]
    assert (summary["metrics"], summary["baselines"], summary["rankings"]) == (None, {}, [])

    store_labels(ledger, run.stream, {"a": 1, "b": 0})
    assert run_summary(ledger, run)["metrics"]["precision"] == 0.5
    store_labels(ledger, run.stream, {"a": 0, "b": 1})
    forget(ledger, "a")
    assert run_summary(ledger, run)["metrics"]["precision"] == 1


def test_the_list_of_views_is_complete(ledger):
    assert {view for view in inspect(ledger).get_view_names() if not view.startswith("internal_")} == set(
        VIEWS
    )
