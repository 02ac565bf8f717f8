from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from earlyrisk import Monitor, Post, Round
from earlyrisk.engine.step import Batch
from earlyrisk.errors import ServiceError
from earlyrisk.ledger.commit import RewoundError, Span
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.outbox import retryable
from earlyrisk.ledger.queries import run_counts
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.fold import Arrival
from earlyrisk.monitor.state import pack, unpack
from tests.stream.rig import invent


def rising(now, memory):
    memory["last"] = [*memory.get("last", []), now.signals.risk][-3:]
    return sum(memory["last"]) > 1


POLICIES = ["threshold:0.5", "published", "consecutive:0.5,3", "delay:0.5,4", "falling:0.5,0.99,5", rising]


def summary(assessments):
    return sorted(
        (a.subject, a.k, a.post, a.score, a.alert and a.alert.evidence, a.followup and a.followup.evidence)
        for a in assessments
    )


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.integers(0, 99), st.sampled_from(POLICIES), st.lists(st.tuples(st.integers(0, 9), st.integers(1, 20)))
)
def test_results_do_not_depend_on_batches_or_repeats(light_bundle, seed, policy, cuts):
    posts, bundle = list(invent(60, 4, seed)), load_bundle(light_bundle)
    whole, monitor = Monitor(bundle, policy).feed(posts), Monitor(bundle, policy)
    made, done = [], 0
    for repeated, new in [*cuts, (0, 60)]:
        made += monitor.feed(posts[max(0, done - repeated) : done + new])
        done += new
    assert summary(made) == summary(whole)
    for subject in {post.subject for post in posts}:
        own = [each for each in whole if each.subject == subject]
        first = monitor.policy.first_alert([each.score for each in own], None, [each.signals for each in own])
        assert [each.k for each in own if each.alert] == ([first] if first else [])


def test_writers_racing_over_the_same_posts_commit_each_once(light_bundle, ledger_url):
    posts = list(invent(400, 20))

    def feed(size):
        with Monitor(light_bundle, db=ledger_url, run="race") as monitor:
            return [made for at in range(0, 400, size) for made in monitor.feed(posts[at : at + size])]

    with ThreadPoolExecutor() as pool:
        made = [each for part in pool.map(feed, (10, 13, 25)) for each in part]
    assert summary(made) == summary(Monitor(light_bundle).feed(posts))


def test_state_stays_small_however_long_the_history(light_bundle):
    monitor = Monitor(light_bundle)
    monitor.feed(invent(2000, 1, seed=3, words=3))
    with monitor.ledger.connect() as connection:
        state = connection.scalar(text("SELECT state FROM states"))
    assert unpack(state).k == 2000
    assert len(pack(unpack(state))) < 300


def test_forget_between_the_commit_and_the_cache_leaves_nothing_cached(light_bundle):
    monitor = Monitor(light_bundle)

    class Cache:
        def __init__(self):
            self.states = {}

        def read(self, subjects):
            return {}

        def write(self, states):
            forget(monitor.ledger, "a")
            self.states |= states

        def drop(self, subjects):
            self.states = {key: state for key, state in self.states.items() if key not in subjects}

    step = replace(monitor.step, cache=Cache())
    step.assess(Batch([Arrival(Round(subject, "1", (Post(subject, "tea"),)), 0) for subject in "ab"]))
    assert list(step.cache.states) == ["b"]


def test_a_model_that_gives_no_number_commits_nothing(light_bundle):
    bundle = load_bundle(light_bundle)
    monitor = Monitor(replace(bundle, model=replace(bundle.model, bias=float("nan"))))
    with pytest.raises(ServiceError, match="the model failed"):
        monitor.feed(Post("a", "tea"))
    with monitor.ledger.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM rejections")) == 0


def sent(subject, text, partition, offset):
    return Arrival(Round(subject, str(offset), (Post(subject, text),)), 0, partition, offset)


def test_subjects_that_come_late_or_on_two_partitions_are_counted(light_bundle, ledger_url):
    with Monitor(light_bundle, db=ledger_url) as monitor:
        monitor.feed(Post("late", "tea", time=datetime(2020, 1, day)) for day in (2, 1))
        monitor.feed(Post("steady", "tea"))
        first = monitor.step.assess(Batch([sent("split", "tea", 0, 0), sent("steady", "tea", 3, 1)]))
        second = monitor.step.assess(Batch([sent("split", "tea", 1, 2), sent("steady", "tea", 3, 3)]))
        assert [advance.moved for advance in first + second] == [False, False, True, False]
        assert run_counts(monitor.ledger, monitor.run)["out_of_order"] == 2


def test_a_batch_from_beyond_the_stored_offsets_commits_nothing(light_bundle):
    monitor = Monitor(light_bundle)
    monitor.step.assess(Batch([sent("a", "tea", 0, 0)], [], [Span("topic", 0, 0, 1)], "topic"))
    with pytest.raises(RewoundError):
        monitor.step.assess(Batch([sent("a", "tea", 0, 5)], [], [Span("topic", 0, 5, 6)], "topic"))
    assert run_counts(monitor.ledger, monitor.run)["posts"] == 1


def test_a_retry_clears_the_rejections_that_it_does_not_repeat(light_bundle, ledger_url):
    with Monitor(light_bundle, db=ledger_url) as monitor:
        first = Batch([], topic_id="topic")
        for offset in (1, 0):
            first.reject_message(0, offset, "unreadable")
        monitor.step.assess(first)
        waiting = retryable(monitor.ledger, monitor.run, "topic")
        assert [each.offset for each in waiting] == [0, 1]
        assert retryable(monitor.ledger, monitor.run, "a later topic") == []
        retry = Batch([sent("a", "tea", 0, 0)], topic_id="topic", retried=[each.id for each in waiting])
        retry.reject_message(0, 1, "still unreadable")
        monitor.step.assess(retry)
        assert [each.reason for each in retryable(monitor.ledger, monitor.run, "topic")] == [
            "still unreadable"
        ]
