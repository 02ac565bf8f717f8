import threading

import pytest
from tenacity import wait_none

from earlyrisk.challenge import connection
from earlyrisk.challenge.contest import Contest
from earlyrisk.challenge.protocols import PROTOCOLS
from earlyrisk.challenge.rehearsal import Faults, Rehearsal
from earlyrisk.collections import read
from tests.collections.layouts import json_lines, write

TOKEN = "se+cret/42"
HISTORIES = {
    "007": ["Tea & toast", "it’s all gloom", "better", "fine now"],
    "7": ["just one post"],
    "ann": ["", "rain <3", "Q amp;A", "gloom", "still gloom"],
}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(connection, "_BACK_OFF", wait_none())
    monkeypatch.setenv("EARLYRISK_TOKEN", TOKEN)


@pytest.fixture
def posts(tmp_path):
    write(tmp_path / "posts.gold.txt", "007 1\n7 0\nann 0\n")
    rows = (
        {"subject": subject, "time": 10**9 + k, "title": "Hello" * (k == 2), "text": text}
        for subject, texts in HISTORIES.items()
        for k, text in enumerate(texts)
    )
    return write(tmp_path / "posts.jsonl", json_lines(rows))


@pytest.fixture
def serve(posts):
    """Start a rehearsal that stays up until the test ends. `.stored` lists every answer that it accepted."""
    servers = []

    def start(protocol="writings", runs=1, path=posts, **faults):
        contest = Contest(read(path), PROTOCOLS[protocol], runs)
        server = Rehearsal(contest, TOKEN, 0, Faults(**faults))
        server.stored, submit = [], contest.submit

        def noting(run, body):
            submit(run, body)
            server.stored.append((run, contest.records[run].rounds, contest.protocol.answers.decode(body)))

        contest.submit = noting
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
