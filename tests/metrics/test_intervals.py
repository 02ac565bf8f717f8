import random

import numpy as np
import pytest

from earlyrisk.metrics.decisions import evaluate
from earlyrisk.metrics.intervals import intervals, paired_test


@pytest.fixture
def system():
    chance = random.Random(0)
    gold = {f"s{i}": int(i < 60) for i in range(200)}
    alerts = {
        s: chance.randint(1, 60) for s, label in gold.items() if chance.random() < (0.7 if label else 0.2)
    }
    return alerts, gold


def test_intervals_match_a_bootstrap_that_draws_subjects_one_by_one(system):
    alerts, gold = system
    chance, samples = random.Random(1), []
    for _ in range(1000):
        drawn = dict(enumerate(chance.choices(list(gold), k=len(gold))))
        samples.append(
            evaluate({i: alerts.get(s) for i, s in drawn.items()}, {i: gold[s] for i, s in drawn.items()})
        )
    found = intervals(alerts, gold)
    assert len(found) == 9
    for key, (low, high) in found.items():
        plain = np.quantile([sample[key] for sample in samples], [0.025, 0.975])
        assert (low, high) == pytest.approx(plain, abs=0.08 * (high - low))


def test_intervals_depend_on_the_seed_and_not_on_the_order_of_subjects(system):
    alerts, gold = system
    assert (
        intervals(alerts, dict(reversed(gold.items())))
        == intervals(alerts, gold)
        != intervals(alerts, gold, seed=1)
    )


def test_an_undefined_measure_has_no_interval(system):
    assert {"latency_tp", "speed"}.isdisjoint(intervals({}, system[1]))
    assert intervals({}, {}) == {}


def test_a_system_does_not_differ_from_itself(system):
    alerts, gold = system
    assert set(paired_test(alerts, alerts, gold).values()) == {(0, 0, 0, 1)}


def test_pairing_finds_a_gain_that_overlapping_intervals_hide(system):
    alerts, gold = system
    missed = [subject for subject, label in gold.items() if label and subject not in alerts]
    better = alerts | dict.fromkeys(missed[:7], 1)
    assert intervals(better, gold)["recall"][0] < intervals(alerts, gold)["recall"][1]

    gain, loss = paired_test(better, alerts, gold)["recall"], paired_test(alerts, better, gold)["recall"]
    assert 0 < gain.low < gain.difference == pytest.approx(7 / 60)
    assert gain.p < 0.01
    assert loss.high < 0
