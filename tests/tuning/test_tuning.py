import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.monitor.policies import Consecutive, Delay, Falling, Published, Threshold, parse_policy
from earlyrisk.records import Signals
from earlyrisk.tuning.thresholds import (
    Budget,
    alert_rounds,
    best_policy,
    counted_scores,
    reaches,
    with_threshold,
)

SHAPES = [Threshold(), Published(posts=2), Consecutive(n=3), Delay(k=3), Falling(start=0.913, rounds=4)]
shapes = st.sampled_from(SHAPES)
history = st.lists(st.integers(0, 20), min_size=1, max_size=8).map(lambda scores: np.array(scores) / 20)
quick = settings(max_examples=60, derandomize=True, deadline=None)


@quick
@given(shapes, history, st.lists(st.booleans(), min_size=8, max_size=8))
def test_a_reach_gives_the_round_in_which_the_policy_itself_alerts(shape, scores, flags):
    judged = np.array(flags[: len(scores)])
    risks = np.array(scores)[::-1]
    signals, counted = list(map(Signals, risks)), counted_scores(np.array(scores), judged, risks)
    thresholds = np.arange(0.0123, 1, 0.05)
    expected = [
        with_threshold(shape, threshold).first_alert(scores, judged, signals) or 0 for threshold in thresholds
    ]
    assert alert_rounds(reaches(shape, [scores], [counted])[0], thresholds).tolist() == expected


@quick
@given(shapes, st.lists(history, min_size=2, max_size=8), st.sampled_from(["f1", "f_latency", "erde_5"]))
def test_no_threshold_beats_the_tuned_one(shape, histories, goal):
    labels = np.arange(len(histories)) % 2

    def quality(policy):
        alerts = {str(place): policy.first_alert(scores) for place, scores in enumerate(histories)}
        value = evaluate(alerts, dict(zip(alerts, labels.tolist(), strict=True)))[goal]
        return -value if goal == "erde_5" else value

    tuned = parse_policy(str(best_policy([shape], histories, labels, goal)))
    rivals = (with_threshold(shape, threshold) for threshold in np.arange(0.0123, 1, 0.05))
    assert quality(tuned) >= max(map(quality, rivals)) - 1e-9


def test_the_best_of_several_policies_is_chosen():
    histories = [np.array([0.9, 0.1, 0.1]), np.array([0.6, 0.6, 0.6])]
    assert best_policy([Threshold(), Consecutive()], histories, np.array([0, 1]), "f1").patience == 2


@pytest.mark.parametrize("shape", [Threshold(), Consecutive(n=2), Delay(k=3)])
def test_the_share_of_new_controls_ever_alerted_meets_the_budget_without_waste(shape):
    random = np.random.default_rng(0)
    rates = []
    for _ in range(200):
        policy = Budget(0.1).policy(shape, list(random.beta(1, 5, (29, 6))))
        rates.append(
            np.mean([policy.first_alert(scores) is not None for scores in random.beta(1, 5, (50, 6))])
        )
    assert 0.085 < np.mean(rates) < 0.11


def test_with_a_confidence_few_samples_of_controls_break_the_budget():
    random = np.random.default_rng(0)
    policies = [Budget(0.1, 0.9).policy(Threshold(), list(random.random((60, 1)))) for _ in range(400)]
    assert 0.01 < np.mean([1 - policy.threshold > 0.1 for policy in policies]) <= 0.1


@pytest.mark.parametrize(
    ("budget", "fewest"), [(Budget(0.05), 19), (Budget(0.03), 33), (Budget(0.05, 0.95), 59)]
)
def test_too_few_controls_are_refused_with_the_number_needed(budget, fewest):
    controls = [np.array([place / 100]) for place in range(fewest)]
    assert budget.policy(Threshold(), controls).threshold > controls[-1][0]
    with pytest.raises(InputError, match=f"needs {fewest} .* there are {fewest - 1}"):
        budget.policy(Threshold(), controls[1:])


def test_tied_controls_all_stay_under_the_threshold():
    assert Budget(0.2).policy(Threshold(), [np.array([0.4])] * 20).first_alert([0.4]) is None


@pytest.mark.parametrize(("shape", "score"), [(Threshold(), 1.0), (Published(), 0.8)])
def test_a_rate_that_no_threshold_can_keep_is_refused(shape, score):
    with pytest.raises(InputError, match="20 of 20 controls alert even at 1"):
        Budget(0.1).policy(shape, [np.array([score])] * 20)
