import csv
import errno
import json
import os
import shutil
from pathlib import Path

import pytest
from lxml import html

from earlyrisk.metrics.decisions import evaluate
from earlyrisk.metrics.intervals import intervals, paired_test
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.web import report
from earlyrisk.web.results_table import as_csv, as_latex
from tests.fixtures.scripted import play
from tests.web.trial import GOLD, HISTORIES, ODD_ID, play_trial, play_variety


def snapshot(result):
    page = html.parse(result.json["report"], html.HTMLParser(huge_tree=True))
    return json.loads(page.getroot().get_element_by_id("settings").text)["snapshot"]


def test_the_table_of_results_as_csv_and_latex(cli, ledger_url):
    play_trial(ledger_url)
    play_trial(ledger_url, "very_strict", policy="threshold:1")
    play(ledger_url, "elsewhere", {"a": [0.9]}, {"a": 1})
    play(ledger_url, "unlabelled", {"a": [0.9]})
    for name in ("results.CSV", "results.tex"):
        assert cli("report", "--db", ledger_url, "-o", name).code == 0

    rows = list(csv.DictReader(Path("results.CSV").read_text().splitlines()))
    trivial = ["alert everyone", "never alert"]
    assert [row["system"] for row in rows] == ["trial", "very_strict", *trivial, "elsewhere", *trivial]
    alerts = {subject: parse_policy("threshold").first_alert(scores) for subject, scores in HISTORIES.items()}
    assert float(rows[0]["erde_5"]) == pytest.approx(evaluate(alerts, GOLD)["erde_5"])
    assert (float(rows[0]["f1_low"]), float(rows[0]["f1_high"])) == intervals(alerts, GOLD)["f1"]
    assert rows[1]["speed"] == ""

    assert [row["group"] for row in rows] == ["1"] * 4 + ["2"] * 3
    assert (rows[1]["model"], rows[1]["policy"], rows[1]["against"]) == ("scripted", "threshold:1.0", "trial")
    test = paired_test({}, alerts, GOLD)["f1"]
    assert [
        float(rows[1][f"f1_{part}"]) for part in ("difference", "difference_low", "difference_high", "p")
    ] == [*test]
    assert (rows[0]["p_at_10_after_1000"], rows[4]["p_at_10_after_1"]) == (
        "0.8",
        "0.1",
    )  # two false alarms lead

    tex = Path("results.tex").read_text()
    assert r"very\_strict & 0 & 0 & 31 & 0.000 & 0.000 & 0.000 \\" in tex
    assert r"very\_strict & 0.775 & 0.775 & 0.775 & -- & -- & 0.000 \\" in tex
    assert f"[{float(rows[0]['f1_low']):.3f}, {float(rows[0]['f1_high']):.3f}]" in tex
    assert all(
        part in tex for part in (f"${test.difference:+.3f}$", r"p \le 0.001", "NDCG@100", "threshold:1.0")
    )
    assert (tex.count("40 labelled subjects, 31 positive"), tex.count("labelled subject")) == (1, 2)


def test_a_table_marks_an_unfinished_run_and_keeps_other_subjects_apart(cli):
    play_variety("earlyrisk.db")
    result = cli("report", "-o", "results.csv")
    assert "strangers: the labels match none of the subjects" in result.err
    rows = {row["system"]: row for row in csv.DictReader(Path("results.csv").read_text().splitlines())}
    marks = {
        name: (rows[name]["group"], rows[name]["unfinished"]) for name in ("trial", "strict", "cut-short")
    }
    assert marks == {"trial": ("1", "0"), "strict": ("1", "0"), "cut-short": ("2", "1")}
    assert not rows.keys() & {"strangers", "controls", "no-posts"}
    cli("report", "-o", "results.tex")
    tex = Path("results.tex").read_text()
    assert tex.count("cut-short") == tex.count("cut-short (unfinished)") == 4


def test_names_stay_text_in_a_spreadsheet_and_in_latex():
    system = {
        "run": "[a]",
        "model": "=cmd",
        "policy": r"my_rules.py:\input{x}%",
        "labelled": 1,
        "positives": 1,
    }
    group = [system | {"metrics": evaluate({"a": 1}, {"a": 1}), "intervals": {}, "baselines": {}}]
    assert next(csv.DictReader(as_csv([group]).splitlines()))["model"] == "'=cmd"
    assert r"{[}a] & =cmd & my\_rules.py:\textbackslash{}input\{x\}\% \\" in as_latex([group])


def test_a_full_disk_leaves_the_last_report_whole(cli, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    play_trial("earlyrisk.db")
    Path("report.html").write_text("the last one")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli("report").err
    assert Path("report.html").read_text() == "the last one"


def test_the_file_is_private_and_holds_only_what_was_asked_for(cli):
    play_trial("earlyrisk.db")
    play("earlyrisk.db", "other", {"stranger": [0.9]})
    assert (
        cli("review", "hit00", "--run", "trial", "--verdict", "unsure", "--note", "a gloomy note").code == 0
    )
    Path("report.html").touch()
    Path("report.html").chmod(0o644)
    assert "gloomy note" in str(snapshot(cli("report", "--json")))
    assert Path("report.html").stat().st_mode & 0o077 == 0

    without = str(snapshot(cli("report", "--run", "trial", "--no-text", "-o", "new/trial.html", "--json")))
    assert "hit00" in without
    assert "gloomy" not in without
    assert "stranger" not in without


def test_a_run_made_from_stored_scores_has_pages_of_its_own(cli):
    play_trial("earlyrisk.db")
    assert cli("decide", "--run", "trial", "--policy", "threshold:0.8", "--into", "strict").code == 0
    found = snapshot(cli("report", "--json"))
    assert [run["role"] for run in found["status"]["runs"]] == ["live", "decided"]
    strict = found["runs"][1]
    assert (strict["overview"]["threshold"], strict["queue"]["waiting"]) == (0.8, 0)
    assert sum(bool(story["reasons"]) for story in strict["stories"]) == strict["overview"]["alerts"] == 10


def test_a_released_ledger_gives_each_waiting_person_a_reason(cli):
    shutil.copy(Path(__file__).parents[1] / "ledger/released/0.1.0/ledger.db", "earlyrisk.db")
    (run,) = snapshot(cli("report", "--json"))["runs"]
    reasons = {story["subject"]: story["reasons"] for story in run["stories"]}
    assert run["queue"]["rows"]
    assert all(reasons[row["subject"]][0]["evidence"] for row in run["queue"]["rows"])


def test_a_large_run_keeps_every_alert_and_the_first_timelines(cli, monkeypatch):
    play_trial("earlyrisk.db")
    monkeypatch.setattr(report, "MAX_ROUNDS", 9)
    (run,) = snapshot(cli("report", "--json"))["runs"]
    assert len(run["lists"]["alerts"] + run["lists"]["fn"]) == 34
    assert {story["subject"] for story in run["stories"]} == {ODD_ID, "false0", "false1", "hit00", "unknown"}
    assert run["left_out"] == len(HISTORIES) - 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--run", "absent"], "has: trial"),
        (["-o", "earlyrisk.db"], "ledger itself"),
        (["-o", "folder.html"], "folder.html"),
        (["-o", "another.db"], "must end in"),
        (["-o", "report.pdf"], "must end in"),
        (["-o", "results.csv"], "without labels"),
    ],
)
def test_bad_options_are_named(cli, options, message):
    play("earlyrisk.db", "trial", {})
    Path("folder.html").mkdir()
    result = cli("report", *options)
    assert result.code == 2
    assert message in result.err
