from pathlib import Path

import pytest

from earlyrisk.errors import InputError
from earlyrisk.training.recipe import load_recipe
from earlyrisk.training.sources import assign, parse_sources


def test_a_recipe_builds_on_the_one_that_it_extends(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "bert"\ndepartures = ["Mine."]\n[grid]\nwindow = [8]\n')
    recipe = load_recipe(
        tmp_path / "mine.toml", ["schedule.epochs=2", "keep_epoch=best score", "seed=5"], "folder"
    )
    assert (recipe.name, recipe.seed, recipe.departures) == (
        "mine",
        5,
        [*load_recipe("bert").departures, "Mine."],
    )
    assert recipe.values["grid"] == {"window": [8]}
    assert recipe.values["schedule"] == load_recipe("bert").values["schedule"] | {"epochs": 2}
    assert (recipe.values["encoder"], recipe.values["keep_epoch"]) == ("folder", "best score")


def test_another_encoder_does_not_inherit_the_revision():
    encoder = load_recipe("self-harm-bert", ["encoder.revision=abc"], "other").values["encoder"]
    assert (encoder["name"], encoder["window"], "revision" in encoder) == ("other", 512, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system = ", "not a TOML recipe"),
        ('about = "x"', "system"),
        ('system = "magic"', "is not one of"),
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "tfidf"\npolicy = "soon"', "policy"),
    ],
)
def test_a_faulty_recipe_is_refused(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "mine.toml")


def test_the_list_names_the_recipes(cli):
    assert "attention-fusion" in cli("train", "--list").out


@pytest.fixture
def roles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dreaddit").mkdir()
    for name in (
        "dreaddit/train.csv",
        "dreaddit/test.csv",
        "a.csv",
        "b.csv",
        "dev.tsv",
        "test.tsv",
        "x=y.csv",
    ):
        Path(name).touch()

    def of(arguments, *required):
        files = assign(parse_sources(arguments.split()), required, ())
        return {role: [" ".join(map(str, paths)) for paths in splits] for role, splits in files.items()}

    return of


def test_files_take_the_role_and_split_that_is_plain(roles):
    assert roles("a.csv dreaddit", "depression", "stress") == {
        "depression": ["a.csv", "", ""],
        "stress": ["dreaddit/train.csv", "", "dreaddit/test.csv"],
    }
    assert roles("dev.tsv test.tsv", "risk") == {"risk": ["dev.tsv", "", "test.tsv"]}
    assert roles("a.csv dev.tsv risk.test=b.csv", "risk") == {"risk": ["a.csv", "dev.tsv", "b.csv"]}
    assert roles("train=test.tsv x=y.csv", "risk") == {"risk": ["test.tsv x=y.csv", "", ""]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv b.csv", "write it as ROLE=PATH"),
        ("mood=a.csv", 'no role "mood"'),
        ("stress.exam=a.csv", "not train, validation or test"),
        ("stress.test=a.csv depression=b.csv", "no file to train on"),
    ],
)
def test_an_unclear_role_is_refused(roles, arguments, message):
    with pytest.raises(InputError, match=message):
        roles(arguments, "depression", "stress")


@pytest.mark.parametrize(
    ("changes", "grid"),
    [
        (["grid.C=[4,64]", "grid.positive_weight=[1,4]"], {"C": [4, 64], "positive_weight": [1, 4]}),
        (["grid={C=[1]}", 'grid."a.b"=[2]', "grid.c.d=[3]"], {"C": [1], "a.b": [2], "c.d": [3]}),
        (["grid.C=[4]", "estimator.positive_weight=2"], {"C": [4]}),
        (["grid.a.b=[1]", "a={b=2}", "estimator={C=1,positive_weight=1}"], {}),
    ],
)
def test_every_change_to_a_grid_takes_effect(changes, grid):
    assert load_recipe("self-harm-bert", changes).values["grid"] == grid


def test_a_change_that_the_automatic_search_would_ignore_is_refused():
    with pytest.raises(InputError, match="trials=0"):
        load_recipe("self-harm-automl", ["grid.C=[1]"])
