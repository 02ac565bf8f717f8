import random
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from earlyrisk import Post, Round
from earlyrisk.cli.assess import scored
from earlyrisk.engine import monitor as engine
from earlyrisk.engine import scoring
from earlyrisk.errors import OutageError, ServiceError
from earlyrisk.ledger.queries import run_counts
from earlyrisk.monitor.model import fold_peak
from tests.fixtures.scripted import Scripted, scripted

POSTS = [Post(f"s{k % 7}", f"0.{k * 37 % 100:02}", str(k)) for k in range(200)]
ROUNDS = [Round(post.subject, post.id, (post,)) for post in POSTS]


class Flaky(Scripted):
    flaky = True

    def __init__(self, fails):
        self.fails, self.calls = fails, count()

    def read(self, texts):
        if self.fails(next(self.calls), texts):
            raise TimeoutError(texts)
        return super().read(["0" if text[0] == "T" else text for text in texts])

    def fold(self, histories):
        return fold_peak(histories, 0.9)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, time=lambda: 1.0)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    clock.monotonic = lambda: clock.now
    for module in (scoring, engine):
        monkeypatch.setattr(module, "time", clock)
    return clock


def results(fails):
    return [(each.subject, each.k, each.score) for each in scripted(model=Flaky(fails)).feed(POSTS)]


def test_failures_now_and_then_change_no_result(clock):
    chance, expected = random.Random(0), results(lambda *_: False)
    assert results(lambda *_: clock.now < 20) == expected
    assert results(lambda call, _: call % 2 == 0) == expected
    assert results(lambda call, _: call % 3 < 2) == expected
    assert results(lambda _, texts: any(chance.random() < 0.3 for _ in texts)) == expected


def test_a_long_outage_commits_nothing_and_quotes_no_post():
    monitor = scripted(model=Flaky(lambda *_: True))
    with pytest.raises(OutageError, match=r"the model does not answer \(TimeoutError at \S+ line \d+\)$"):
        monitor.feed(POSTS)
    assert not any(run_counts(monitor.ledger, monitor.run).values())


def test_a_post_that_always_fails_is_rejected_and_a_later_feed_takes_it(tmp_path):
    options = {"db": tmp_path / "l.db", "run": "mine"}
    monitor = scripted(model=Flaky(lambda _, texts: "0.37" in texts), **options)
    assert [each.post for each in monitor.feed(POSTS[:3])] == ["0", "2"]
    assert run_counts(monitor.ledger, monitor.run)["rejected"] == 1
    assert [each.post for each in scripted(**options).feed(POSTS[:3])] == ["1"]
    assert run_counts(monitor.ledger, monitor.run)["rejected"] == 0


def test_a_run_is_marked_while_it_lacks_a_post_and_once_that_comes_out_of_order(cli):
    posts, options = [Post("a", "0.9", "1"), Post("a", "0.1", "2")], {"db": "earlyrisk.db", "run": "mine"}
    scripted(model=Flaky(lambda _, texts: "0.9" in texts), **options).feed(posts)
    assert "unfinished" in cli("export", "decisions").err
    assert [(each.k, each.late) for each in scripted(**options).feed(posts)] == [(2, True)]
    assert cli("export", "decisions").code == 0
    Path("gold.txt").write_text("a 1\n")
    assert "out of order" in cli("evaluate", "--run", "mine", "--gold", "gold.txt").out


def test_a_slow_models_work_is_committed_every_few_seconds(clock):
    committed = []
    slow = Flaky(lambda _, texts: clock.sleep(len(texts)))
    engine.feed_all(scripted(model=slow), ROUNDS, committed.append)
    assert (sum(committed), max(committed)) == (len(POSTS), engine.FLAKY_SECONDS)


def test_score_waits_for_the_model_too_and_names_a_post_that_it_cannot_take():
    (lines,) = scored(Flaky(lambda call, _: call % 3 < 2), ROUNDS)
    assert [line["risk"] for line in lines] == [float(post.text) for post in POSTS]
    with pytest.raises(ServiceError, match=r"fails on post 2 \(TimeoutError at"):
        list(scored(Flaky(lambda _, texts: "0.37" in texts), ROUNDS))
