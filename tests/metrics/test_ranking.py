import math

import pytest

from earlyrisk.errors import InputError
from earlyrisk.metrics.ranking import evaluate_ranking, rankings
from tests.metrics.worked_cases import RANKINGS


@pytest.mark.parametrize("case", RANKINGS, ids=lambda case: case[0])
def test_worked_cases(case):
    _, scores, gold, expected = case
    assert evaluate_ranking(scores, gold) == pytest.approx(expected, abs=1e-12)


def test_unlabelled_subjects_take_no_place_and_unscored_ones_come_last():
    result = evaluate_ranking({"x": 0.9, "b": 0.0, "c": 0.0}, {"a": 1, "b": 0, "c": 0})
    assert result["ndcg_at_10"] == pytest.approx(1 / math.log2(3))


def test_without_positives_every_measure_is_zero():
    assert set(evaluate_ranking({"a": 0.5}, {"a": 0}).values()) == {0}


def test_a_shorter_history_keeps_its_last_score():
    histories = {"a": [0.1, 0.6], "b": [0.5] * 100 + [0.9], "c": [0.5] * 499 + [0.7], "d": []}
    found = rankings(histories, {"a": 1, "b": 0, "c": 0, "d": 0})
    third = 1 / math.log2(3)
    assert {k: row["ndcg_at_10"] for k, row in found.items()} == {1: third, 100: 1, 500: third, 1000: third}


def test_a_score_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="subject 'a'"):
        evaluate_ranking({"a": math.nan}, {"a": 1})
