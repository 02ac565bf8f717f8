import json
import subprocess
from pathlib import Path

import httpx
import jsonschema
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from earlyrisk import Post
from earlyrisk.stack.servers import free_ports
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
    (port,) = free_ports(1)
    servers.postgres.stop()
    worker = rig.worker("--health", port).says("the database does not answer")
    assert httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 503
    servers.up()
    rig.send([Post("a", "gloom", "1"), Post("b", "tea", "1")])
    rig.send_raw([b"?"])
    rig.settle()
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        expected = {
            "posts_total": 2,
            "alerts_total": 1,
            "rejected_total": 1,
            "post_to_alert_seconds_count": 1,
        }

        def metrics():
            families = text_string_to_metric_families(client.get("/metrics").text)
            return {s.name.removeprefix("earlyrisk_"): s.value for each in families for s in each.samples}

        until(lambda: metrics().items() >= (expected | {"lag": 0, "unpublished": 0}).items())
        assert client.get("/health").status_code == 200
        servers.redis.stop()
        unwell = client.get("/health")
        assert (unwell.status_code, unwell.json()["problems"]) == (503, ["waiting for Redis"])
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in worker.log.open())


def test_forget_erases_ledger_and_cache_and_survives_a_replay(rig, command):
    posts = [Post(subject, "gloom", "1") for subject in ("ann", "bo")]
    rig.worker("--keep-text")
    rig.send([*posts, Post("ann", "other content", "1")])
    rig.settle()
    cache, pattern = redis.from_url(rig.urls["redis"]), f"*{rig.rows('SELECT uuid FROM runs')[0][0]}*"
    report = command("forget", "ann", "--json").json
    assert {table for table, count in report["deleted"].items() if count} == {
        *("alerts", "assessments", "cases", "excerpts", "findings", "states", "cache")
    }
    assert f"{rig.topics.names['posts']} stay until an operator deletes them" in str(report["remains"])
    rig.send([*posts, Post("ann", "gloom", "2")])
    assert rig.settle().items() >= {"subjects": 1, "alerts": 1, "rejected": 0}.items()
    assert [key.rpartition(b":")[2] for key in cache.keys(pattern)] == [b"bo"]


def test_a_live_stream_moves_to_a_new_model_and_alerts_nobody_twice(rig, command, tmp_path):
    old = rig.worker()
    rig.send([Post("both", "gloom drizzle", "1"), Post("old", "gloom", "1"), Post("new", "drizzle", "1")])
    rig.settle()
    successor = f"{rig.name}-2"
    bundle = write_light_bundle(tmp_path / "next", "drizzle")
    assert rig.worker("--model", bundle).wait(60) == 2  # the old name keeps its bundle
    rig.worker("--run", successor, "--stream", rig.name, "--model", bundle, "--take-over").ready()
    rig.send([Post("meanwhile", "gloom drizzle", "1")])
    rig.settle(successor)
    assert old.stop() == 0
    rig.send([Post("old", "drizzle", "2"), Post("later", "drizzle", "1")])
    assert rig.settle(successor).items() >= {"posts": 6, "alerts": 5}.items()
    everyone = ["both", "later", "meanwhile", "new", "old"]
    assert sorted(alert["subject"] for alert in rig.read("decisions")) == everyone
    assert len(command("alerts", "--run", successor, "--once").lines) == 5


def test_a_worker_also_runs_on_sqlite(rig, tmp_path):
    rig.use_ledger(f"sqlite:///{tmp_path / 'own.db'}")
    posts = list(invent(600, 30))
    rig.send(posts)
    rig.worker()
    rig.check(posts)
