import shutil

import numpy as np
import pytest

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import load_bundle
from earlyrisk.published.ensemble import COMBINERS, Average, Bayesian
from earlyrisk.training.recipe import load_recipe

POSTS = ["the gloom today", "happy day and happy work", "sad and sad"]


def members(*folders):
    return [f"member={folder}" for folder in folders]


@pytest.mark.parametrize(
    "name",
    [
        "ensemble-average",
        "ensemble-bayesian",
        "best-depression",
        "best-stress",
        "best-severity",
        "best-bengali",
    ],
)
def test_an_ensemble_trains_the_members_that_it_lists(name, trained, tiny_encoder):
    quick = ["schedule.epochs=4", "schedule.learning_rate=5e-3", "schedule.batch_size=16"]
    listed = [
        {
            "recipe": member["recipe"],
            "set": member.get("set", []) + quick * ("ngrams" not in member["recipe"]),
        }
        for member in load_recipe(name).values["members"]
    ]
    folder, summary = trained(name, "three.csv", members=listed, encoder=str(tiny_encoder))
    assert summary["severity_test_macro_f1"] > 0.85
    assert len(load_bundle(folder).model.classifier.members) == len(listed)


def test_an_average_of_bundles_of_different_kinds_outlives_them(trained, light_bundle, tmp_path):
    counted = trained("tfidf", "risk=depression.csv")[0]
    copy = shutil.copytree(light_bundle, tmp_path / "light")
    folder, _ = trained("ensemble-average", "risk=depression.csv", *members(copy, counted))
    shutil.rmtree(copy)
    first, second, joined = (
        np.array([reading.signals.risk for reading in load_bundle(path).model.read(POSTS)])
        for path in (light_bundle, counted, folder)
    )
    assert joined == pytest.approx((first + second) / 2)


@pytest.mark.parametrize(
    ("member", "changes", "message"),
    [
        (("tfidf", "three.csv"), {"combiner": "stack"}, "trained on texts that the ensemble holds out"),
        (("tfidf", "three.csv"), {"data.seed": 1}, "trained on texts that the ensemble holds out"),
        (("tfidf", "four.csv"), {}, "has 4 levels of severity, and the data 3"),
        (("tfidf", "stress.csv"), {}, "has no severity signal"),
    ],
)
def test_an_unfit_member_is_refused(trained, member, changes, message):
    with pytest.raises(InputError, match=message):
        trained("ensemble-average", "three.csv", *members(trained(*member)[0]), **changes)


def votes_of(signals):
    positive = 1 / (1 + np.exp(-np.column_stack(signals)))
    return np.stack([1 - positive, positive], axis=-1)


def test_the_bayesian_rule_counts_members_that_err_together_once():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=4000)
    good, poor = (2 * labels - 1 + rng.normal(0, noise, len(labels)) for noise in (0.7, 2))
    votes = votes_of([good, poor, poor, poor])
    bayesian, average = (
        np.mean(
            rule.fit(votes[:500], labels[:500], np.ones(2)).join(votes[500:]).argmax(axis=1) == labels[500:]
        )
        for rule in (Bayesian, Average)
    )
    assert bayesian > 0.91 > 0.8 > average  # the best possible is 0.935


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", COMBINERS)
def test_a_rule_copes_with_certain_members_and_single_posts(name, classes):
    labels = np.arange(60) % classes
    votes = np.stack([np.eye(classes)[labels]] * 2, axis=1)
    rule = COMBINERS[name].fit(votes, labels, np.ones(classes))
    joined = rule.join(votes)
    assert joined.argmax(axis=1).tolist() == labels.tolist()
    assert joined.sum(axis=1) == pytest.approx(1)
    assert rule.join(votes[:1]) == pytest.approx(joined[:1])
