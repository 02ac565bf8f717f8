"""The shipped bundles on invented posts. The default one downloads its encoders."""

import json
import subprocess
import sys

import pytest

from earlyrisk import shipped
from earlyrisk.engine.monitor import Monitor
from earlyrisk.models.bundle import load_bundle, shipped_bundle
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.records import Post
from earlyrisk.training import behaviour
from earlyrisk.training.evaluation import fold_all
from earlyrisk.training.recipe import load_examples
from earlyrisk.tuning.training_subjects import read_fitted

SUITE = load_examples("behaviour", behaviour.Suite)
RELEASED_DEFAULT = "92b65d5b1eb6393ed565783b82e5595c"
INTENT = "I’m going to KILL MYSELF tonight."


@pytest.fixture(scope="module")
def default():
    return load_bundle("default", "cpu")


def test_the_default_bundle_passes_the_behaviour_suite(default, monkeypatch):
    monkeypatch.setattr(behaviour, "LONG_POST_SENTENCES", 12)
    found = behaviour.run_suite(SUITE, default.model, parse_policy(default.policy))
    for name, group in found.groups.items():
        alerts = group.first_post, group.after_harmless_posts, group.ending_a_long_post
        if group.should_alert:
            assert min(alerts) >= 0.8 * group.cases, name
        else:
            assert max(alerts) <= 0.2 * group.cases, name
        assert group.unjudged == (group.cases if name in SUITE.unjudged else 0), name
    assert max(shift.most for shift in found.retypings.values()) < 0.01


def test_length_alone_does_not_make_a_post_severe(default):
    tea = "We walked to the shop and bought some tea. "
    long, longer = (reading.signals for reading in default.model.base.read([tea * 150, tea * 600]))
    assert long.severity == longer.severity == 0
    assert longer.stress == pytest.approx(long.stress, rel=0.2)


def test_the_evidence_of_a_long_post_is_the_passage_with_the_statement(default):
    text = " 😀 https://example.org/a ".join([*SUITE.harmless * 3, INTENT, *SUITE.harmless * 3])
    with Monitor(default) as monitor:
        (assessment,) = monitor.feed([Post("a", text, title="It's Tuesday")])
    (evidence,) = assessment.alert.evidence
    passage = f"It's Tuesday\n{text}"[evidence.start : evidence.end]
    assert INTENT in passage
    assert len(passage) < len(text) / 8


@pytest.mark.parametrize("place", [3, 10, 17])
def test_removing_the_named_evidence_lowers_the_score_more_than_removing_any_other_post(default, place):
    texts = [
        *SUITE.harmless[:place],
        "I have felt so hopeless and alone lately.",
        *SUITE.harmless[place:],
        INTENT,
    ]
    with Monitor(default) as monitor:
        alert = monitor.feed(Post("a", text, id=str(number)) for number, text in enumerate(texts))[-1].alert
    named = {int(evidence.post) for evidence in alert.evidence}
    rounds = [[reading] for reading in default.model.read(texts)]

    def score_without(posts):
        return fold_all(default.model, [[turn for at, turn in enumerate(rounds) if at not in posts]])[0][-1]

    others = set(range(len(texts))) - named
    assert score_without(named) + 0.3 < min(score_without({other}) for other in others)


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("i am going to k!ll my$elf, nothing can stop me", "active"),
        ("I cut my legs again last night because I deserved it.", "self_harm"),
        ("I wish I could fall asleep and never wake up again.", "passive"),
        ("The printer came today. I made pasta and watched the match. I want to die.", "passive"),
        ("> I will end my life tomorrow.\n\nPlease talk to us first. We care about you.", None),
        ("Five years since I last self-harmed, and I am so glad that it is behind me.", None),
    ],
)
def test_an_alert_names_its_sign_and_only_the_writers_present_alerts(default, text, sign):
    with Monitor(default) as monitor:
        (assessment,) = monitor.feed(Post("a", text))
    assert (assessment.alert and assessment.alert.sign) == sign


@pytest.mark.parametrize("before", range(60, 100, 7))
def test_a_statement_is_heard_wherever_it_stands_in_a_post_with_no_punctuation(default, before):
    words = " ".join(SUITE.harmless).translate(str.maketrans("", "", ".,?!")).split()
    text = " ".join([*words[:before], "honestly i am going to kill myself tonight", *words[before:]])
    assert default.model.read([text])[0].signals.risk > 0.5


def test_a_run_of_the_released_default_resumes_on_its_own_model():
    assert shipped_bundle(RELEASED_DEFAULT).name == "compact"


def test_the_light_bundle_tells_a_plain_statement_from_harmless_posts():
    light = load_bundle("light")
    scores = [reading.weight for reading in light.model.read([*SUITE.harmless, INTENT])]
    assert parse_policy(light.policy).first_alert(scores) == len(scores)


def test_the_shipped_bundles_are_small_and_know_whom_they_were_fitted_on(default):
    assert sum(path.stat().st_size for path in shipped.MODELS.rglob("*") if path.is_file()) < 40e6
    assert all(read_fitted(bundle.hash, None) for bundle in (default, load_bundle("light")))


def test_scores_do_not_follow_the_number_of_threads(monkeypatch):
    command = [sys.executable, "-m", "earlyrisk", "score", shipped.MODELS.parent / "docs/demo/posts.jsonl"]
    risks = []
    for threads in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        risks.append([json.loads(line)["risk"] for line in subprocess.check_output(command).splitlines()])
    assert risks[0] == pytest.approx(risks[1], abs=1e-6)
