"""Invented tasks that one word decides, and the changes that shrink a recipe to learn them in a second."""

import csv
import json
import random

import pytest

from earlyrisk.training.job import train
from earlyrisk.training.recipe import load_recipe

FILLER = ["the", "and", "today", "feel", "work", "day"]
BENGALI_FILLER = ["আজকে", "সকালে", "বাসায়", "অফিসে", "লাগছে", "দিনটা"]
MARKS = {
    "depression.csv": {"0": "happy", "1": "gloom"},
    "stress.csv": {"no": "calm", "yes": "stress"},
    "three.csv": {"not depression": "happy", "moderate": "sad", "severe": "gloom"},
    "four.csv": {"minimum": "happy", "mild": "sad", "moderate": "stress", "severe": "gloom"},
    "bengali.csv": {"1": "আনন্দ", "2": "ক্লান্তি", "3": "অনিদ্রা", "4": "হতাশা"},
}


def invent(rng, mark, filler=FILLER):
    words = [*rng.choices(filler, k=rng.randint(4, 7)), mark, mark]
    return " ".join(rng.sample(words, len(words)))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), random.Random(0)
    for name, marks in MARKS.items():
        filler = BENGALI_FILLER if name == "bengali.csv" else FILLER
        rows = [(invent(rng, mark, filler), label) for _ in range(50) for label, mark in marks.items()]
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
    gold = {f"person{number}": number % 2 for number in range(40)}
    posts = [
        {"subject": subject, "text": invent(rng, "gloom" if label else "happy")}
        for subject, label in gold.items()
        for _ in range(7)
    ]
    (folder / "people.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    (folder / "people.gold.txt").write_text(
        "".join(f"{subject} {label}\n" for subject, label in gold.items())
    )
    return folder


def shrink(recipe):
    """Change sizes and rates only: the design stays the recipe's."""
    values = recipe.values
    changes = {
        "repeats": 1,
        "grid": {
            key: tried[-2:] if key == "C" else tried[:1] for key, tried in values.get("grid", {}).items()
        },
        "trials": 4,
        "segment_words": 20,
        "doc2vec.width": 8,
        "doc2vec.epochs": 150,
        "fasttext.width": 32,
        "fasttext.epochs": 1,
        "penalty": 1e-5,
        "transfer.learning_rate": 5e-3,
    }
    changes = {key: value for key, value in changes.items() if key.split(".")[0] in values}
    if "schedule" in values:
        changes |= {"schedule.epochs": 8, "schedule.batch_size": 16, "schedule.learning_rate": 5e-3}
        changes |= {"network.hidden": 16, "network.dense": 32}
        if "schedule.epochs" in values.get("grid", {}):
            changes["grid"] = {}
    if "fasttext" in values:
        changes |= {
            "network.filters": 64,
            "network.dense": 64,
            "network.dropout": 0.0,
            "schedule.batch_size": 12,
        }
        changes |= {"schedule.epochs": 15, "schedule.patience": 15}
    if isinstance(values.get("encoder"), dict):
        changes["encoder.pooling"] = "mean"  # a random encoder's [CLS] state hardly depends on the text
    if values.get("estimator", {}).get("kind") == "forest":
        changes["estimator.n_estimators"] = 10
    return recipe.changed(changes)


@pytest.fixture(scope="session")
def trained(data, tiny_encoder, tmp_path_factory):
    """Train a shipped recipe at tiny size, once, and return its folder and headline figures."""
    done = {}

    def run(name, *files, **changes):
        key = (name, files, repr(changes))
        if key not in done:
            encoder = str(tiny_encoder) if "encoder" in load_recipe(name).values else None
            recipe = shrink(load_recipe(name, encoder=encoder)).changed(changes)
            arguments = [
                f"{role}{sign}{data / file}" for role, sign, file in (file.rpartition("=") for file in files)
            ]
            out = tmp_path_factory.mktemp(name)
            done[key] = out, train(recipe, arguments, out)
        return done[key]

    return run
