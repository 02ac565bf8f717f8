import json
import logging
import subprocess
import sys
from contextlib import suppress
from http import HTTPStatus
from itertools import count

import pytest

from earlyrisk.challenge.connection import Connection
from earlyrisk.challenge.protocols import Answer, Scored
from earlyrisk.collections import read
from earlyrisk.engine.monitor import Monitor
from earlyrisk.ledger.database import open_ledger
from earlyrisk.ledger.runs import find_run
from tests.collections.layouts import json_lines, write

POLICIES = ["threshold:0.5", "delay:k=3", "consecutive:n=2"]
SYSTEMS = [word for policy in POLICIES for word in ("--policy", policy)]


def expected(bundle, path, scored=True):
    """Each run's answer to each round, from a monitor that reads the file itself."""
    answers = []
    for run, policy in enumerate(POLICIES):
        standing = {}
        with Monitor(bundle, policy) as monitor:
            for k, wave in enumerate(read(path).waves(), 1):
                for each in monitor.feed(wave):
                    alerted = each.alert or standing.get(each.subject, (0,))[0]
                    standing[each.subject] = Answer(int(bool(alerted)), each.score if scored else None)
                answers.append((run, k, dict(standing)))
    return answers


@pytest.mark.parametrize("faults", [{}, {"drops": 0.25, "errors": 0.15, "seed": 1}])
@pytest.mark.parametrize("protocol", ["writings", "discussions", "mentalriskes", "mentalriskes-trial"])
def test_the_server_gets_what_the_monitor_says(cli, serve, posts, light_bundle, protocol, faults):
    server = serve(protocol, 3, **faults)
    options = ("--protocol", protocol, "--gold", "posts.gold.txt", "--save", "saved", "--json")
    result = cli("challenge", f"{server.url}/task1/", "--model", light_bundle, *SYSTEMS, *options).json
    scored = not protocol.startswith("mental")
    assert sorted(server.stored) == expected(light_bundle, posts, scored)
    assert [record.alerts for record in server.contest.records] == [
        {"007": 2, "ann": 4},
        {"007": 3, "ann": 4},
        {"007": 3, "ann": 5},
    ]
    for ours, theirs in zip(result["runs"], server.contest.results()["runs"], strict=True):
        assert ours["metrics"]["erde_5"] == pytest.approx(theirs["metrics"]["erde_5"])
        assert not scored or ours["rankings"] == [pytest.approx(row) for row in theirs["rankings"]]
    assert [post.content for post in read("saved").posts()] == [post.content for post in read(posts).posts()]


def test_threads_count_as_one_round_each(cli, serve, light_bundle, tmp_path):
    rows = [{"round": 0}, {"round": 1, "text": "a", "time": 5}, {"round": 1, "text": "gloom", "title": "b"}]
    path = write(
        tmp_path / "threads.jsonl", json_lines({"subject": "s", **row} for row in [*rows, {"round": 2}])
    )
    server = serve("discussions", 3, path)
    cli("challenge", server.url, "--protocol", "discussions", "--model", light_bundle, *SYSTEMS)
    assert sorted(server.stored) == expected(light_bundle, path)
    assert server.contest.records[0].alerts == {"s": 2}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("every", [4, 5, 7, 8])
def test_a_client_that_dies_again_and_again_changes_no_round(
    cli, serve, posts, light_bundle, monkeypatch, every
):
    server = serve(runs=3, drops=0.1, seed=every)
    steps = count(1)

    def dying(function):
        def call(*arguments):
            result = function(*arguments)
            if next(steps) in deaths:
                raise Killed
            return result

        return call

    deaths = {every * n + n * n // 4 for n in range(1, 12)}
    monkeypatch.setattr(Monitor, "feed", dying(Monitor.feed))
    monkeypatch.setattr(Connection, "submit", dying(Connection.submit))
    for lives in count(1):  # noqa: B007
        with suppress(Killed):
            assert cli("challenge", server.url, "--model", light_bundle, *SYSTEMS).code == 0
            break
    monkeypatch.undo()
    assert lives > 3
    assert sorted(server.stored) == expected(light_bundle, posts)


def test_kill_9_between_two_runs_answers(cli, serve, posts, light_bundle):
    server = serve(runs=3)
    arguments = ["challenge", server.url, "--model", light_bundle, *SYSTEMS]
    respond = server.respond

    def respond_then_kill(*request):
        reply = respond(*request)
        if len(server.stored) == 7:
            process.kill()
            server.respond = respond
        return reply

    server.respond = respond_then_kill
    process = subprocess.Popen([sys.executable, "-m", "earlyrisk", *arguments])
    assert process.wait() == -9
    assert cli(*arguments).code == 0
    assert sorted(server.stored) == expected(light_bundle, posts)


@pytest.mark.parametrize(
    "reply", [None, (500, b"[]"), (404, b"[]"), (200, b""), (200, b"null"), (200, b"[{}]")]
)
def test_a_failed_get_is_never_the_end(cli, serve, light_bundle, reply):
    server = serve()
    respond = server.respond
    server.respond = lambda method, *rest: (
        reply if method == "GET" and server.stored else respond(method, *rest)
    )
    result = cli("challenge", server.url, "--model", light_bundle, "--patience", 0)
    assert result.code == 1
    assert "the same command carries on" in result.err
    assert find_run(open_ledger("earlyrisk.db"), None).unfinished
    server.respond = respond
    resumed = cli("challenge", server.url, "--model", light_bundle, "--json").json
    assert (resumed["rounds"], resumed["runs"][0]["unfinished"]) == (5, False)


def test_the_token_is_in_no_message_and_no_file(cli, serve, light_bundle, tmp_path):
    server = serve()
    echo = '{"detail": "%s is not se+cret/42 or se cret/42"}'
    logging.getLogger("httpx").setLevel(logging.DEBUG)
    for status in (HTTPStatus.NOT_FOUND, HTTPStatus.BAD_GATEWAY):
        server.respond = lambda _, path, __, status=status: (status, (echo % path).encode())
        result = cli("challenge", server.url, "--model", light_bundle, "--patience", 0.05)
        assert result.code == (2 if status == HTTPStatus.NOT_FOUND else 1)
        assert "/getwritings/<token> is not <token> or <token>" in result.err
        assert "cret" not in result.out + result.err
    assert not any(b"cret/42" in path.read_bytes() for path in tmp_path.iterdir())


def test_mentalriskes_gets_the_last_complete_measurement(cli, serve, light_bundle, tmp_path):
    log = write(tmp_path / "log.csv", "run_id,emissions,cpu_count,cpu_model\na,1,2,x\na,1e-05,2,x\na,3")
    server, bodies = serve("mentalriskes", 3), []
    submit = server.contest.submit
    server.contest.submit = lambda run, body: (bodies.append(json.loads(body)), submit(run, body))
    cli("challenge", server.url, "--protocol", "mentalriskes", "--model", light_bundle, "--emissions", log)
    sent = {key: value for key, value in json.loads(bodies[-1][0])["emissions"].items() if value is not None}
    assert sent == {"emissions": 1e-05, "cpu_count": 2, "cpu_model": "x"}


@pytest.mark.parametrize(
    ("edition", "options", "task", "answer"),
    [
        ("2023", [], "task1a", {"predictions": {"007": 1, "7": 0, "ann": 1}}),
        (
            "2024",
            ["--label", "anxiety"],
            "task1",
            {"predictions": {"007": "anxiety", "7": "none", "ann": "anxiety"}},
        ),
        (
            "2025",
            ["--also", "types=betting"],
            "task1",
            {
                "predictions": {"007": 1, "7": 0, "ann": 1},
                "types": dict.fromkeys(["007", "7", "ann"], "betting"),
            },
        ),
    ],
)
def test_each_edition_of_mentalriskes_gets_its_answer_and_one_get_a_round(
    cli, serve, light_bundle, edition, options, task, answer
):
    server, requests = serve(f"mentalriskes-{edition}", 3), []
    respond = server.respond

    def noting(*request):
        requests.append(request)
        status, body = respond(*request)
        return status, b"{}" if body == b"[]" else body

    server.respond = noting
    options = [*options, "--protocol", f"mentalriskes-{edition}", "--model", light_bundle]
    assert cli("challenge", f"{server.url}/task1", *options).code == 0
    assert [method for method, _, _ in requests] == ["GET", "POST", "POST", "POST"] * 5 + ["GET"]
    _, path, body = requests[-2]
    (sent,) = map(json.loads, json.loads(body))
    assert sent.pop("emissions")
    assert (path.split("/")[1:3], sent) == ([task, "submit"], answer)


def test_a_thread_reaches_the_client_with_its_context(cli, serve, tmp_path):
    def writing(author, body, minute, **more):
        return {"user_id": author, "body": body, "created_utc": f"2024-01-01 10:0{minute}:00", **more}

    threads = [
        {
            "submission": writing("x", "why?", 0, title="Help"),
            "comments": [writing("s", "a", 1), writing("y", "b", 2)],
        },
        {"submission": writing("s", "mine", 3, title="Hello"), "comments": [writing("y", "c", 4)]},
        {"submission": writing("x", "alone", 5), "comments": []},
        {"submission": writing("s", "unanswered", 6), "comments": []},
    ]
    path = write(tmp_path / "release/s.json", json.dumps(threads)).parent
    server = serve("discussions", 1, path)
    model = "def risk(texts, contexts):\n    return [len(each) / 10 for each in contexts]\n"
    options = [
        "--protocol",
        "discussions",
        "--model",
        f"{write(tmp_path / 'm.py', model)}:risk",
        "--save",
        "saved",
    ]
    assert cli("challenge", server.url, *options).code == 0
    assert server.stored[0][2] == {"s": Answer(0, 0.2)}
    assert [len(round.context) for round in read(path).rounds()] == [2, 1, 1, 0]
    assert list(read("saved").rounds()) == list(read(path).rounds())


def test_too_few_runs_are_explained(cli, serve, light_bundle):
    result = cli("challenge", serve(runs=2).url, "--model", light_bundle, "--patience", 0)
    assert result.code == 1
    assert "registered for more (--runs)" in result.err


def test_a_ledger_that_does_not_match_the_server_is_refused(cli, serve, light_bundle):
    started, fresh = serve(), serve()
    assert cli("challenge", serve().url, "--model", light_bundle, "--run", "used").code == 0
    assert (
        "give a new --run name" in cli("challenge", fresh.url, "--model", light_bundle, "--run", "used").err
    )
    started.contest.fetch()
    started.contest.submit(0, Scored.encode(dict.fromkeys(["007", "7", "ann"], Answer(0, 0.0)), {}))
    assert "that it began with" in cli("challenge", started.url, "--model", light_bundle).err
    assert (len(started.stored), len(fresh.stored)) == (1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--runs", 6), "1 to 5 runs"),
        (("--runs", 2, "--protocol", "mentalriskes"), "exactly 3 runs"),
        (("--runs", 4, *SYSTEMS), "once for every run"),
        (("--protocol", "mentalriskes-2026"), "choose from writings"),
        (("--protocol", "mentalriskes-2024"), "--label depression"),
        (("--protocol", "mentalriskes-2023"), "must end in the task"),
        (("--protocol", "mentalriskes", "--also", "types"), "a further key and its value"),
        (("--label", "depression"), "are for MentalRiskES"),
        (("--token", " "), "EARLYRISK_TOKEN"),
    ],
)
def test_wrong_options(cli, serve, options, message):
    result = cli("challenge", serve().url, *options)
    assert result.code == 2
    assert message in result.err
