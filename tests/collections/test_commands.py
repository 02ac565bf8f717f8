import csv
import io
import subprocess
import sys

import pytest

from earlyrisk.collections import read
from earlyrisk.engine.monitor import Monitor
from earlyrisk.ledger.runs import store_labels
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.records import Post
from tests.collections.layouts import POSTS, chunks, json_lines, workbook, write

GOLD = {"early": 1, "late": 1, "calm": 0, "silent": 1}


def test_inspect(cli, tmp_path):
    chunks(tmp_path / "release")
    gold = write(tmp_path / "mine.txt", "007 1\n7 0\nabsent 1\n")
    facts = cli("inspect", "release", "--gold", gold, "--json").json
    assert facts.pop("skipped_reasons")[0]["first"].endswith("writings-per-subject-all-train.txt")
    assert facts == {
        "format": "eRisk XML",
        "subjects": 4,
        "posts": 7,
        "rounds": 7,
        "first_time": "2019-05-06T07:08:09Z",
        "last_time": "2021-01-01T00:00:00Z",
        "gold": str(gold),
        "labelled": 3,
        "positives": 2,
        "unlabelled": 1,
        "labelled_but_absent": 1,
        "skipped": 1,
    }
    assert "writings-per-subject" in cli("inspect", "release").out


def test_convert(cli, tmp_path):
    chunks(tmp_path / "release")
    assert cli("convert", "release").lines == [
        {"subject": subject, "time": f"{time.replace(' ', 'T')}Z", "title": title, "text": text}
        for subject, time, title, text in POSTS
    ]


def test_convert_keeps_threads_on_request(cli, tmp_path):
    rows = [{"round": 1, "text": "x"}, {"round": 1, "text": "y"}, {"round": 2}, {"round": 3, "text": ""}]
    path = write(tmp_path / "a.jsonl", json_lines({"subject": "a", **row} for row in rows))
    assert "--rounds" in cli("convert", path).err
    again = read(write(tmp_path / "b.jsonl", cli("convert", path, "--rounds").out))
    assert [len(round.posts) for round in again.rounds()] == [2, 0, 1]
    assert again.digest == read(path).digest


def test_reading_loads_no_heavy_library(tmp_path):
    workbook(tmp_path)
    script = "import sys, earlyrisk; earlyrisk.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "python_calamine" in loaded
    assert not {"numpy", "pandas", "torch", "sqlalchemy"} & set(loaded)


@pytest.fixture
def db(light_bundle, ledger_url):
    """Histories of 25 posts, with alerts at 3 and at 24."""
    turning = {"early": 3, "late": 24, "calm": None}
    with Monitor(light_bundle, db=ledger_url, run="demo") as monitor:
        monitor.feed(
            Post(s, "gloom" if k == at else "tea") for s, at in turning.items() for k in range(1, 26)
        )
        store_labels(monitor.ledger, "demo", GOLD)
    return ledger_url


def test_export_and_evaluate(cli, tmp_path, db):
    assert [(a["subject"], a["k"]) for a in cli("export", "alerts", "--db", db).lines] == [
        ("early", 3),
        ("late", 24),
    ]
    scores = cli("export", "scores", "--db", db, "--run", "demo").lines
    assert [(row["subject"], row["k"]) for row in scores] == [
        (subject, k) for subject in ("calm", "early", "late") for k in range(1, 26)
    ]
    cli("export", "scores", "--db", db, "-o", "scores.csv")
    with (tmp_path / "scores.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [row["score"] for row in scores]

    cli("export", "decisions", "--db", db, "-o", "all.txt")
    assert (tmp_path / "all.txt").read_text() == "calm 0 25\nearly 1 3\nlate 1 24\nsilent 0 0\n"
    cli("export", "chunks", "--db", db, "-o", "chunks")
    codes = [(tmp_path / "chunks" / f"demo_{n}.txt").read_text().split()[1::2] for n in range(1, 11)]
    assert ["".join(own) for own in zip(*codes, strict=True)] == [
        "0000000002",
        "0111111111",
        "0000000001",
        "0000000002",
    ]

    gold = write(tmp_path / "gold.txt", "".join(f"{subject} {label}\n" for subject, label in GOLD.items()))
    result = cli("evaluate", "all.txt", "chunks", "--gold", gold, "--json").json
    assert evaluate({"early": 3, "late": 24}, GOLD).items() <= result.items()
    assert evaluate({"early": 4, "late": 25}, GOLD).items() <= result["other"].items()
    assert result["comparison"]["latency_tp"]["difference"] == -1
    assert result["intervals"]["f1"][0] < result["f1"] < result["intervals"]["f1"][1]
    assert "alert everyone" in cli("evaluate", "all.txt", "chunks", "--gold", gold).out


def test_exported_csv_holds_no_formula(cli, light_bundle):
    subjects = ["=1+1", "-2", "@a", " +b", "a;=c", 'a;"=c', "a-b", "007"]
    with Monitor(light_bundle, db="earlyrisk.db") as monitor:
        monitor.feed(Post(subject, "gloom") for subject in subjects)
    out = cli("export", "alerts", "--format", "csv").out
    written = {row["subject"] for row in csv.DictReader(io.StringIO(out))}
    assert written == {"'=1+1", "'-2", "'@a", "' +b", "a;'=c", "a;'\"=c", "a-b", "007"}
    assert "white space" in cli("export", "decisions").err
    assert "not written as .csv" in cli("export", "decisions", "-o", "a.csv").err
    assert "not written as .xlsx" in cli("export", "alerts", "-o", "a.XLSX").err
    assert "the ledger itself" in cli("export", "alerts", "-o", "earlyrisk.db").err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 0\n", "line 1: an alert's delay is 0"),
        ("a 1 3.6\n", 'line 1: the delay is "3.6", not a whole number'),
        ("a 2 3\n", "line 1: the decision is 2"),
        ("a 1 3\na 0 9\n", 'line 2: "a" has another decision'),
        ("a 1\n", "line 1: a line is <subject> <decision> <delay>"),
        ("z 1 1\n", "no subject in common"),
    ],
)
def test_evaluate_refuses_a_wrong_file(cli, tmp_path, content, message):
    result = cli("evaluate", write(tmp_path / "d.txt", content), "--gold", write(tmp_path / "g.txt", "a 1\n"))
    assert result.code == 2
    assert message in result.err


def test_evaluate_reports_subjects_that_only_one_file_has(cli, tmp_path):
    decisions = write(tmp_path / "d.txt", "#a 1 2\nb,c 0 -1\nstranger 1 1\n")
    gold = write(tmp_path / "g.txt", "#a 1\nb,c 0\nforgotten 1\n")
    result = cli("evaluate", decisions, "--gold", gold, "--json").json
    assert [result[key] for key in ("tp", "tn", "fn", "fp", "unlabelled", "undecided")] == [1, 1, 1, 0, 1, 1]


def test_the_first_chunk_code_is_final(cli, tmp_path):
    for chunk in range(1, 11):
        write(
            tmp_path / "sent" / f"org_{chunk}.txt",
            f"a\t\t{int(chunk == 3) or 2 * (chunk > 3)}\nb\t\t{2 - (chunk > 1)}\n",
        )
    gold = write(tmp_path / "release" / "truth.txt", "a 1\nb 0\n")
    assert "--counts" in cli("evaluate", "sent", "--gold", gold).err
    write(tmp_path / "release" / "scripts" / "writings-per-subject-all-test.txt", "a\t\t29\nb\t\t10\n")
    result = cli("evaluate", "sent", "--gold", gold, "--json").json
    assert (result["tp"], result["fp"], result["latency_tp"]) == (1, 0, 6)
    (tmp_path / "sent" / "org_7.txt").unlink()
    assert "lacks org_7.txt" in cli("evaluate", "sent", "--gold", gold).err
