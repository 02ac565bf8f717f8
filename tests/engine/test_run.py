import json
import signal
import subprocess
import sys

import msgspec
import pytest

from earlyrisk import Monitor, Post, shipped
from tests.collections import layouts
from tests.fixtures.models import write_light_bundle
from tests.stream.rig import invent

KILLED_IN_THE_SECOND_COMMIT = """
import os, earlyrisk.ledger.commit as commit, earlyrisk.cli.app as app
calls = []
commit.record_offsets = lambda *_: calls.append(1) or len(calls) == 2 and os.kill(os.getpid(), 9)
app.main()
"""


def write(path, posts):
    path.write_bytes(
        b"".join(msgspec.json.encode({"subject": p.subject, "text": p.text}) + b"\n" for p in posts)
    )
    return path


def results(cli, db):
    rows = cli("export", "scores", "--db", db).lines + cli("export", "alerts", "--db", db).lines
    return [(row["subject"], row["k"], row["score"]) for row in rows]


def test_after_kill_the_same_command_finishes_with_the_same_results(cli, light_bundle, ledger_url, tmp_path):
    command = [
        "run",
        write(tmp_path / "posts.jsonl", invent(9000, 50)),
        "--model",
        light_bundle,
        "--json",
        "--db",
    ]
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_THE_SECOND_COMMIT, *command, ledger_url])
    assert killed.returncode == -signal.SIGKILL
    assert cli("status", "--db", ledger_url, "--json").json["posts"] == 4096
    assert cli(*command, ledger_url).json == cli(*command, "undisturbed.db").json
    assert results(cli, ledger_url) == results(cli, "undisturbed.db")


def test_unrelated_files_never_merge_and_a_named_run_takes_only_new_posts(cli, light_bundle, tmp_path):
    posts = list(invent(60, 5))
    short, long = write(tmp_path / "short.jsonl", posts[:40]), write(tmp_path / "long.jsonl", posts)
    first, second = (cli("run", path, "--model", light_bundle, "--json").json for path in (short, long))
    assert (first["posts"], second["posts"], first["run"] == second["run"]) == (40, 60, False)
    named = [
        cli("run", path, "--model", light_bundle, "--run", "mine", "--json").json for path in (short, long)
    ]
    assert [(each["posts"], each["alerts"]) for each in named] == [
        (40, first["alerts"]),
        (60, second["alerts"]),
    ]


def test_the_table_shows_alerts_baselines_and_ids_as_text(cli, light_bundle, tmp_path):
    lines = [{"subject": "[b]\x1b[2Ja", "text": "gloom"}, {"subject": "b", "text": ""}]
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (tmp_path / "gold.txt").write_text("b 0\nsilent 1\n")
    out = cli("run", "posts.jsonl", "--gold", "gold.txt", "--model", light_bundle).out
    for shown in (
        "[b]\\x1b[2Ja",
        "alert everyone",
        "never alert",
        "2 subjects, 2 posts, 1 alerts, 0 follow-ups",
        "no label",
    ):
        assert shown in out


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--policy", "threshold:2", "policy"),
        ("--policy", "eager", "choose from"),
        ("--model", "nowhere", "neither a folder"),
        ("--run", "a b", "cannot name a run"),
        ("--db", "mysql://host/name", "not supported"),
        ("--db", "host=db.invalid password=hunter2", "write it as postgresql://"),
        ("--db", "owner:hunter2@db.invalid/ledger", "write it as postgresql://"),
        ("--db", "postgresql:/db.invalid/ledger", "write it as postgresql://"),
        ("--db", "db.invalid:5432/ledger", "write it as postgresql://"),
        ("--db", "", "is empty"),
        ("--db", "posts.jsonl", "not a database"),
        ("--gold", "missing.txt", "missing.txt"),
    ],
)
def test_a_wrong_option_exits_2_with_its_cause(cli, light_bundle, tmp_path, option, value, cause):
    result = cli("run", write(tmp_path / "posts.jsonl", invent(3, 1)), "--model", light_bundle, option, value)
    assert (result.code, cause in result.err) == (2, True), result.err
    assert "hunter2" not in result.err + str(list(tmp_path.iterdir()))


@pytest.mark.parametrize("naming", [(), ("--run", "mine"), ("--run", "mine", "--model", "default")])
def test_a_run_goes_on_with_its_own_model_after_the_default_changes(cli, tmp_path, monkeypatch, naming):
    monkeypatch.setattr(shipped, "MODELS", models := tmp_path / "models")
    models.mkdir()
    write_light_bundle(models / "default", "default")
    posts = write(tmp_path / "posts.jsonl", [Post("a", "default"), Post("b", "gloom")])
    before = cli("run", posts, *naming, "--json").json
    (models / "default").rename(models / "earlier")
    write_light_bundle(models / "default")
    assert cli("run", posts, *naming, "--json").json == before
    assert Monitor(db="earlyrisk.db", run=before["run"]).feed(Post("c", "default"))[0].alert
    assert cli("run", posts, "--db", "new.db", "--json").json["model"] == "gloom"


def test_a_run_of_another_shipped_model_is_not_taken_for_the_defaults(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shipped, "MODELS", models := tmp_path / "models")
    models.mkdir()
    for name in ("default", "small"):
        write_light_bundle(models / name, name)
    posts = write(tmp_path / "posts.jsonl", [Post("a", "tea")])
    used = [cli("run", posts, *choice, "--json").json["model"] for choice in (("--model", "small"), ())]
    assert used == ["small", "default"]


def test_an_unfinished_run_is_marked_until_its_command_finishes(cli, light_bundle, tmp_path, monkeypatch):
    command = ("run", write(tmp_path / "posts.jsonl", invent(9, 3)), "--model", light_bundle, "--json")
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "feed", lambda *_: sys.exit(9))
        assert cli(*command).code == 9
    refused = cli("export", "decisions")
    assert (refused.code, refused.out, "unfinished" in refused.err) == (2, "", True)
    for allowed in (cli("export", "decisions", "--unfinished"), cli("export", "alerts")):
        assert (allowed.code, "unfinished" in allowed.err) == (0, True)
    assert cli(*command).json["unfinished"] == 0
    assert cli("export", "decisions").err == ""


@pytest.mark.parametrize(
    ("gold", "cause"), [("x 1\ny 0\n", "check the labels' ids"), ("a 0\n", "No gold label is positive")]
)
def test_labels_that_can_measure_nothing_give_no_table(cli, light_bundle, tmp_path, gold, cause):
    posts = write(tmp_path / "posts.jsonl", [Post("a", "gloom")])
    Monitor(light_bundle, db="earlyrisk.db", run="r").close()
    (tmp_path / "labels.txt").write_text(gold)
    assert cli("label", "labels.txt").code == 0
    out = cli("run", posts, "--model", light_bundle, "--run", "r").out
    assert (cause in out, "ERDE" in out) == (True, False)


CONTEXT_MODEL = """
def model(texts, contexts):
    return [len(context) / 10 for context in contexts]
"""


def test_score_and_run_give_a_model_the_same_context(cli, tmp_path):
    (tmp_path / "mine.py").write_text(CONTEXT_MODEL)
    layouts.threads(folder := tmp_path / "threads")
    assert cli("run", folder, "--model", "mine.py:model").code == 0
    scored = sorted(line["risk"] for line in cli("score", folder, "--model", "mine.py:model").lines)
    assert scored == sorted(row["risk"] for row in cli("export", "scores").lines if row["risk"] is not None)
    assert min(scored) > 0
