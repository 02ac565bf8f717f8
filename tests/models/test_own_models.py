import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from earlyrisk import InputError, Monitor, Post, Round, Signals
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.checks import check_model
from earlyrisk.monitor.model import Reading
from tests.collections.layouts import json_lines, write

FUNCTION = "def risk(texts):\n    return [0.9 if 'gloom' in text else 0.1 for text in texts]\n"
PIPELINE = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

forest = RandomForestClassifier(3, random_state=0)
model = make_pipeline(FunctionTransformer(lambda texts: texts), TfidfVectorizer(), forest)
model.fit(["tea time", open("word.txt").read()] * 4, [0, 1] * 4)

def risk(texts):
    return model.predict_proba(texts)
"""


@pytest.fixture
def posts(tmp_path):
    said = [("ann", "tea"), ("bob", "tea"), ("ann", "all gloom"), ("bob", " ")]
    return write(tmp_path / "posts.jsonl", json_lines({"subject": who, "text": text} for who, text in said))


def weights(model, *texts):
    return [reading.weight for reading in load_bundle(model).model.read(texts)]


class Mean:
    """The mean length of a subject's posts, in numpy's numbers."""

    holds_text = False
    policy = "threshold:0.4"

    def read(self, texts):
        risks = [np.float32(min(len(text) / 10, 1)) for text in texts]
        return [Reading(Signals(risk), (0, 0), risk) for risk in risks]

    def fold(self, histories):
        return [self.one(history) for history in histories]

    def one(self, history):
        sums, scores = np.frombuffer(history.memory or bytes(16)).copy(), []
        for readings in history.rounds:
            sums += sum(reading.weight for reading in readings), len(readings)
            scores.append(sums[0] / max(sums[1], 1))
        return sums.tobytes(), scores


def test_a_function_runs_scores_and_resumes_only_unchanged(cli, posts):
    Path("mine.py").write_text(FUNCTION)
    running = ("run", posts, "--model", "mine.py:risk", "--run", "r", "--json")
    first = cli(*running).json
    assert (first["model"], first["alerts"], first["unjudged"]) == ("mine.py:risk", 1, 1)
    assert cli(*running).json == first
    assert [line["risk"] for line in cli("score", posts, "--model", "mine.py:risk").lines] == [
        0.1,
        0.1,
        0.9,
        None,
    ]
    Path("mine.py").write_text(FUNCTION.replace("0.9", "0.8"))
    assert "began with another" in cli(*running).err


def test_a_bundle_is_recorded_under_its_folders_name(light_bundle):
    assert (load_bundle(light_bundle).name, load_bundle("light").name) == (light_bundle.name, "light")


def test_the_bengali_bundle_grades_bengali_and_leaves_english_alone():
    texts = ["আজ পরীক্ষা নিয়ে একটু চিন্তা হচ্ছে", "আমি আর বাঁচতে চাই না, আত্মহত্যা করতে চাই", "I feel low"]
    mild, grave, english = load_bundle("bengali").model.read(texts)
    assert (mild.signals.severity < 2, grave.signals.severity, english.judged) == (True, 3, False)


def test_the_hash_follows_the_weights_and_not_the_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ("fitted.py:model", "fitted.py:risk")
    Path("word.txt").write_text("gloom")
    Path("fitted.py").write_text(PIPELINE)
    program = (
        f"from earlyrisk.models.bundle import load_bundle; print(*(load_bundle(n).hash for n in {names}))"
    )
    theirs = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert weights(names[0], "gloom") == weights(names[1], "gloom") == [1]
    assert [load_bundle(name).hash for name in names] == theirs
    Path("word.txt").write_text("dread")
    Path("copy").mkdir()
    Path("copy/fitted.py").write_text(PIPELINE)
    assert not {load_bundle(f"copy/{name}").hash for name in names} & set(theirs)


@pytest.mark.parametrize("estimator", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize(
    "labels", [(0, 1), (False, True), ("control", "at risk"), ("non-suicide", "suicide")]
)
def test_a_pipeline_gives_the_class_at_risk_whatever_its_place(estimator, labels):
    pipeline = make_pipeline(TfidfVectorizer(), estimator()).fit(["tea time", "all gloom"], labels)
    calm, dark = weights(pipeline, "tea", "gloom")
    assert calm < 0.5 < dark


def test_a_whole_model_keeps_its_memory_and_policy_between_monitors(tmp_path):
    with Monitor(Mean(), db=tmp_path / "db", run="r") as monitor:
        assert not monitor.feed(Post("a", "x"))[0].alert
    with Monitor(Mean, db=tmp_path / "db", run="r") as monitor:
        (second,) = monitor.feed(Post("a", "x" * 8))
    assert (second.score, second.alert.k) == (pytest.approx(0.45), 2)


def test_a_function_that_names_contexts_gets_them():
    def risk(texts, contexts):
        return [len(thread) / 10 for thread in contexts]

    thread = Round("a", "1", (Post("a", ""), Post("a", "me too")), (Post("b", "x"), Post("c", "y")))
    assert [each.score for each in Monitor(risk).feed([thread, Post("d", "alone")])] == [0.2, 0]


def test_an_installed_package_adds_a_model(tmp_path, monkeypatch):
    write(tmp_path / "plug.py", FUNCTION)
    write(tmp_path / "plug-1.dist-info/METADATA", "Name: plug\nVersion: 1\n")
    write(tmp_path / "plug-1.dist-info/entry_points.txt", "[earlyrisk.models]\nplugged = plug:risk\n")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    assert (load_bundle("plugged").name, weights("plugged", "gloom")) == ("plugged", [0.9])


@pytest.mark.parametrize(
    "answer", [[0.25], (0.25,), np.float32([0.25]), [[0.25]], np.array([[0.75, 0.25]]), (x for x in [0.25])]
)
def test_a_function_may_answer_in_any_usual_shape(answer):
    assert weights(lambda texts: answer, "tea") == [0.25]


def test_a_certain_post_is_not_lost_to_rounding_nor_rows_to_an_unjudged_one():
    assert weights(lambda texts: np.float32([1 + 1e-7, -1e-8]), "gloom", "tea") == [1, 0]
    assert weights(lambda texts: [None, np.array([0.25, 0.75])], "?", "gloom") == [0, 0.75]


@pytest.mark.parametrize(
    "members",
    [
        {"read": lambda self, texts, size=8, *, contexts: threads_read(contexts)},
        {"read": lambda self, texts, threads: threads_read(threads), "wants_context": True},
        {"__call__": lambda self, texts, threads: [len(own) / 10 for own in threads], "wants_context": True},
    ],
)
def test_contexts_reach_their_parameter_wherever_it_stands(members):
    thread = Round("a", "1", (Post("a", "me too"),), (Post("b", "x"), Post("c", "y")))
    assert Monitor(type("Own", (), members)).feed(thread)[0].score == 0.2


def threads_read(threads):
    return [Reading(Signals(), (0, 0), len(thread) / 10) for thread in threads]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: 0.5, "for 2 it gave one float"),
        (lambda texts: [0.5], r"gave shape \(1,\)"),
        (lambda texts: [0.1, 7], "gave 7 where"),
        (lambda texts: [0.1, np.nan], "gave nan where"),
        (lambda texts: [0.1, 1.00001], r"gave 1\.00001 where"),
        (lambda texts: np.eye(3)[:2], "3 numbers for a text"),
        (type("Bare", (), {"read": lambda _, texts: [Reading(0.5, (0, 0), 0.5)] * 2}), "must give Signals"),
        (lambda texts: texts, "gave a str where"),
        (make_pipeline(TfidfVectorizer(), LinearSVC()), "not a fitted classifier"),
        (make_pipeline(TfidfVectorizer(), LinearSVC()).fit(["aa", "bb"], ["cat", "dog"]), "which of the 2"),
        (type("Silent", (), {"read": Mean.read, "fold": Mean.fold}), "must set holds_text"),
        (7, "is a int"),
    ],
)
def test_what_is_no_model_is_explained(model, message):
    with pytest.raises(InputError, match=message):
        weights(model, "tea", "gloom")


def variant(**members):
    return type("Variant", (Mean,), members)


def hoarding(self, history):
    return history.memory + bytes(len(history.rounds)), [0.5] * len(history.rounds)


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (lambda texts: [1 / len(texts)] * len(texts), "alone or in a batch"),
        (variant(one=lambda _, h: (b"", [1 / len(h.rounds)] * len(h.rounds))), "however calls are cut"),
        (
            variant(fold=lambda _, hs: [(b"", [1 / len(hs)] * len(h.rounds)) for h in hs]),
            "others in the batch",
        ),
        (variant(one=lambda _, h: (b"zanzibar", [0] * len(h.rounds))), "holds_text must be true"),
        (variant(one=lambda _, h: (b"", [0])), "a score a round"),
        (variant(one=hoarding), "must be bounded"),
    ],
)
def test_check_model_names_the_broken_rule(model, rule):
    with pytest.raises(InputError, match=rule):
        check_model(model)


@pytest.mark.parametrize("model", [Mean, "light", "default", "bengali"])
def test_sound_models_keep_the_contract(model):
    assert check_model(model) is None


def test_check_model_bears_failures_but_not_a_pair_that_is_no_distribution():
    calls = []

    def flaky(texts):
        calls.append(texts)
        if len(calls) % 2:
            raise TimeoutError
        return [0.5] * len(texts)

    check_model(flaky)
    with pytest.raises(InputError, match=r"times in a row .* \(ZeroDivisionError"):
        check_model(lambda texts: 1 / 0)
    with pytest.raises(InputError, match="do not add up to 1"):
        check_model(lambda texts: [(0.9, 0.3)] * len(texts))


def test_a_whole_model_never_judges_a_blank_post():
    class Eager:
        def read(self, texts):
            return [Reading(Signals(0.9), (0, 0), 0.9) for _ in texts]

    made = Monitor(Eager(), "consecutive").feed([Post("a", "die"), Post("a", " ")])
    assert [(each.judged, each.alert) for each in made] == [(True, None), (False, None)]
