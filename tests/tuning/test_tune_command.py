import pytest

from earlyrisk.models.bundle import seal_bundle
from earlyrisk.tuning.training_subjects import fingerprint, write_fitted
from tests.fixtures.scripted import play

CONTROLS = {f"control{number}": [0.01, number / 100, 0.02] for number in range(1, 41)}
POSITIVES = {f"positive{number}": [0.1, 0.49] for number in range(10)}
GOLD = dict.fromkeys(CONTROLS, 0) | dict.fromkeys(POSITIVES, 1)


@pytest.fixture
def tune(cli, tmp_path):
    play(tmp_path / "ledger.db", "labelled", CONTROLS | POSITIVES, GOLD)
    play(tmp_path / "ledger.db", "bare", CONTROLS)
    return lambda *options, run="labelled": cli("tune", "--db", "ledger.db", "--run", run, *options)


def test_the_tuned_policy_separates_what_the_runs_own_missed(cli, ledger_url):
    play(ledger_url, "first", CONTROLS | POSITIVES, GOLD)
    found = cli("tune", "--db", ledger_url, "--json").json
    assert 0.4 < float(found["policy"].removeprefix("threshold:")) < 0.49
    assert [found[key]["f1"] for key in ("before", "tuned", "held_out")] == [0, 1, 1]


def test_a_budget_says_for_what_histories_it_holds(tune):
    found = tune("--false-alarm-rate", 0.1, "--json").json
    assert (found["policy"], found["tuned"]["fp"]) == ("threshold:0.3705", 3)
    shown = tune("--false-alarm-rate", 0.1).out
    assert "At most 10% of new controls" in shown
    assert "3 to 3 rounds" in shown
    assert "--policy threshold:0.3705" in shown


def test_labels_can_come_from_a_file_or_be_presumed(tune, tmp_path):
    assert tune("--false-alarm-rate", 0.1, "--all-controls", "--json", run="bare").json["controls"] == 40
    (tmp_path / "gold.txt").write_text("control1 0\ncontrol40 1\n")
    found = tune("--gold", "gold.txt", "--json", run="bare").json
    assert (found["subjects"], found["held_out"]) == (2, None)


def test_subjects_that_the_bundle_was_fitted_on_are_left_out(tune, tmp_path):
    seal_bundle(tmp_path, "hashed", "mine", "threshold:0.5", {})
    same_id_other_posts = fingerprint("control3", ["something else"])
    write_fitted(
        tmp_path, "0", [fingerprint(f"control{n}", ["0.01 "]) for n in (1, 2)] + [same_id_other_posts]
    )
    found = tune("--model", tmp_path, "--json").json
    assert (found["fitted_on"], found["controls"]) == (2, 38)
    assert tune("--json").json["fitted_on"] is None
    write_fitted(tmp_path, "another", [])
    assert "not the bundle that scored this run" in tune("--model", tmp_path).err
    assert "not the bundle that scored this run" in tune("--model", "light").err


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        ("labelled", ["--false-alarm-rate", 0.01], "needs 99"),
        ("labelled", ["--false-alarm-rate", 5], "between 0 and 1"),
        ("labelled", ["--false-alarm-rate", "nan"], "between 0 and 1"),
        ("labelled", ["--false-alarm-rate", 0.1, "--measure", "f1"], "either"),
        ("labelled", ["--false-alarm-rate", 0.1, "--policy", "delay", "--policy", "falling"], "one --policy"),
        ("labelled", ["--confidence", 0.9], "needs --false-alarm-rate"),
        ("bare", [], "add --gold FILE"),
        ("bare", ["--all-controls"], "both labels"),
    ],
)
def test_what_cannot_be_tuned_is_refused(tune, run, options, message):
    result = tune(*options, run=run)
    assert result.code == 2
    assert message in result.err
