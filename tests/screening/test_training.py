"""The design, trained on an invented collection in which those at risk write "gloom"."""

import json
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.encoder import Encoder, EncoderSpec, load_encoder
from earlyrisk.models.screening.model import encoder_deltas
from earlyrisk.monitor.model import History
from earlyrisk.training.embedding_cache import embed_cached
from earlyrisk.training.job import train
from earlyrisk.training.recipe import load_recipe
from earlyrisk.training.screening import low_rank, network
from earlyrisk.training.screening.low_rank import AdaptedEncoder

CALM = ["the", "and", "today", "happy", "work", "day", "calm"]
QUICK = ["folds=2", "schedule.batch_size=16", "schedule.learning_rate=0.01", "ngram_bits=8", "data.test=0.25"]


def words(random, *marked):
    return " ".join(random.sample(CALM, 3) + list(marked))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("data"), Random(0)
    posts = [
        {"subject": f"s{number}", "text": words(random, f"{number}", *["gloom"] * 3 * (number % 2))}
        for number in range(40)
        for _ in range(4)
    ]
    (folder / "people.jsonl").write_text("\n".join(map(json.dumps, posts)))
    (folder / "people.gold.txt").write_text("".join(f"s{number} {number % 2}\n" for number in range(40)))
    for signal, marks in (("stress", ["feel", "stress"]), ("severity", ["feel", "sad", "stress"])):
        labels = [number % len(marks) for number in range(90)]
        rows = [f"{words(random, str(row), *[marks[label]] * 2)},{label}" for row, label in enumerate(labels)]
        (folder / f"{signal}.csv").write_text("\n".join(["text,label", *rows]))
    return [
        f"risk={folder}/people.jsonl",
        *(f"{name}={folder}/{name}.csv" for name in ("stress", "severity")),
    ]


@pytest.fixture(scope="module")
def trained(data, tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("bundle")
    return out, train(load_recipe("screening", QUICK, str(tiny_encoder)), data, out)


@pytest.fixture(scope="module")
def model(trained):
    return load_bundle(trained[0]).model


def test_it_learns_the_people_and_each_signal(trained, model):
    out, summary = trained
    assert summary["measured_on"] == "test people"
    assert min(summary[key] for key in ("f1", "stress_f1", "severity_f1")) > 0.9
    assert "Calibration error" in (out / "README.md").read_text()
    (reading,) = model.read(["the day and work sad sad"])
    assert (reading.signals.severity, reading.signals.depression) == (1, None)


def test_tune_leaves_out_the_people_and_the_background_that_were_fitted_on(cli, data, tmp_path):
    people = data[0].removeprefix("risk=")
    (tmp_path / "other.jsonl").write_text('{"subject": "x", "title": "the day", "text": "calm work"}\n')
    train(load_recipe("light", ["folds=2", "draws=1"]), [data[0], "background=other.jsonl"], tmp_path / "own")
    for path in (people, "other.jsonl"):
        assert cli("run", path, "--model", "own", "--run", "both").code == 0
    found = cli("tune", "--model", "own", "--json").json
    assert (found["fitted_on"], found["subjects"]) == (33, 8)


def test_the_bundle_holds_no_word_of_its_posts(trained):
    assert not [path.name for path in trained[0].iterdir() if b"gloom" in path.read_bytes()]


def test_a_second_try_encodes_and_fits_nothing(trained, data, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(Encoder, "embed", None)
    monkeypatch.setattr(network, "fit", None)
    train(load_recipe("screening", QUICK, str(tiny_encoder)), data, tmp_path)
    assert load_bundle(tmp_path).hash == load_bundle(trained[0]).hash


def test_the_cache_returns_what_the_encoder_does(tiny_encoder):
    encoder = load_encoder(EncoderSpec(str(tiny_encoder)))
    embed_cached(encoder, ["calm day"])
    texts = ["", "sad work " * 90, "calm day", ""]
    for cached, direct in zip(embed_cached(encoder, texts), encoder.embed(texts), strict=True):
        np.testing.assert_array_equal(cached, direct)


def test_a_fine_tuned_encoder_is_shipped_as_small_factors(data, tiny_encoder, tmp_path):
    recipe = load_recipe("screening", [*QUICK, "network.rank=2", "encoder.exact=true"], str(tiny_encoder))
    assert train(recipe, data[:1], tmp_path)["f1"] > 0.9
    factors = [
        array for name, array in load_file(tmp_path / "weights.safetensors").items() if "encoder/" in name
    ]
    assert factors
    assert all(min(array.shape) == 2 and array.any() for array in factors)


def test_the_encoder_that_is_loaded_computes_what_was_trained(tiny_encoder, monkeypatch):
    monkeypatch.setattr(low_rank, "_precision", lambda _: torch.float32)
    spec, texts = EncoderSpec(str(tiny_encoder), exact=True), ["gloom", "the calm day and work"]
    stock = load_encoder(spec, "cpu")
    adapted = AdaptedEncoder(spec, 2, 0, [segment.ids for segment in stock.segmenter.split(texts)], "cpu")
    torch.manual_seed(0)
    factors = {name: factor.data.normal_(0, 0.2).numpy() for name, factor in adapted.factors().items()}
    trained = adapted(np.arange(2)).detach().numpy()
    merged = load_encoder(spec, "cpu", encoder_deltas(factors))
    np.testing.assert_allclose(merged.embed(texts).vectors, trained, atol=1e-4)
    assert np.abs(stock.embed(texts).vectors - trained).max() > 0.01


def test_the_hashed_system_learns_the_same_people(data, tmp_path):
    assert train(load_recipe("light", ["folds=2", "draws=2"]), data[:1], tmp_path)["f1"] > 0.9


def test_the_span_is_the_passage_that_weighs_most(model):
    post = (
        "It's the DAY 😀 https://a.example/b " + "calm happy work. " * 60 + "gloom " * 30 + "the day. " * 60
    )
    (reading,) = model.read([post])
    passage = post[slice(*reading.span)]
    assert passage.count("gloom") >= 15
    assert len(passage) < len(post) / 3


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(["", "gloom", "calm day", "sad work " * 50]), max_size=2)),
    st.integers(0, 6),
)
def test_scores_do_not_depend_on_how_a_history_is_cut(model, rounds, cut):
    together = iter(model.read([text for texts in rounds for text in texts]))
    ((_, whole),) = model.fold([History(b"", [[next(together) for _ in texts] for texts in rounds])])
    apart = [[model.read([text])[0] for text in texts] for texts in rounds]
    ((memory, first),) = model.fold([History(b"", apart[:cut])])
    ((memory, rest),) = model.fold([History(memory, apart[cut:])])
    assert first + rest == pytest.approx(whole, abs=1e-5)
    assert len(memory) <= 128


def test_posts_that_are_not_judged_move_no_score(model):
    empty, calm = model.read(["", "calm day"])
    ((_, scores),) = model.fold([History(b"", [[empty], [calm], [empty], []])])
    assert not empty.judged
    assert scores == pytest.approx([0, *[calm.signals.risk] * 3])
