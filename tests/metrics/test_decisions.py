import doctest
import math
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from earlyrisk.errors import InputError
from earlyrisk.metrics import decisions, ranking
from earlyrisk.metrics.decisions import baselines, evaluate
from tests.metrics.worked_cases import DECISIONS

people = st.lists(st.tuples(st.integers(0, 1), st.none() | st.integers(1, 700)), min_size=1, max_size=40)


@pytest.mark.parametrize("case", DECISIONS, ids=lambda case: case[0])
def test_worked_cases(case):
    _, alerts, gold, expected = case
    assert evaluate(alerts, gold) == pytest.approx(expected | {"unlabelled": 0}, abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(people)
def test_agrees_with_scikit_learn_and_the_published_formulas(people):
    labels, rounds = zip(*people, strict=True)
    result = evaluate({str(i): k for i, k in enumerate(rounds)}, {str(i): y for i, y in enumerate(labels)})

    said = [int(k is not None) for k in rounds]
    stock = precision_recall_fscore_support(labels, said, average="binary", zero_division=0)[:3]
    assert (result["precision"], result["recall"], result["f1"]) == pytest.approx(stock)
    for o in (5, 30, 50):
        costs = [
            y if k is None else 1 - 1 / (1 + math.exp(k - o)) if y else statistics.mean(labels)
            for y, k in people
        ]
        assert result[f"erde_{o}"] == pytest.approx(statistics.mean(costs), abs=1e-12)
    if hits := [k for y, k in people if y and k]:
        speed = 1 - statistics.median(-1 + 2 / (1 + math.exp(-0.0078 * (k - 1))) for k in hits)
        assert result["latency_tp"] == statistics.median(hits)
        assert (result["speed"], result["f_latency"]) == pytest.approx((speed, speed * stock[2]))
    else:
        assert (result["latency_tp"], result["speed"], result["f_latency"]) == (None, None, 0)


def test_subjects_without_a_label_are_left_out_and_counted():
    gold = {"007": 1, "b": 0}
    assert evaluate({"007": 2, "7": 1, "c": None}, gold) == evaluate({"007": 2}, gold) | {"unlabelled": 2}


def test_without_labels_erde_is_undefined():
    assert evaluate({"a": 1}, {})["erde_5"] is None


def test_baselines_are_the_two_worked_cases():
    everyone, never = DECISIONS[1:3]
    found = baselines(everyone[2])
    assert found["alert everyone"] == pytest.approx(everyone[3] | {"unlabelled": 0})
    assert found["never alert"] == pytest.approx(never[3] | {"unlabelled": 0})


def test_numpy_and_boolean_values_are_accepted():
    assert evaluate({"a": np.int32(3)}, {"a": True, "b": np.int8(0)}) == evaluate({"a": 3}, {"a": 1, "b": 0})


@pytest.mark.parametrize("k", [0, -1, 1.5, "3", 2**63])
def test_a_round_that_does_not_count_from_one_is_refused(k):
    with pytest.raises(InputError, match=r"subject 'a'.*count from 1"):
        evaluate({"a": k}, {"a": 1})


@pytest.mark.parametrize("label", [2, -1, "1", None])
def test_a_label_other_than_0_or_1_is_refused(label):
    with pytest.raises(InputError, match=r"subject 'a'.*0 or 1"):
        evaluate({}, {"a": label})


@pytest.mark.parametrize("module", [decisions, ranking])
def test_docstring_examples(module):
    assert tuple(doctest.testmod(module)) == (0, 2 if module is decisions else 1)


@pytest.mark.parametrize(
    "alerts",
    [
        pd.Series({1: 2, 2: None, 3: 7, 9: None}),
        pd.Series({"1": 2, "2": pd.NA, "3": 7, "9": pd.NA}, dtype="Int64"),
        pd.DataFrame({"subject": ["1", "3", "9"], "k": [2, 7, None]}),
        pd.DataFrame(
            {"subject": [1, 1, 1, 3, 9], "k": [1, 2, 3, 7, 1], "alert": [False, True, False, True, False]}
        ),
    ],
)
@pytest.mark.parametrize(
    "gold",
    [pd.Series({1: 1, 2: 1, 3: 0, 9: None}), pd.DataFrame({"subject": [1, 1, 2, 3], "label": [1, 1, 1, 0]})],
)
def test_series_and_frames_score_as_dicts_do(alerts, gold):
    assert evaluate(alerts, gold) == evaluate({"1": 2, "3": 7, "9": None}, {"1": 1, "2": 1, "3": 0})


@pytest.mark.parametrize(
    ("alerts", "message"),
    [
        (pd.DataFrame({"subject": ["a", "a"], "k": [1, 2]}), "more than one k"),
        (pd.DataFrame({"who": ["a"], "k": [1]}), "columns subject and k"),
        (pd.Series({"a": True}), "not True or False"),
        ([1], "not a list"),
    ],
)
def test_an_ambiguous_table_of_alerts_is_refused(alerts, message):
    with pytest.raises(InputError, match=message):
        evaluate(alerts, {"a": 1})


@pytest.mark.parametrize("marker", ["alert", "decision", "prediction"])
def test_only_marked_rows_are_alerts_and_ids_may_be_numbers(marker):
    table = pd.DataFrame({"subject": ["1", "2"], marker: [1, 0], "k": [2, 5]})
    assert (
        evaluate(table, {1: 1, 2: 0})
        == evaluate({1: 2}, {"1": 1, "2": 0})
        == evaluate({"1": 2}, {"1": 1, "2": 0})
    )
    for other in ("score", "flagged"):
        with pytest.raises(InputError, match="not every row may be an alert"):
            evaluate(table.rename(columns={marker: other}), {1: 1})
    with pytest.raises(InputError, match="only 0 and 1"):
        evaluate(table.assign(**{marker: ["yes", "no"]}), {1: 1})
