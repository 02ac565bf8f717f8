import hmac
import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from earlyrisk import Monitor, Post
from earlyrisk.stream.relay import Relay
from earlyrisk.stream.retry import Patience
from tests.stream.rig import until
from tests.test_docs import examples


@pytest.fixture
def alert(rig):
    """Raise and publish an alert for each subject given."""
    with Monitor(rig.bundle, db=rig.urls["db"], run=rig.name) as monitor:

        def raise_alerts(*subjects):
            for subject in subjects:
                monitor.feed(Post(subject, "gloom"))
            relay = Relay(monitor.ledger, monitor.run.stream_id, rig.topics, Patience())
            relay.finish()
            relay.serve()

        yield raise_alerts


@pytest.fixture
def receiver():
    """A webhook that gives the statuses in `answers` first; None hangs up."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            if status := server.answers.pop(0) if server.answers else 204:
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}/t0ken"
        Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def subjects(result):
    return [line["subject"] for line in result.lines]


def test_alerts_resumes_where_it_stopped_and_drops_repeats(rig, alert, command):
    alert("a", "b")
    assert subjects(command("alerts", "--run", rig.name, "--once")) == ["a", "b"]
    rig.send_raw([json.dumps(rig.read("decisions")[0]).encode(), b"no alert", None], kind="decisions")
    alert("c")
    assert subjects(command("alerts", "--run", rig.name, "--once")) == ["c"]
    assert subjects(command("alerts", "--run", rig.name, "--once")) == []
    assert subjects(command("alerts", "--run", rig.name, "--once", "--from-start")) == ["a", "b", "c"]
    assert subjects(command("alerts", "--run", rig.name, "--once", "--name", "other")) == ["a", "b", "c"]


def test_a_wrong_name_is_not_taken_for_a_quiet_stream(rig, alert, command):
    follower = rig.start("alerts", "--run", rig.name).says("there is no topic")
    alert("a")
    until(follower.out.read_text)
    result = command("alerts", "--run", "mistyped", "--once")
    assert (result.code, rig.name in result.err) == (2, True)
    assert "mistyped" not in rig.topics.streams()


def test_alerts_that_a_pipe_s_reader_left_unread_come_again(rig, alert, command):
    alert("a", "b", "c")
    pipeline = f"'{sys.executable}' -m earlyrisk alerts --run {rig.name} | head -1"
    assert json.loads(subprocess.check_output(pipeline, shell=True, timeout=60))["subject"] == "a"
    assert subjects(command("alerts", "--run", rig.name, "--once")) == ["a", "b", "c"]


def test_a_follower_sees_each_alert_once_when_the_topic_is_made_again(rig, alert):
    alert("a")
    follower = rig.start("alerts", "--run", rig.name)
    until(follower.out.read_text)
    old = rig.topics.ensure()
    with rig.admin() as admin:
        admin.delete_topics([rig.topics.names["decisions"]])
    until(lambda: rig.topics.ensure() != old)
    alert("b")
    until(lambda: '"b"' in follower.out.read_text())
    assert follower.stop() == 0
    assert [json.loads(line)["subject"] for line in follower.out.read_text().splitlines()] == ["a", "b"]


def test_a_webhook_gets_each_alert_signed_and_again_until_it_accepts(
    rig, alert, command, receiver, monkeypatch
):
    alert("a\r\nInjected: é", "b")
    command("alerts", "--run", rig.name, "--once")  # a look from a terminal takes nothing from the webhook
    monkeypatch.setenv("EARLYRISK_WEBHOOK_SECRET", "s3cret")
    receiver.answers += [500, None, 302, 404]
    result = command("alerts", "--run", rig.name, "--once", "--webhook", receiver.url)
    first, second = result.lines
    assert [json.loads(body) for _, body in receiver.requests] == [first] * 5 + [second]
    for headers, body in receiver.requests:
        time, signature = (part.split("=")[1] for part in headers["Earlyrisk-Signature"].split(","))
        assert signature == hmac.new(b"s3cret", f"{time}.".encode() + body, "sha256").hexdigest()
        assert headers["Idempotency-Key"] == json.loads(body)["id"]
    assert "status 500" in result.err
    assert "t0ken" not in result.err
    assert "s3cret" not in result.err


def test_an_alert_that_the_webhook_never_accepted_is_sent_after_a_restart(rig, alert, command, receiver):
    alert("a", "b")
    receiver.answers += [204] + [503] * 100
    assert rig.start("alerts", "--run", rig.name, "--webhook", receiver.url).says("status 503").stop() == 0
    receiver.answers.clear()
    assert subjects(command("alerts", "--run", rig.name, "--once", "--webhook", receiver.url)) == ["b"]


def test_the_manual_s_own_consumer_reads_the_alerts(rig, alert):
    alert("a")
    (program,) = examples("docs/stream.md")
    consumer = rig.start("example", program=("-c", program.replace(".live.", f".{rig.name}.")))
    assert until(consumer.out.read_text).split() == [rig.read("decisions")[0]["id"], "a"]
