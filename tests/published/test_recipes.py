"""Every published recipe learns an easy task, and its bundle gives the same outputs once loaded."""

import json
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.model import History
from earlyrisk.published import transformer, transformer_training
from earlyrisk.training.recipe import load_recipe, shipped_recipes

RECIPES = {name: load_recipe(name) for name in shipped_recipes()}
OF_POSTS = [
    name
    for name, recipe in RECIPES.items()
    if recipe.system in ("classical", "hashed-posts", "recurrent", "transformer")
]
OF_HISTORIES = [
    name for name, recipe in RECIPES.items() if recipe.system in ("concatenated", "averaged", "counted")
]
ODD_POSTS = [
    "",
    " \n",
    "😶",
    "gloom",
    "[SEP] <s> \ud800 \0",
    "মন খারাপ depressionএ",
    "gloom today " * 400,
    "悲" * 3000 + " sad মন",
]


def files_for(name):
    values = RECIPES[name].values
    if name == "cross-dataset":
        return ["source=four.csv", "three.csv"]
    if "transfer" in values or len(values.get("signals", [])) > 1:
        return ["stress.csv", "depression.csv"]
    if values.get("signals") in (["depression"], ["stress"]):
        return [f"{values['signals'][0]}.csv"]
    return ["bengali.csv" if name.startswith("bengali") and "encoder" not in values else "three.csv"]


@pytest.mark.parametrize("name", sorted(set(OF_POSTS) - {"majority"}))
def test_a_recipe_of_posts_learns(name, trained):
    folder, summary = trained(name, *files_for(name))
    scores = [value for key, value in summary.items() if key.endswith("test_macro_f1")]
    assert len(scores) == max(1, len(RECIPES[name].values.get("signals", [])))
    assert min(scores) > 0.85
    assert not [path for path in folder.rglob("*") if path.suffix in (".pt", ".pkl", ".bin", ".training")]


def test_the_majority_baseline_gives_one_label(trained):
    folder, _ = trained("majority", "three.csv")
    confusion = json.loads((folder / "metrics.json").read_text())["test"][0]["severity"]["confusion"]
    assert np.count_nonzero(np.sum(confusion, axis=0)) == 1


@pytest.mark.parametrize("name", OF_HISTORIES)
def test_a_recipe_of_histories_learns(name, trained):
    assert trained(name, "people.jsonl")[1]["f1"] > 0.85


DESIGNS = [
    "doc2vec",
    "ngrams-embeddings",
    "bengali-tfidf-svm-rbf",
    "bengali-bilstm",
    "bengali-cnn-bigru-attention",
    "bengali-xlmr-bigru",
    "double-encoders",
    "attention-fusion",
]


@pytest.mark.parametrize("name", [*DESIGNS, *OF_HISTORIES])
def test_a_reading_does_not_depend_on_the_batch(name, trained):
    model = load_bundle(
        trained(name, *(["people.jsonl"] if name in OF_HISTORIES else files_for(name)))[0]
    ).model
    together = model.read(ODD_POSTS)
    assert [reading.judged for reading in together[:3]] == [False] * 3
    assert [reading.weight for reading in together[:3]] == [0, 0, 0]
    for text, reading in zip(ODD_POSTS, together, strict=True):
        assert 0 <= reading.weight <= 1
        assert model.read([text])[0].weight == pytest.approx(reading.weight, abs=1e-4)
    assert model.read([]) == model.fold([]) == []


FINE_TUNED = ["bert", "finetuned", "attention-fusion", "double-encoders", "bengali-xlmr-bigru"]


@pytest.mark.parametrize("name", FINE_TUNED)
def test_a_fine_tuned_bundle_computes_the_network_that_was_trained(name, trained, monkeypatch):
    folder, _ = trained(name, *files_for(name))
    reduced = load_bundle(folder, "cpu").model
    monkeypatch.setenv("EARLYRISK_EXACT", "1")
    exact = load_bundle(folder, "cpu").model
    config = msgspec.convert(exact.config.classifier, transformer.Config)
    texts = [*ODD_POSTS, "the happy calm day", "sad and stress"]
    for signal, expected in transformer_training.restore(folder, config, "cpu").predict(texts).items():
        assert exact.classifier.predict(texts)[signal] == pytest.approx(expected, abs=1e-4)
        assert reduced.classifier.predict(texts)[signal] == pytest.approx(expected, abs=0.05)


def test_fine_tuned_bundles_score_without_torch(trained):
    script = """
import sys
from earlyrisk.models.bundle import load_bundle
print(*[load_bundle(folder, "cpu").model.read(["gloom"])[0].judged for folder in sys.argv[1:]])
assert not {"torch", "transformers"} & set(sys.modules)
"""
    folders = [trained(name, *files_for(name))[0] for name in FINE_TUNED]
    folders.append(trained("self-harm-finetuned", "people.jsonl")[0])
    judged = subprocess.check_output([sys.executable, "-c", script, *folders], text=True)
    assert judged.split() == ["True"] * len(folders)


@pytest.mark.parametrize("name", OF_HISTORIES)
def test_a_history_scores_the_same_however_it_is_cut(name, trained):
    model = load_bundle(trained(name, "people.jsonl")[0]).model
    posts = [
        [],
        ["the day"],
        ["happy work " * 7, ""],
        ["gloom today. " * 30],
        [],
        ["feel sad"],
        ["happy " * 45],
    ]
    rounds = [model.read(texts) for texts in posts]
    ((_, whole),) = model.fold([History(b"", rounds)])
    memory, stepwise = b"", []
    for readings in rounds:
        _, (memory, scores) = model.fold([History(b"", rounds[::-1]), History(memory, [readings])])
        stepwise += scores
    assert stepwise == pytest.approx(whole, abs=1e-4)
    assert whole[0] == 0
    assert len(set(whole)) > 3


@pytest.mark.parametrize("name", ["self-harm-bert", "self-harm-averaged", "self-harm-tfidf"])
def test_memory_does_not_grow_with_the_history(name, trained):
    model = load_bundle(trained(name, "people.jsonl")[0]).model
    readings = model.read(["the gloom and work today"])
    (short, _), (long, _) = model.fold([History(b"", [readings] * count) for count in (4, 400)])
    assert len(long) == len(short)


@pytest.mark.parametrize(
    ("changes", "judged"), [({}, [True, True, False, False]), ({"any_script": True}, [True] * 4)]
)
def test_a_post_in_a_script_that_training_lacked_is_not_judged(trained, changes, judged):
    model = load_bundle(trained("bengali-bow-bayes", "bengali.csv", **changes)[0]).model
    readings = model.read(["হতাশা", "খুব tension", "only English", "悲しい"])
    assert [reading.judged for reading in readings] == judged
    assert [reading.weight > 0 for reading in readings] == judged


def test_the_end_of_a_long_post_is_read(trained):
    model = load_bundle(trained("finetuned", "three.csv")[0]).model
    start = "the happy day " * 21  # fills the encoder's window
    calm, dark = model.read([start + "happy " * 200, start + "gloom " * 200])
    assert (calm.signals.severity, dark.signals.severity) == (0, 2)
