import signal
import socket
import subprocess
import sys

import httpx
import pytest

from earlyrisk.ledger.database import open_ledger
from earlyrisk.web.server import guard
from tests.fixtures.scripted import play
from tests.web.trial import ODD_ID, WORDS, play_trial

TOKEN = "a-token-for-these-tests"


@pytest.fixture(scope="module")
def client():
    with httpx.Client(trust_env=False, verify=False) as client:
        yield client


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "ledger.db"
    play_trial(path)
    play(path, "other", {})
    return path


def test_subjects_are_found_paged_and_told(client, serve, ledger_url):
    play_trial(ledger_url)
    address = serve(ledger_url)

    def ask(topic, **question):
        return client.get(f"{address}api/{topic}", params={"run": "trial", **question}).json()

    def found(**question):
        return [row["subject"] for row in ask("subjects", **question)["rows"]]

    totals = {
        show: ask("subjects", show=show)["total"] for show in ("alerts", "tp", "fp", "unlabelled", "fn")
    }
    assert totals == {"alerts": 33, "tp": 30, "fp": 2, "unlabelled": 1, "fn": 1}
    assert len(set(found(page=1) + found(page=2))) == 33
    assert ask("subjects", page=3) == {"rows": [], "total": 33}
    assert found(search="%") == found(search="_") == found(search="<B>Ü") == found(search="'") == [ODD_ID]
    assert found(search="üNAL") == found(search=ODD_ID) == [ODD_ID]
    assert found(search="\0") == found(search=".") == found(search="^h") == found(search="[\\]-(ß") == []

    story = ask("story", subject=ODD_ID)["story"]
    assert (story["outcome"], story["k"], story["timeline"]["score"]) == ("tp", 3, [0.1, 0.45, 0.95, 0.3])
    assert [(each["k"], each["text"]) for each in story["alert"]["evidence"]] == [(3, f"0.95 {WORDS}")]
    assert ask("story", subject="nobody\0") == {"story": None}

    overview = ask("overview")
    low, high = overview["intervals"]["f1"]
    assert low < overview["metrics"]["f1"] < high
    assert sum(step["posts"] for step in overview["activity"]) == overview["posts"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "api/overview?run=absent", 404),
        ("GET", "api/overview?run=other", 404),
        ("GET", "api/subjects?run=trial&page=0", 400),
        ("GET", "api/subjects?run=trial&show=everything", 400),
        ("GET", "api/states", 404),
        ("POST", "api/runs", 405),
    ],
)
def test_bad_requests_get_a_plain_refusal(client, serve, db, method, path, status):
    assert client.request(method, serve(db, only=["trial"]) + path).status_code == status


def test_a_ledger_that_cannot_be_read_is_reported_without_detail(client, serve, tmp_path):
    play(tmp_path / "ledger.db", "trial", {})
    address = serve(tmp_path / "ledger.db")
    with open_ledger(tmp_path / "ledger.db").begin() as connection:
        connection.exec_driver_sql("DROP VIEW delays")
    response = client.get(f"{address}api/overview?run=trial")
    assert (response.status_code, response.text) == (503, "The ledger cannot be read.")


def test_on_loopback_only_loopback_names_are_answered(client, serve, db):
    address = serve(db)
    for host, status in {
        "localhost:8050": 200,
        "[::1]:8050": 200,
        "other.example": 403,
        "localhost.other.example": 403,
        "192.0.2.1": 403,
        "localhost:port": 403,
    }.items():
        response = client.get(f"{address}api/runs", headers={"Host": host})
        assert (host, response.status_code, response.headers["Cache-Control"]) == (host, status, "no-store")


def test_a_shared_page_needs_its_token_and_a_known_name(client, serve, db):
    address = serve(db, guard("0.0.0.0", TOKEN, ["Monitor.example"]))

    def status(path="api/runs", **options):
        return client.get(address + path, **options).status_code

    assert status() == status("") == status(auth=("me", "wrong")) == 401
    assert (
        status(headers={"Authorization": "Basic ?"}) == status(headers={"Authorization": "Bearer no"}) == 401
    )
    assert status(auth=("me", TOKEN)) == status(headers={"Authorization": f"Bearer {TOKEN}"}) == 200
    assert status(auth=("", TOKEN), headers={"Host": "monitor.example"}) == 200
    assert status(auth=("", TOKEN), headers={"Host": "other.example"}) == 403


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "EARLYRISK_DASHBOARD_TOKEN"),
        (["--host", ""], "EARLYRISK_DASHBOARD_TOKEN"),
        (["--allow-host", "monitor.example"], "EARLYRISK_DASHBOARD_TOKEN"),
        (["--token", "short"], "at least 16"),
        ([], "no ledger"),
    ],
)
def test_the_command_refuses_to_start(cli, monkeypatch, options, message):
    monkeypatch.delenv("EARLYRISK_DASHBOARD_TOKEN", raising=False)
    result = cli("dashboard", *options)
    assert result.code == 2
    assert message in result.err


def test_a_port_in_use_is_named(cli, db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("dashboard", "--db", db, "--port", port)
    assert result.code == 2
    assert f"port {port}" in result.err


def test_the_command_serves_on_loopback_until_it_is_stopped(client, db):
    command = [sys.executable, "-m", "earlyrisk", "dashboard", "--db", db, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert client.get(f"{address}api/runs").json() == ["trial", "other"]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_runs_come_in_the_order_asked_for(client, serve, db):
    assert client.get(f"{serve(db, only=['other', 'trial', 'other'])}api/runs").json() == ["other", "trial"]
    assert client.get(f"{serve(db, only=['trial', 'other'])}api/runs").json() == ["trial", "other"]
