import csv
import json
from pathlib import Path

import pytest
from lxml import html

from earlyrisk.metrics.decisions import evaluate
from earlyrisk.metrics.intervals import intervals
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.web import report
from tests.fixtures.scripted import play
from tests.web.trial import GOLD, HISTORIES, ODD_ID, play_trial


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

    strict = r"very\_strict & 0.000 & 0.000 & 0.000 & 0.775 & 0.775 & 0.775 & -- & -- & 0.000 \\"
    assert strict in Path("results.tex").read_text().splitlines()


def test_the_file_is_private_and_holds_only_what_was_asked_for(cli):
    play_trial("earlyrisk.db")
    play("earlyrisk.db", "other", {"stranger": [0.9]})
    Path("report.html").touch()
    Path("report.html").chmod(0o644)
    assert "gloomy" in str(snapshot(cli("report", "--json")))
    assert Path("report.html").stat().st_mode & 0o077 == 0

    without = str(snapshot(cli("report", "--run", "trial", "--no-text", "-o", "new/trial.html", "--json")))
    assert "hit00" in without
    assert "gloomy" not in without
    assert "stranger" not in without


def test_a_large_run_keeps_every_alert_and_the_first_timelines(cli, monkeypatch):
    play_trial("earlyrisk.db")
    monkeypatch.setattr(report, "MAX_ROUNDS", 9)
    (run,) = snapshot(cli("report", "--json"))["runs"]
    assert len(run["listed"]) == 34
    assert {story["subject"] for story in run["stories"]} == {ODD_ID, "hit28"}
    assert run["left_out"] == len(HISTORIES) - 2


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
