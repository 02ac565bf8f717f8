import time

import pytest

from earlyrisk import Post
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.deliveries import Backlog
from earlyrisk.ledger.outbox import store_rejections
from earlyrisk.ledger.runs import find_run, promote, start_run
from earlyrisk.records import Rejection
from earlyrisk.stream import DAY
from earlyrisk.stream.status import group_of, run_warnings, status
from tests.stream.rig import until


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.delenv("EARLYRISK_KAFKA", raising=False)
    engine = open_ledger(f"sqlite:///{tmp_path / 'own.db'}")
    yield engine
    engine.dispose()


def start(ledger, name, stream="forum", driver="worker", **flags):
    return start_run(ledger, name, stream, "model", "hash", "policy", driver=driver, **flags)


def reject(ledger, run, id, age):
    with ledger.begin() as connection:
        store_rejections(connection, run, [Rejection(id, "why")], (), time.time() - age)


def test_promoting_a_run_without_a_worker_works_and_says_so(rig, command):
    old = start(rig.ledger, "old", rig.name)
    start(rig.ledger, "new", rig.name, take_over=True)
    rig.send([Post("a", "gloom", "1")])
    until(lambda: rig.topics.has_readers(group_of(old)) is False)  # a new broker cannot tell at first
    result = command("promote", "--run", "old")
    assert (result.code, find_run(rig.ledger, "old").role) == (0, "live")
    for words in ("WARNING: the live run old has no worker", "worker --run old", "1 unread message."):
        assert words in result.err


@pytest.mark.parametrize("kafka", [(), ("--kafka", "no port")])
def test_promote_says_when_it_cannot_tell_whether_there_is_a_worker(ledger, cli, kafka):
    start(ledger, "old")
    start(ledger, "new", shadow=True)
    result = cli("promote", "--run", "new", "--db", str(ledger.url), "--json", *kafka)
    (warning,) = result.json["warnings"]
    assert (result.code, result.json["retired"], warning in result.err) == (0, ["old"], True)
    assert warning.startswith("cannot tell whether run new has a worker")


def test_only_recent_rejections_are_warned_of_and_all_are_counted(ledger):
    def seen(name):
        facts = status(ledger, name, "forum", None)
        return facts["rejected"], [warning.partition(":")[0] for warning in facts["warnings"]]

    live, shadow = start(ledger, "live"), start(ledger, "next", shadow=True)
    reject(ledger, live, "old", DAY + 60)
    assert seen("live") == (1, [])
    reject(ledger, live, "new", DAY - 60)
    assert seen("live") == (2, ["1 message was rejected in the last 24 hours"])
    reject(ledger, shadow, "old", 0)
    reject(ledger, shadow, "its own", 0)
    assert seen("next") == (2, ["1 message was rejected"])
    promote(ledger, shadow)
    assert seen("next") == (2, [])


def test_the_command_that_a_warning_suggests_names_its_run(ledger):
    run, counts = start(ledger, "live"), {"missed": 0, "rejected": 0}
    (warning,) = run_warnings(ledger, run, "", counts, [Backlog("hook", 1, 90, ["id"], None)], 60)
    assert "1 alert (" in warning
    assert "`earlyrisk retire --run live --webhook hook`" in warning


def test_only_a_worker_s_run_shows_how_long_posts_are_kept(ledger, cli):
    start(ledger, "live")
    start(ledger, "file", "file", driver="run")
    live, file = (cli("status", "--run", name, "--db", str(ledger.url)).out for name in ("live", "file"))
    assert (live.split()[-2:], "keep_posts_days" in file) == (["keep_posts_days", "30"], False)
