"""`train` as people type it, and its bundles in the other commands."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from openpyxl import Workbook

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.models.bundle import load_bundle, read_manifest
from earlyrisk.published import classical_training
from earlyrisk.published.estimators import load_estimator, save_estimator


def test_train_writes_a_card_and_a_bundle_that_scores(cli, data):
    summary = cli("train", "tfidf", "--data", data / "three.csv", "--out", "model", "--json").json
    assert summary == {"bundle": "model", "severity_test_f1": 1.0, "severity_test_macro_f1": 1.0}
    card = Path("model/README.md").read_text()
    for part in (
        "not depression, moderate, severe",
        "TF-IDF baseline",
        "(1.000 to 1.000)",
        "Called severe",
        "Departures",
    ):
        assert part in card
    assert "gloom" not in card
    severities = [line["severity"] for line in cli("score", data / "three.csv", "--model", "model").lines]
    assert severities == [0, 1, 2] * 50


def test_columns_are_named_as_in_the_other_commands(cli, data):
    Path("own.tsv").write_text(
        (data / "stress.csv").read_text().replace(",", "\t").replace("text\tlabel", "Q1\tQ2")
    )
    command = "train", "tfidf", "--data", "stress=own.tsv", "--out", "model", "--json"
    assert "--columns text=NAME" in cli(*command).err
    assert cli(*command, "--columns", "text=Q1,label=Q2").json["stress_test_f1"] == 1


def test_several_paths_follow_one_data_option(cli, data, tiny_encoder):
    paths = data / "stress.csv", data / "depression.csv"
    options = "--encoder", tiny_encoder, "--set", "schedule.epochs=1", "--set", "schedule.batch_size=64"
    assert cli("train", "double-encoders", "--data", *paths, "--out", "model", *options).code == 0
    (signals,) = {reading.signals for reading in load_bundle("model").model.read(["gloom"])}
    assert signals.risk == signals.depression != signals.stress


@pytest.mark.parametrize(
    "recipe",
    [
        ("self-harm-bert", "people.jsonl"),
        ("self-harm-finetuned", "people.jsonl"),
        ("self-harm-tfidf", "people.jsonl"),
        ("double-encoders", "stress.csv", "depression.csv"),
        ("doc2vec", "three.csv"),
    ],
    ids=lambda recipe: recipe[0],
)
def test_run_accepts_the_bundle(cli, data, trained, recipe):
    result = cli("run", data / "people.jsonl", "--model", trained(*recipe)[0], "--keep-text", "--json").json
    assert result["metrics"]["f1"] > 0.85


def test_a_killed_search_repeats_no_fit_and_keeps_the_old_bundle(cli, data, monkeypatch):
    assert cli("train", "majority", "--data", data / "three.csv", "--out", "model").code == 0
    fit, tried = classical_training.fit, []

    def dying(settings, trial):
        tried.append(settings.estimator["kind"])
        if tried == ["majority", "knn"]:
            raise ServiceError("killed")
        return fit(settings, trial)

    monkeypatch.setattr(classical_training, "fit", dying)
    grid = 'grid={"estimator.kind"=["majority", "knn", "logistic"]}'
    command = "train", "tfidf", "--data", data / "three.csv", "--out", "model", "--set", grid
    assert cli(*command).code == 1
    assert read_manifest(Path("model")).name == "majority"
    assert cli(*command).code == 0
    assert tried == ["majority", "knn", "knn", "logistic", "knn"]  # the last is the refit
    assert json.loads(Path("model/metrics.json").read_text())["chosen"] == {"estimator.kind": "knn"}
    assert not Path("model/.training").exists()


def test_the_same_command_gives_the_same_bundle(cli, data):
    for out in ("first", "second"):
        quick = "--set", "schedule.epochs=1", "--set", "fasttext.width=8", "--set", "repeats=2"
        assert cli("train", "bengali-bigru", "--data", data / "bengali.csv", "--out", out, *quick).code == 0
    assert load_bundle("first").hash == load_bundle("second").hash
    assert "Over 2 seeds" in Path("first/README.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing --data three.csv", "neither a file nor a shipped recipe"),
        ("tfidf --data absent.csv", "no such file"),
        ("tfidf --data three.csv --set epochs=3", "unknown field `epochs`"),
        ("tfidf --data three.csv --set estimator.C=-1", "'C' parameter"),
        ("tfidf --data three.csv --columns text=body", "body"),
        ("tfidf --data three.csv --columns text=label,label=text", "name another"),
        ("tfidf --data three.csv --set alert_from=3", "alert_from must be below 3"),
        ("tfidf --data three.csv --encoder x", "uses no encoder"),
        ("tfidf --data stress=three.csv", "use the role severity"),
        ("tfidf --data stress.csv depression.csv", "label different things"),
        ("tfidf --data three.csv --device gpu", "not a device"),
        ("tfidf --data three.csv --set data.of.severty.levels=[0,1]", "severty"),
        ("tfidf --data three.csv --gold people.gold.txt", "--gold labels people"),
        ("--data three.csv four.csv", "name the recipe first"),
        ("tfidf --data three.csv test=three.csv", "every text is also a test"),
        ("double-encoders --data stress.csv", "also needs --data depression=PATH"),
        ("bengali-bigru --data three.csv --set words.script=bengali", "no word"),
        ("self-harm-finetuned --data people.jsonl --set repeats=3", "takes no repeats"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(cli, data, arguments, message):
    shutil.copytree(data, ".", dirs_exist_ok=True)
    result = cli("train", *arguments.split(), "--out", "model")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "gloom" not in result.err
    assert not Path("model").exists()


def test_a_folder_of_other_files_is_not_overwritten(cli, data):
    Path("notes").mkdir()
    Path("notes/README.md").write_text("mine")
    assert "not a bundle" in cli("train", "tfidf", "--data", data / "three.csv", "--out", "notes").err
    assert Path("notes/README.md").read_text() == "mine"


def test_an_estimator_file_cannot_bring_code(tmp_path):
    save_estimator(tmp_path, shutil.rmtree)
    with pytest.raises(InputError, match="not loaded"):
        load_estimator(tmp_path)


def test_a_sheet_is_chosen_by_name(cli, data):
    book = Workbook()
    for title, name in (("June", "stress.csv"), ("July", "three.csv")):
        sheet = book.create_sheet(title)
        for row in csv.reader((data / name).read_text().splitlines()):
            sheet.append(row)
    book.save("book.xlsx")
    command = "train", "tfidf", "--data", "book.xlsx", "--out", "model", "--json"
    assert "--columns sheet=NAME" in cli(*command).err
    assert cli(*command, "--columns", "sheet=July").json["severity_test_f1"] == 1


def test_a_roles_own_levels_apply_to_a_bare_path(cli, data):
    levels = 'data.of.severity.levels=["not depression",["moderate","severe"]]'
    assert cli("train", "tfidf", "--data", data / "three.csv", "--out", "model", "--set", levels).code == 0
    assert load_bundle("model").model.config.levels == {"severity": ["not depression", "moderate + severe"]}


@pytest.mark.parametrize("recipe", ["self-harm-tfidf", "light"])
def test_histories_and_background_take_their_own_columns(cli, data, recipe):
    Path("own.jsonl").write_text((data / "people.jsonl").read_text().replace('"text"', '"said"'))
    Path("daily.csv").write_text("Q1\nthe day\nwork today\n")
    options = ["--gold", data / "people.gold.txt", "--set", "data.of.risk.columns.text=said"]
    options += ["--set", 'data.of.background.columns={text="Q1",subject="-"}', "--set", "folds=2"]
    more = ["background=daily.csv", "--set", "draws=1"] if recipe == "light" else []
    assert cli("train", recipe, "--data", "own.jsonl", *more, "--out", "model", *options).code == 0


def test_another_programs_manifest_is_not_overwritten(cli, data):
    Path("site").mkdir()
    Path("site/manifest.json").write_text('{"name": "mine"}')
    assert "not a bundle" in cli("train", "tfidf", "--data", data / "three.csv", "--out", "site").err
    assert [path.read_text() for path in Path("site").iterdir()] == ['{"name": "mine"}']


def test_a_replaced_bundle_leaves_none_of_its_files(cli, data, trained):
    shutil.copytree(trained("self-harm-tfidf", "people.jsonl")[0], "model")
    Path("model/notes.txt").write_text("mine")
    for out in ("model", "fresh"):
        assert cli("train", "tfidf", "--data", data / "three.csv", "--out", out).code == 0
    replaced, fresh = ({path.name for path in Path(out).iterdir()} for out in ("model", "fresh"))
    assert replaced == fresh | {"notes.txt"}


def test_the_encoder_is_not_replaced_by_the_bundle_that_needs_it(cli, data):
    Path("model/encoder").mkdir(parents=True)
    options = "--out", "model", "--encoder", "model/encoder"
    assert "holds the input" in cli("train", "ngrams-embeddings", "--data", data / "three.csv", *options).err


@pytest.mark.parametrize("recipe", [("tfidf", "three.csv"), ("self-harm-tfidf", "people.jsonl")])
def test_a_post_that_is_not_judged_has_no_signals(cli, trained, recipe):
    Path("posts.csv").write_text("text\n123\n")
    (line,) = cli("score", "posts.csv", "--model", trained(*recipe)[0]).lines
    assert line == dict.fromkeys(["risk", "depression", "stress", "severity", "signs"]) | {"judged": False}


def test_tune_takes_a_bundle_that_lists_no_subjects(cli, data, trained):
    model, other = (trained(name, "three.csv")[0] for name in ("tfidf", "majority"))
    assert cli("run", data / "people.jsonl", "--model", model).code == 0
    assert cli("tune", "--model", model, "--json").json["fitted_on"] is None
    assert "not the bundle that scored" in cli("tune", "--model", other).err
    assert "neither a folder" in cli("tune", "--model", "absent").err
