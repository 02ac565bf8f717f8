import pytest

from earlyrisk import InputError
from earlyrisk.monitor.policies import POLICIES, parse_policy


@pytest.mark.parametrize(
    ("policy", "scores", "alert"),
    [
        ("threshold:0.6", [0.59, 0.6], 2),
        ("threshold", [0.49] * 9, None),
        ("published", [0.74] * 9, 6),
        ("published", [0.1, 0.75], 2),
        ("consecutive:0.5,3", [0.9, 0.9, 0.1, 0.9, 0.9, 0.9], 6),
        ("delay:k=4", [1] * 9, 4),
        ("falling:threshold=0.5,start=0.9,rounds=4", [0.75] * 9, 3),
        ("Threshold: 0.6", [0.6], 1),
    ],
)
def test_when_each_policy_alerts(policy, scores, alert):
    assert parse_policy(policy).first_alert(scores) == alert


@pytest.mark.parametrize("kind", POLICIES.values())
def test_a_policy_reads_back_from_its_text(kind):
    assert parse_policy(str(kind(0.123456789012))) == kind(0.123456789012)


@pytest.mark.parametrize(
    "text", ["", "soon", "threshold:1.1", "threshold:nan", "threshold:1,2", "delay:k=1.5"]
)
def test_a_wrong_policy_is_refused(text):
    with pytest.raises(InputError, match="policy"):
        parse_policy(text)
