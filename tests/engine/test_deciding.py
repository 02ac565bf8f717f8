import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from earlyrisk import InputError, Monitor, Post
from earlyrisk.engine.deciding import decide, decide_scores
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.queries import run_alerts, run_followups, run_scores, run_summary
from earlyrisk.ledger.runs import promote, set_unfinished, store_labels
from earlyrisk.monitor.policies import Delay, Threshold, parse_policy
from tests.fixtures.scripted import play, scripted


def third_sign(now, memory):
    memory["signs"] = memory.get("signs", 0) + bool(now.signals.signs)
    return memory["signs"] == 3


class Wary(Threshold, frozen=True):
    def followup_bar(self, k):
        return 0.1


def posts(seed):
    chance, start = random.Random(seed), datetime(2024, 1, 1, tzinfo=UTC)
    for n in range(400):
        subject = chance.choice("aaaaaabcdefg")
        time = start + timedelta(hours=n) if subject in "abc" and n % 3 else None
        sign = chance.choice(["", "", "", "past", "passive", "active"])
        yield Post(subject, f"{chance.random() ** 4} {sign}", f"{seed}-{n}", time)


def results(ledger, run):
    summary = run_summary(ledger, run)
    raised = [
        (each.subject, each.k, each.post, each.sign, [(at.k, at.time, at.signals) for at in each.evidence])
        for each in (*run_alerts(ledger, run), *run_followups(ledger, run))
    ]
    counts = [summary[key] for key in ("policy", "posts", "alerts", "followups", "metrics", "rankings")]
    return counts, raised, list(run_scores(ledger, run))


def test_a_decided_run_equals_a_real_one_even_after_its_source_has_grown(ledger_url):
    given = ("consecutive:0.3,2", "falling:0.6,0.99,9", "delay:0.8,7", third_sign, Wary(0.8))
    policies = {f"p{n}": parse_policy(policy) for n, policy in enumerate(given)}
    with scripted(db=ledger_url, run="source") as source:
        ledger = source.ledger
        source.feed(posts(0))
        store_labels(ledger, "source", {subject: int(subject in "ade") for subject in "abcdefgz"})
        first, *_ = made = decide(ledger, source.run, policies)
        source.feed([*posts(1), *[Post("b", "1")] * 100, Post("z", "1")])
        made += decide(ledger, first, {"again": policies["p0"]})
        for run, policy in zip(made, [*given, given[0]], strict=True):
            with scripted(
                policy, db=ledger_url, run=f"real-{run.name}", stream="source", shadow=True
            ) as real:
                assert any(each.followup for each in real.feed(posts(0)))
                assert results(ledger, run) == results(ledger, real.run)
        forget(ledger, "a")
        assert run_summary(ledger, first)["subjects"] == 6
        for refused in (lambda: promote(ledger, first), lambda: scripted(db=ledger_url, run="p0")):
            with pytest.raises(InputError, match="made by `decide`"):
                refused()


def test_the_command_names_its_runs_and_keeps_the_unfinished_mark(cli):
    run = play("earlyrisk.db", "source", {"a": [0.6, 0.9], "b": [0.6]}, {"a": 1, "b": 0})
    set_unfinished(scripted(db="earlyrisk.db", run="source").ledger, run, True)
    command = ("decide", "--run", "source", "--policy", "threshold:0.7", "--policy", "published", "--into")
    made = cli(*command, "new", "--json").json["runs"]
    assert [(each["run"], each["metrics"]["f1"], each["unfinished"]) for each in made] == [
        ("new-1", 1, 1),
        ("new-2", 1, 1),
    ]
    assert "'new-1' already" in cli(*command, "new").err
    assert "Run other-2 (unfinished)" in cli(*command, "other").out
    assert cli("report", "--run", "new-1").code == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.csv", "subject,k,score\n007,2,0.8\n007,1,0.1\n7,1,6e-1\n"),
        ("s.csv", "Round;Score;User\r\n2;0,8;007\r\n1;0,1;007\r\n1;0,6;7\r\n"),
        (
            "s.jsonl",
            '{"subject":"007","k":1,"score":0.1}\n{"subject":"007","k":2,"score":0.8}\n{"subject":7,"k":1,"score":0.6}',
        ),
    ],
)
def test_another_systems_scores_become_full_runs(cli, name, content):
    Path(name).write_text(content)
    Path("gold.txt").write_text("007 1\n7 0\n")
    policies = ("--policy", "threshold:0.5", "--policy", "threshold:0.7")
    made = cli(
        "decide", name, *policies, "--into", "low", "--into", "high", "--gold", "gold.txt", "--json"
    ).json
    assert [(each["model"], each["metrics"]["fp"]) for each in made["runs"]] == [(name, 1), (name, 0)]
    rows = [
        (row["k"], row["score"], row["threshold"]) for row in cli("export", "scores", "--run", "high").lines
    ]
    assert rows == [(1, 0.1, 0.7), (2, 0.8, 0.7), (1, 0.6, 0.7)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("subject,score\na,0.5", "columns subject, k and score"),
        ("subject,k,score\na,0,0.5", "line 2: k is 0"),
        ("subject,k,score\na,1,0.5\na,2,7", 'line 3: the score is "7"'),
        ("subject,k,score\na,1,nan", "not a number from 0 to 1"),
        ("subject,k,score\na,1,0.5\na,1,0.6", "another score for round 1"),
        ("subject,k,score\na,1,0.5\na,3,0.6", "none for round 2"),
    ],
)
def test_a_wrong_table_of_scores_is_refused_and_makes_no_ledger(cli, rows, cause):
    Path("s.csv").write_text(rows)
    result = cli("decide", "s.csv", "--policy", "threshold", "--into", "new")
    assert (result.code, cause in result.err, Path("earlyrisk.db").exists()) == (2, True, False), result.err


def test_a_table_of_scores_never_joins_a_stream_or_changes_its_labels(cli):
    play("earlyrisk.db", "live", {"a": [0.9]}, {"a": 1}, stream="forum")
    Path("s.csv").write_text("subject,k,score\na,1,0.5")
    Path("gold.txt").write_text("a 0\n")
    result = cli("decide", "s.csv", "--policy", "threshold", "--into", "forum", "--gold", "gold.txt")
    assert (result.code, "stream 'forum' already" in result.err) == (2, True)


def test_one_spike_does_not_confirm_itself_in_run_decide_or_tune(cli):
    people = {"spike": "9111", "apart": "9191", "twice": "1981"}
    with Monitor(
        lambda texts: [int(text) / 10 for text in texts], "consecutive", db="earlyrisk.db", run="r"
    ) as monitor:
        for k in range(4):
            monitor.feed([Post(subject, texts[k]) for subject, texts in people.items()])
        store_labels(monitor.ledger, "r", {"spike": 0, "apart": 0, "twice": 1})
        (decided,) = decide(monitor.ledger, monitor.run, {"d": monitor.policy})
        for run in (monitor.run, decided):
            assert [(each.subject, each.k) for each in run_alerts(monitor.ledger, run)] == [("twice", 3)]
    found = cli("tune", "--run", "r", "--json").json
    assert (found["tuned"]["f1"], found["tuned"]["latency_tp"]) == (1, 3)


def test_a_rule_sees_a_tables_scores_as_risks():
    ledger = scripted().ledger
    rule = parse_policy(lambda now, memory: now.signals.risk > 0.5)
    (first,) = decide_scores(ledger, "theirs", {"a": [0.1, 0.9]}, {"first": rule})
    for run in (first, *decide(ledger, first, {"again": rule})):
        assert [each.k for each in run_alerts(ledger, run)] == [2]


def test_a_callable_subclass_of_a_built_in_policy_is_called():
    class Never(Delay, frozen=True):
        def __call__(self, now, memory):
            return False

    assert parse_policy(Never).first_alert([1.0] * 5) is None
