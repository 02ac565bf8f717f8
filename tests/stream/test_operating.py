import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
import redis

from earlyrisk import Post, Round
from earlyrisk.stream.operations import replay
from tests.fixtures.models import write_light_bundle
from tests.stream.rig import invent, until

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "docs" / "demo" / "posts.jsonl"


def test_the_default_bundle_gives_the_same_results_through_kafka_as_with_no_servers(rig, command):
    embedded = command("run", DEMO, "--db", "own.db", "--run", "own", "--json").json
    assert command("replay", DEMO, "--run", rig.name, "--json").json["posts"] == embedded["posts"]
    assert command("status", "--run", rig.name, "--json").json["lag"] == embedded["posts"]
    rig.start("worker", "--run", rig.name)
    rig.send_raw([b"?"])
    rig.settle()
    expected = {
        "posts": embedded["posts"],
        "alerts": embedded["alerts"],
        "rejected": 1,
        "lag": 0,
        "unpublished": 0,
    }
    assert command("status", "--run", rig.name, "--json").json.items() >= expected.items()
    own, streamed = (command("export", "scores", *where).lines for where in (["--db", "own.db"], []))
    assert [(row["subject"], row["k"]) for row in streamed] == [(row["subject"], row["k"]) for row in own]
    assert [row["score"] for row in streamed] == pytest.approx([row["score"] for row in own], abs=0.01)
    alerts = {(row["subject"], row["k"]) for row in command("export", "alerts", "--db", "own.db").lines}
    assert {(alert["subject"], alert["k"]) for alert in rig.read("decisions")} == alerts != set()
    query = "SELECT erde_5, f_latency FROM run_metrics WHERE system = 'monitor'"
    shown = subprocess.check_output(["psql", rig.urls["db"], "-Atc", query], text=True).split("|")
    assert list(map(float, shown)) == pytest.approx(
        [embedded["metrics"][key] for key in ("erde_5", "f_latency")]
    )
    for kind in ("decisions", "rejected"):
        for message in rig.read(kind):
            jsonschema.validate(message, json.loads((ROOT / "schemas" / f"{kind}.json").read_text()))


def test_health_and_metrics_tell_how_the_worker_does(rig, servers):
    servers.postgres.stop()
    worker = rig.watched_worker().says("the database does not answer")
    assert worker.health()["problems"] == ["starting", "waiting for the database"]
    servers.up()
    rig.send([Post("a", "gloom", "1"), Post("b", "tea", "1")])
    rig.send_raw([b"?"])
    rig.settle()
    expected = {"posts_total": 2, "alerts_total": 1, "rejected_total": 1, "post_to_alert_seconds_count": 1}
    until(lambda: worker.metrics().items() >= (expected | {"lag": 0, "unpublished": 0}).items())
    assert worker.health()["healthy"]
    servers.redis.stop()
    assert worker.health()["problems"] == ["waiting for Redis"]
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in worker.log.open())


def test_forget_erases_ledger_and_cache_and_survives_a_replay(rig, command):
    posts = [Post(subject, "gloom", "1") for subject in ("ann", "bo")]
    rig.worker("--keep-text")
    rig.send(posts)
    rig.send_raw([b'{"subject": "ann"}'])
    rig.settle()
    cache, pattern = redis.from_url(rig.urls["redis"]), f"*{rig.rows('SELECT uuid FROM runs')[0][0]}*"
    report = command("forget", "ann", "--json").json
    assert {table for table, count in report["deleted"].items() if count} == {
        *(
            "alerts",
            "assessments",
            "cases",
            "excerpts",
            "findings",
            "rejections",
            "states",
            "unassessed",
            "cache",
        )
    }
    assert f"{rig.topics.names['posts']} stay for 30 days after every run has read them" in str(
        report["remains"]
    )
    assert command("forget", "an").code == 2
    rig.send([*posts, Post("ann", "gloom", "2")])
    assert rig.settle().items() >= {"subjects": 1, "alerts": 1, "rejected": 0}.items()
    assert [key.rpartition(b":")[2] for key in cache.keys(pattern)] == [b"bo"]


def test_a_shadow_alerts_nobody_until_it_is_promoted_and_then_nobody_twice(rig, command, tmp_path):
    old = rig.worker()
    rig.send([Post("both", "gloom drizzle", "1"), Post("old", "gloom", "1"), Post("new", "drizzle", "1")])
    rig.settle()
    successor, bundle = f"{rig.name}-2", write_light_bundle(tmp_path / "next", "drizzle")
    second = ("--run", successor, "--stream", rig.name, "--model", bundle)
    for arguments, cause in (
        (("worker", "--run", rig.name, "--model", bundle), "began with another"),
        (("worker", *second), "--shadow"),
        (("run", DEMO, "--run", rig.name, "--model", rig.bundle), "belongs to a worker"),
    ):
        result = command(*arguments)
        assert (result.code, cause in result.err) == (2, True), result.err
    shadow = rig.worker(*second, "--shadow").ready()
    assert rig.settle(successor).items() >= {"role": "shadow", "posts": 3, "alerts": 2}.items()
    assert sorted(alert["subject"] for alert in rig.read("decisions")) == ["both", "old"]
    promoted = command("promote", "--run", successor, "--json").json
    assert (promoted["alerts"], promoted["warnings"]) == (1, [])
    assert shadow.stop() == 0  # a post that the old run has not read counts as news, so let it read first
    rig.send([Post("old", "drizzle", "2"), Post("later", "drizzle", "1"), Post("too late", "gloom", "1")])
    rig.settle()
    rig.worker(*second, "--shadow")
    assert (rig.settle(successor)["role"], rig.settle()["role"], old.stop()) == ("live", "retired", 0)
    assert sorted(alert["subject"] for alert in rig.read("decisions")) == ["both", "later", "new", "old"]
    assert len(command("alerts", "--run", successor, "--once").lines) == 4


def test_edits_follow_ups_disorder_and_reviews_all_show(rig, command):
    worker = rig.watched_worker("--stall-timeout", 1)
    day = {"subject": 7, "id": 1, "time": 1740816000}
    harmless, edited = ({**day, "text": text} for text in ("tea", "gloom"))
    later = {"subject": "7", "id": "2", "time": "2026-03-01 08:00:00+00", "text": None, "title": "gloom"}
    sent = [harmless, edited, edited, harmless, later]
    rig.send_raw([*(json.dumps(each).encode() for each in sent), b"{"], key=b"7", partition=0)
    rig.settle()
    rig.send_raw([b'{"subject": "7", "text": "tea"}', b"{"], key=b"marmalade", partition=1)
    status = rig.settle()
    assert status.items() >= {"posts": 4, "alerts": 1, "followups": 1, "out_of_order": 1}.items()
    assert "partitioner=murmur2_random" in str(status["warnings"])
    assert [each["subject"] for each in rig.read("rejected")] == ["7", None]
    (alert,), (followup,) = rig.read("decisions"), rig.read("followups")
    assert (alert["k"], followup["k"], followup["follows"]) == (2, 3, alert["id"])
    jsonschema.validate(followup, json.loads((ROOT / "schemas" / "followups.json").read_text()))
    counted = {"followups_total": 1, "out_of_order_total": 1, "review_waiting": 1, "live": 1, "warnings": 1}
    until(lambda: worker.metrics().items() >= counted.items())
    assert worker.metrics()["review_oldest_wait_seconds"] > 0
    assert command("review", "7", "--run", rig.name, "--verdict", "confirmed").code == 0
    reviewed = {"review_waiting": 0, "reviews:confirmed": 1, "review_confirmed_share:none": 1}
    assert worker.metrics().items() >= reviewed.items()


OWN_CODE = """
def model(texts, contexts):
    return [0.9 if "yes" in text and context and "sad" in context[0].text else 0.1
            for text, context in zip(texts, contexts)]

def rule(now, memory):
    memory["high"] = memory.get("high", 0) + (now.signals.risk > 0.5)
    return memory["high"] == 2
"""


def test_a_user_s_own_model_and_rule_run_in_a_worker_and_see_the_thread(rig, tmp_path):
    (code := tmp_path / "own.py").write_text(OWN_CODE)
    threads = [("a", "sad?", "yes"), ("b", "fed?", "yes"), ("a", "sad?", "no"), ("b", "sad?", "yes")]
    threads += [("a", "sad?", "." * 300_000 + "yes")]  # which the process for long posts reads
    rounds = [
        Round(subject, str(k), (Post(subject, answer),), (Post("asker", question),))
        for k, (subject, question, answer) in enumerate(threads)
    ]
    replay(rounds, rig.topics, None, lambda _: None)
    rig.worker("--model", f"{code}:model", "--policy", f"{code}:rule")
    assert rig.settle()["subjects"] == 2
    assert [(alert["subject"], alert["k"]) for alert in rig.read("decisions")] == [("a", 3)]


def test_a_worker_also_runs_on_sqlite(rig, tmp_path):
    rig.use_ledger(f"sqlite:///{tmp_path / 'own.db'}")
    posts = list(invent(600, 30))
    rig.send(posts)
    rig.worker()
    rig.check(posts)
