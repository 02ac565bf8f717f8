from dataclasses import replace

import numpy as np
import pytest

from earlyrisk import InputError, Monitor, Post, Round
from earlyrisk.errors import ServiceError
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.policies import POLICIES, Policy, Threshold, parse_policy
from tests.fixtures.scripted import scripted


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


def test_rounds_with_nothing_to_judge_neither_confirm_nor_break_a_streak():
    judged = [True, False, False, True]
    assert parse_policy("consecutive:0.5,2").first_alert([0.9, 0.9, 0.1, 0.9], judged) == 4
    made = Monitor("light", "consecutive:0.5,2").feed(
        [Post("a", "I want to kill myself"), Post("a", ""), Round("a", "t", ())]
    )
    assert [(each.score > 0.5, each.alert) for each in made] == [(True, None)] * 3


def test_a_subclass_is_not_taken_for_the_policy_of_its_name():
    class Delay(Policy, frozen=True):
        def bar(self, k):
            return None

    monitor = scripted(Delay())
    assert not any(each.alert for each in monitor.feed([Post("a", "1")] * 5))
    assert monitor.run.policy.startswith("Delay@")


RULE = """
def twice(now, memory):
    memory["signs"] = memory.get("signs", 0) + bool(now.signals.signs)
    return memory["signs"] == {}
twice.threshold = 0.7
"""


def test_a_users_rule_remembers_across_monitors_and_cannot_change_under_a_run(tmp_path):
    (path := tmp_path / "rules.py").write_text(RULE.format(2))
    options = {"db": tmp_path / "l.db", "run": "mine"}
    assert not any(
        each.alert
        for each in scripted(f"{path}:twice", **options).feed([Post("a", "0.1 past"), Post("b", "0.9 past")])
    )
    made = scripted(f"{path}:twice", **options).feed(
        Post("a", text) for text in ("0.1 past", "0.6 active", "0.7 active")
    )
    assert [(bool(each.alert), bool(each.followup)) for each in made] == [(1, 0), (0, 0), (0, 1)]
    path.write_text(RULE.format(3))
    with pytest.raises(InputError, match="began with the policy twice@"):
        scripted(f"{path}:twice", **options)


def test_an_installed_package_adds_a_policy(tmp_path, monkeypatch):
    (info := tmp_path / "rules-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: rules\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[earlyrisk.policies]\nthird = added_rules:third\n")
    (tmp_path / "added_rules.py").write_text("def third(now, memory): return now.k == 3")
    monkeypatch.syspath_prepend(tmp_path)
    assert parse_policy("third").first_alert([0] * 5) == 3


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (lambda now: True, "neither a Policy nor a function"),
        (lambda now, memory: now.score, "returned 0.3; it must return True or False"),
        (
            lambda now, memory: memory.update(all=memory.get("all", "") + "x" * 999),
            "past 16,384 bytes by round 17",
        ),
        (lambda now, memory: memory.update(model=object()), "only numbers"),
        (lambda now, memory: memory["never set"], r"KeyError at test_policies\.py line"),
    ],
)
def test_a_wrong_rule_is_named(rule, cause):
    with pytest.raises((InputError, ServiceError), match=cause):
        scripted(rule).feed([Post("a", "0.3")] * 20)


def test_a_manifest_cannot_name_code(tmp_path):
    (tmp_path / "rule.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="the stored policy"):
        Monitor(replace(load_bundle("light"), policy=f"{tmp_path}/rule.py:rule"))


def test_a_built_in_object_is_checked_and_recorded_like_its_text():
    assert [str(parse_policy(Threshold(bar))) for bar in (1, np.float64(0.25))] == [
        "threshold:1.0",
        "threshold:0.25",
    ]
    with pytest.raises(InputError, match="policy"):
        parse_policy(Threshold(2))
