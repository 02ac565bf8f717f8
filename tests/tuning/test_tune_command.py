from datetime import UTC, datetime, timedelta

import pytest

from earlyrisk import Post
from earlyrisk.models.bundle import seal_bundle
from earlyrisk.tuning.training_subjects import fingerprint, write_fitted, write_out_of_fold
from tests.fixtures.scripted import play, scripted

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


def test_every_candidate_is_shown(tune):
    options = ("--measure", "f1", "--policy", "consecutive:n=3", "--policy", "threshold")
    found = tune(*options, "--json").json
    assert [each["tuned"]["f1"] for each in found["candidates"]] == [0, 1]
    assert found["policy"] == found["candidates"][1]["policy"]
    assert found["candidates"][0]["policy"] in tune(*options).out


def test_a_bundles_out_of_fold_scores_need_no_run(cli, tmp_path):
    seal_bundle(tmp_path, "hashed", "mine", "threshold:0.5", {})
    assert "holds no out-of-fold scores" in cli("tune", "--out-of-fold", "--model", tmp_path).err
    write_out_of_fold(tmp_path, GOLD.values(), [*CONTROLS.values(), *POSITIVES.values()])
    found = cli("tune", "--out-of-fold", "--model", tmp_path, "--json").json
    assert [found["subjects"], found["before"]["f1"], found["held_out"]["f1"]] == [50, 0, 1]


@pytest.mark.parametrize(("false", "low", "high"), [(0.6, 0.6, 0.61), (0.95, 0.499, 0.501)])
def test_verdicts_can_raise_the_threshold_and_never_lower_it(cli, false, low, high):
    play("earlyrisk.db", "live", {"a": [0.8], "b": [0.9], "false": [false], "unsure": [0.7], "quiet": [0.45]})
    for subject, verdict in {
        "a": "confirmed",
        "b": "confirmed",
        "false": "false-alarm",
        "unsure": "unsure",
    }.items():
        assert cli("review", subject, "--run", "live", "--verdict", verdict).code == 0
    found = cli("tune", "--verdicts", "--json").json
    assert (found["subjects"], low < float(found["policy"].partition(":")[2]) < high) == (3, True)
    assert "false alarms, not misses" in cli("tune", "--verdicts").out


def test_a_person_once_confirmed_is_kept_unless_a_measure_is_asked_for(cli):
    first = {"back": [0.7], "sure": [0.99], "unread": [0.6], "corrected": [0.6]} | {s: [0.8] for s in "abcde"}
    play("earlyrisk.db", "live", first)
    assert cli("review", "corrected", "--verdict", "confirmed").code == 0
    for subject in first:
        cli("review", subject, "--verdict", "confirmed" if subject in ("back", "sure") else "false-alarm")
    play("earlyrisk.db", "live", {"back": [0.7, "0.75 active"], "unread": [0.6, "0.65 active"]})
    assert cli("review", "back", "--verdict", "false-alarm").code == 0
    found = cli("tune", "--verdicts", "--json").json
    assert [found["subjects"], found["tuned"]["tp"], found["policy"]] == [8, 2, "threshold:0.6005"]
    assert "lost 1 of the 2 confirmed" in cli("tune", "--verdicts", "--measure", "f1").out


def test_a_workload_needs_no_labels_and_ignores_a_stray_date(cli):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    posts = [Post(f"s{n}", str(n / 100), time=start + timedelta(days=n % 9)) for n in range(100)]
    with scripted(db="earlyrisk.db", run="live") as monitor:
        monitor.feed([*posts, Post("stray", "0", time=datetime(1990, 1, 1, tzinfo=UTC))])
    found = cli("tune", "--alerts-per-day", 2, "--json").json
    assert (found["days"], found["before"]["alerts"], found["policy"]) == (10, 50, "threshold:0.7905")
    assert found["tuned"] == {"alerts": 20, "alerts_per_day": 2, "busiest_day": 3}
    assert "--policy threshold:0.7905" in cli("tune", "--alerts-per-day", 2).out
    for roomy in (6, 20):
        shown = cli("tune", "--alerts-per-day", roomy).out
        assert ("already within" in shown, shown.split()[-1]) == (True, "threshold:0.5")
    assert (
        cli("tune", "--alerts-per-day", 6, "--policy", "threshold:0.1", "--json").json["tuned"]["alerts"]
        == 60
    )
    assert "no threshold alerts anyone" in cli("tune", "--alerts-per-day", 0.01).err


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        ("labelled", ["--false-alarm-rate", 0.01], "needs 99"),
        ("labelled", ["--false-alarm-rate", 5], "between 0 and 1"),
        ("labelled", ["--false-alarm-rate", "nan"], "between 0 and 1"),
        ("labelled", ["--false-alarm-rate", 0.1, "--measure", "f1"], "either"),
        ("labelled", ["--false-alarm-rate", 0.1, "--policy", "delay", "--policy", "falling"], "one --policy"),
        ("labelled", ["--confidence", 0.9], "needs --false-alarm-rate"),
        ("labelled", ["--policy", "mine.py:rule"], "with decide"),
        ("labelled", ["--verdicts"], "both a confirmed alert and a false alarm"),
        ("labelled", ["--verdicts", "--policy", "delay"], "nobody reviewed"),
        ("labelled", ["--verdicts", "--false-alarm-rate", 0.1], "add --all-controls"),
        ("labelled", ["--alerts-per-day", 5], "a day or more"),
        ("labelled", ["--alerts-per-day", "nan"], "above 0"),
        ("labelled", ["--out-of-fold"], "not from a run"),
        ("bare", [], "add --gold FILE"),
        ("bare", ["--all-controls"], "both labels"),
    ],
)
def test_what_cannot_be_tuned_is_refused(tune, run, options, message):
    result = tune(*options, run=run)
    assert result.code == 2
    assert message in result.err
