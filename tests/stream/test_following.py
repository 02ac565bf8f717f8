import hmac
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import OffsetAndMetadata, TopicPartition

from earlyrisk import Monitor, Post
from earlyrisk.ledger.deliveries import record_deliveries
from earlyrisk.records import digest
from earlyrisk.stack.servers import free_ports
from earlyrisk.stream.following import Follower, LedgerLink, Place
from earlyrisk.stream.retry import Patience
from earlyrisk.stream.webhook import Webhook
from tests.stream.rig import Receiver, until
from tests.test_docs import examples


@pytest.fixture
def alert(rig):
    """Raise and publish an alert for each subject given."""
    with Monitor(rig.bundle, db=rig.urls["db"], run=rig.name) as monitor:

        def raise_alerts(*subjects):
            for subject in subjects:
                monitor.feed(Post(subject, "gloom"))
            rig.publish(monitor)

        yield raise_alerts


@pytest.fixture
def receiver():
    with closing(Receiver()) as server:
        yield server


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
    monkeypatch.setattr("earlyrisk.stream.following.IN_ORDER_SECONDS", 60)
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


def test_one_refused_alert_blocks_no_other_shows_in_status_and_is_retried_across_restarts(
    rig, alert, command, receiver
):
    hook = ("alerts", "--run", rig.name, "--once", "--webhook", receiver.url)
    alert("a", "bad", "c")
    receiver.refused.add("bad")
    first = command(*hook)
    assert (first.code, "has not accepted 1 alert:" in first.err) == (1, True)
    alert("d")  # while no follower runs
    status = command("status", "--run", rig.name, "--json").json
    (webhook,), (bad,) = status["webhooks"], rig.rows("SELECT id FROM alerts WHERE subject = 'bad'")[0]
    assert (status["undelivered"], webhook["oldest_ids"][0], webhook["error"]) == (2, bad, "status 400")
    assert status["undelivered_seconds"] > 0
    assert "has not accepted 2 alerts (status 400)" in command("status", "--run", rig.name).out
    assert command(*hook).code == 1
    receiver.refused.clear()
    assert subjects(command(*hook)) == ["bad"]
    assert [each["subject"] for each in receiver.accepted] == ["a", "c", "d", "bad"]
    assert rig.status().items() >= {"undelivered": 0, "warnings": []}.items()
    alert("e")
    assert command("retire", "--run", rig.name, "--webhook", webhook["name"]).code == 0
    assert rig.status()["undelivered"] == 0


def test_a_new_token_sends_only_what_is_owed_and_another_path_gets_everything(rig, alert, command, receiver):
    hook = ("alerts", "--run", rig.name, "--once", "--webhook")
    alert("a", "b")
    receiver.refused.add("a")
    command(*hook, receiver.url)
    receiver.refused.clear()
    alert("c")
    assert subjects(command(*hook, receiver.url.replace("t0ken", "n3w") + "?key=x")) == ["a", "c"]
    assert [each.undelivered for each in rig.status()["webhooks"]] == [0]
    assert subjects(command(*hook, receiver.url.replace("hook", "archive"))) == ["a", "b", "c"]


def test_two_teams_on_one_host_each_get_everything_and_both_show_in_status(rig, alert, command, receiver):
    hook = ("alerts", "--run", rig.name, "--once", "--webhook")
    alert("a")
    assert subjects(command(*hook, receiver.url.replace("t0ken", "team-a"))) == ["a"]
    alert("b")
    assert subjects(command(*hook, receiver.url.replace("t0ken", "team-b"))) == ["a", "b"]
    assert sorted(each.undelivered for each in rig.status()["webhooks"]) == [0, 1]


@pytest.mark.parametrize("token", ["t0ken", "n3w"])
def test_a_follower_of_the_second_release_carries_on_even_with_a_new_token(
    rig, alert, command, receiver, token
):
    alert("a", "b")
    topic, url = rig.topics.names["decisions"], receiver.url.replace("hook", "team-a")
    name = f"webhook-{digest(url)[:12]}"
    stored = f"receiver-{digest(f'127.0.0.1:{receiver.server_port}', '', '*', '*')[:12]}"
    place = OffsetAndMetadata(1, rig.topics.ensure()["decisions"], -1)
    for group in (name, stored):
        rig.topics.save_places(f"{topic}.{group}", {TopicPartition(topic, 0): place})
    record_deliveries(rig.ledger, rig.name, name, [stored], {}, False)
    result = command("alerts", "--run", rig.name, "--once", "--webhook", url.replace("t0ken", token))
    assert (subjects(result), [each.undelivered for each in rig.status()["webhooks"]]) == (["b"], [0])


def test_deliveries_and_a_new_token_that_a_restore_took_from_the_ledger_are_reported_again(
    rig, alert, command, receiver, monkeypatch
):
    monkeypatch.setattr("earlyrisk.stream.following.RENEW_SECONDS", 0)
    alert("a")
    command("alerts", "--run", rig.name, "--once", "--webhook", receiver.url)
    alert("b")
    dump, webhook, patience = rig.dump(), Webhook(receiver.url + "2", None), Patience()
    follower = Follower(rig.topics, None, webhook, Mock(), LedgerLink(rig.urls["db"]), patience)

    def all_is_delivered():
        return [(each.name, each.undelivered) for each in rig.status()["webhooks"]] == [(webhook.name, 0)]

    with ThreadPoolExecutor() as pool:
        following = pool.submit(follower.follow)
        try:
            until(all_is_delivered)
            rig.restore(dump)
            until(all_is_delivered, 30)
        finally:
            patience.stopping.set()
        following.result()
    assert [each["subject"] for each in receiver.accepted] == ["a", "b"]


def test_a_place_that_the_first_release_saved_still_holds(rig, alert, command, receiver):
    alert("a", "b")
    topic, group = rig.topics.names["decisions"], f"webhook-{digest(receiver.url)[:12]}"
    place = OffsetAndMetadata(1, rig.topics.ensure()["decisions"], -1)
    rig.topics.save_places(f"{topic}.{group}", {TopicPartition(topic, 0): place})
    assert subjects(command("alerts", "--run", rig.name, "--once", "--webhook", receiver.url)) == ["b"]
    assert rig.status()["undelivered"] == 0


def test_follow_ups_are_delivered_after_their_alert_and_the_erased_get_neither(
    rig, alert, command, receiver, monkeypatch
):
    alert(*["ann", "bo"] * 11)
    lines = command("alerts", "--run", rig.name, "--once", "--webhook", receiver.url).lines
    assert [(line["subject"], line["k"]) for line in lines] == [
        ("ann", 1),
        ("bo", 1),
        ("ann", 11),
        ("bo", 11),
    ]
    assert (lines[2]["follows"], receiver.accepted) == (lines[0]["id"], lines)
    kafka = rig.environment["EARLYRISK_KAFKA"]
    monkeypatch.delenv("EARLYRISK_KAFKA")
    command("forget", "ann")  # which only the ledger knows
    again = ("alerts", "--run", rig.name, "--once", "--from-start", "--kafka", kafka)
    assert subjects(command(*again)) == ["bo", "bo"]
    command("forget", "ann", "--kafka", kafka)
    monkeypatch.delenv("EARLYRISK_DB")
    assert subjects(command(*again)) == ["bo", "bo"]


def test_alerts_are_delivered_while_the_ledger_is_away_and_none_is_made(
    rig, alert, command, receiver, tmp_path
):
    alert("a")
    hook = ("alerts", "--run", rig.name, "--once", "--webhook", receiver.url, "--from-start")
    closed = f"postgresql://earlyrisk@127.0.0.1:{free_ports(1)[0]}/earlyrisk"
    for where in (["--db", closed, "--stream", rig.name], ["--db", "typo.db"]):
        result = command(*hook, *where)
        assert (subjects(result), "cannot use the ledger" in result.err) == (["a"], True)
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("https://user:pw@example.org/hook/B7x?token=1", True),
        ("https://example.org/hook/abcdefabcdefabcdef", True),
        ("https://example.org/hook/ab-3f", True),
        ("https://example.org/hook/archive", False),
        ("https://example.org/hook/team-a", False),
        ("https://example.org/hook/night_shift", False),
        ("https://example.org:8443/hook/T1", False),
    ],
)
def test_a_receiver_is_its_url_without_what_could_be_a_token(url, same):
    assert (Webhook(url, None).receiver == Webhook("https://example.org/hook/T1", None).receiver) == same


@settings(derandomize=True)
@given(st.sets(st.integers(0, 399), max_size=150), st.integers(0, 500), st.sets(st.integers(0, 499)))
def test_a_saved_place_is_small_and_never_forgets_what_is_owed(failed, read, failing):
    first = Place.load(Place().after(400, failed).saved("id"), "id")
    still = {offset for offset in failing if offset < read and first.owes(offset)}
    saved = first.after(read, still).saved("id")
    owed = still | {offset for offset in [*failed, *range(400, 600)] if offset >= read}
    found = set(filter(Place.load(saved, "id").owes, range(600)))
    assert found >= owed
    assert found == owed or len(failed) + len(still) > 60
    assert len(saved.metadata) < 600


def test_the_manual_s_own_consumer_reads_the_alerts(rig, alert):
    alert("a")
    (program,) = examples("docs/stream.md")
    consumer = rig.start("example", program=("-c", program.replace(".live.", f".{rig.name}.")))
    assert until(consumer.out.read_text).split() == [rig.read("decisions")[0]["id"], "a"]
