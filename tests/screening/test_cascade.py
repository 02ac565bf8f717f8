"""The default design, trained on invented data in which "gloom" states intent and "sad" tells of a past."""

import json
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.checks import check_model
from earlyrisk.models.encoder import Encoder
from earlyrisk.monitor.model import History
from earlyrisk.monitor.policies import Threshold
from earlyrisk.training.cascade.labelled_passages import mined_passages, post_key
from earlyrisk.training.job import train
from earlyrisk.training.long_histories import LongData, evaluate_long
from earlyrisk.training.people import Person
from earlyrisk.training.recipe import load_recipe
from earlyrisk.training.screening import network
from earlyrisk.training.splits import Examples

CALM = ["the", "and", "today", "happy", "work", "day", "calm"]
QUICK = ["folds=2", "schedule.batch_size=16", "ngram_bits=10", "data.test=0.25"]
MARKS = {"A": ["gloom"] * 2, "H": ["sad"] * 2, "N": []}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("data"), Random(0)

    def words(*marks):
        return " ".join(random.sample([*random.choices(CALM, k=5), *marks], 5 + len(marks)))

    def histories(name, people, posts, marks):
        rows = [
            {"subject": f"{name}{number}", "text": words(*marks(number))}
            for number in range(people)
            for _ in range(posts)
        ]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def table(name, rows):
        (folder / f"{name}.csv").write_text("\n".join(["text,label", *rows]))

    histories("people", 40, 4, lambda number: MARKS["NA"[number % 2]])
    (folder / "people.gold.txt").write_text("".join(f"people{n} {n % 2}\n" for n in range(40)))
    histories("long_dev", 25, 12, lambda _: [])
    histories("long_test", 10, 12, lambda number: MARKS["A"] * (number == 0))
    table("passages", [f"{words(*marks)},{label}" for label, marks in MARKS.items() for _ in range(80)])
    table("crisis", [f"{words(*MARKS['NA'[row % 2]])},{row % 2}" for row in range(20)])
    table("stress", [f"{words(*['stress'] * 2 * (row % 2))},{row % 2}" for row in range(90)])
    roles = {"risk": ["people.jsonl"], "long": ["long_dev.jsonl", "long_test.jsonl"]}
    roles |= {role: [f"{role}.csv"] for role in ("stress", "passages", "crisis")}
    return [f"{role}={folder / name}" for role, names in roles.items() for name in names]


@pytest.fixture(scope="module")
def recipe(data, tiny_encoder, tmp_path_factory):
    base = tmp_path_factory.mktemp("base")
    train(
        load_recipe("screening", [*QUICK, "schedule.learning_rate=0.01"], str(tiny_encoder)), data[:4], base
    )
    changes = [f"base={base}", 'invented=""', 'mined=""', 'behaviour=""', "network.frozen=0", "first_bar=0"]
    changes += ["schedule.epochs=4", "stages=[{learning_rate=0.01},{learning_rate=0.003}]"]
    return load_recipe(
        "default", [*QUICK, *changes, "gates.words=-1", "gates.signals=0.3"], str(tiny_encoder)
    )


@pytest.fixture(scope="module")
def trained(recipe, data, tmp_path_factory):
    out = tmp_path_factory.mktemp("bundle")
    return out, train(recipe, data, out)


@pytest.fixture(scope="module")
def model(trained):
    return load_bundle(trained[0]).model


def test_it_learns_and_its_card_has_both_long_history_figures(trained):
    out, summary = trained
    assert min(summary["f1"], summary["stress_f1"]) > 0.9
    assert (summary["long_controls_alerted"], summary["crises_caught"]) == (0.1, 1)
    assert "| threshold:0.5 (its own) | 1 (10.0%) | 100.0% |" in (out / "README.md").read_text()
    assert not [path.name for path in out.iterdir() if b"gloom" in path.read_bytes()]
    check_model(out)


def test_each_post_gets_its_signs_and_every_signal(model):
    now, past, calm = model.read(["the gloom day and gloom work", "the sad day and sad work", "the calm day"])
    assert [each.signals.signs.gravest for each in (now, past, calm)] == ["active", "past", None]
    assert calm.signals.risk < past.signals.risk + 1e-9 < 0.5 < now.signals.risk
    assert 0 < calm.signals.stress < 0.5


def test_a_quiet_post_reaches_no_encoder(model, monkeypatch):
    monkeypatch.setattr(Encoder, "embed", None)
    (reading,) = model.read(["> gloom gloom\nthe calm happy day and work today"])
    assert reading.judged
    assert reading.weight < 0.1


def test_a_second_start_trains_nothing_again(trained, recipe, data, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "fit", None)
    train(recipe, data, tmp_path)
    assert load_bundle(tmp_path).hash == load_bundle(trained[0]).hash


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["", "gloom gloom", "stress stress", "calm day. " * 70 + "gloom " * 30])))
def test_a_reading_does_not_depend_on_its_neighbours(model, texts):
    for together, text in zip(model.read(texts), texts, strict=True):
        (alone,) = model.read([text])
        assert (together.span, together.weight) == (alone.span, pytest.approx(alone.weight, abs=1e-5))


def test_a_rule_that_waits_judges_a_first_post_by_its_statement_alone(model):
    (reading,) = model.read(["the calm day"])
    ((_, scores),) = model.fold([History(b"", [[reading], [reading]])])
    assert scores[0] == pytest.approx(reading.signals.risk)


def test_a_base_of_another_kind_is_refused(data, tmp_path):
    with pytest.raises(InputError, match="base = light: name a bundle"):
        train(load_recipe("default", ["base=light"]), data, tmp_path)


def test_a_policy_that_the_bars_are_not_fitted_to_is_refused(data, tmp_path):
    with pytest.raises(InputError, match=r"policy = threshold:0.7: .* Set first_bar"):
        train(load_recipe("default", ["policy=threshold:0.7"]), data, tmp_path)


def test_labels_find_their_passages_by_a_hash_of_the_post(tmp_path, caplog):
    rows = [f"2,A,{post_key('Calm. Much gloom.')},6,17", "2,N,000000000000,0,4"]
    (tmp_path / "labels.csv").write_text("\n".join(["stage,label,post,start,end", *rows]))
    (found,) = mined_passages(str(tmp_path / "labels.csv"), ["Other.", "Calm. Much gloom."])
    assert found[:3] == ("much gloom", "A", 2)
    assert "1 labels are for posts" in caplog.text


def test_a_crisis_counts_only_after_a_control_who_had_no_alert(light_bundle):
    controls = [Person("quiet", 0, [["calm"]] * 5), Person("loud", 0, [["gloom"], ["calm"]])]
    crises = Examples(["gloom", "gloom", "unsaid", "calm"], np.array([1, 1, 1, 0]))
    found = evaluate_long(load_bundle(light_bundle).model, Threshold(), LongData(controls, crises, True))
    assert (found.own.alerted, found.own.caught, found.first_f1) == (1, 0.5, 0.8)
