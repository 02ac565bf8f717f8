import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from earlyrisk.metrics.classification import classification_report


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(2, 4), st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1))
def test_measures_equal_scikit_learns(classes, pairs):
    gold, predicted = np.array(pairs).T % classes
    average = "binary" if classes == 2 else "weighted"
    found = metrics.precision_recall_fscore_support(gold, predicted, average=average, zero_division=0)
    expected = dict(zip(("precision", "recall", "f1"), found, strict=False))
    expected["accuracy"] = metrics.accuracy_score(gold, predicted)
    expected["macro_f1"] = metrics.f1_score(gold, predicted, average="macro")
    if classes == 2:
        expected["specificity"] = metrics.recall_score(gold, predicted, pos_label=0, zero_division=0)
    assert classification_report(gold, predicted, classes).measures == pytest.approx(expected)


def test_the_interval_of_accuracy_is_the_binomial_one():
    gold = np.arange(1000) % 2
    report = classification_report(gold, np.where(np.arange(1000) < 800, gold, 1 - gold), 2)
    margin = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert report.intervals["accuracy"] == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.003)
    assert (report.confusion, report.recalls) == ([[400, 100], [100, 400]], [0.8, 0.8])
