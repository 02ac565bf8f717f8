"""Who may read the dashboard and who may review, on servers that these tests start."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

from earlyrisk.web.access import Access
from tests.web.trial import TOKEN, write

OWN_TOKEN = "a-reviewers-own-token"
REVIEW = {"run": "forum", "subject": "weary", "verdict": "unsure"}
FROM_PAGE = {"X-Requested-With": "earlyrisk"}


@pytest.fixture
def db(tmp_path):
    write(tmp_path / "ledger.db", ("weary", 1, "0.9 passive"))
    return tmp_path / "ledger.db"


@pytest.fixture
def stranger():
    with httpx.Client(trust_env=False, verify=False) as client:
        yield client


def reviewers(client, address):
    story = client.get(f"{address}api/story?run=forum&subject=weary").json()["story"]
    return [review["reviewer"] for review in story["reviews"]]


def test_every_request_needs_the_token(stranger, serve, db):
    address = serve(db)

    def status(path="api/runs", **options):
        return stranger.get(address + path, **options).status_code

    assert status() == status("") == status("plotly.js") == status("?token=") == status("?token=ü") == 401
    assert status(auth=("me", "wrong")) == status(headers={"Authorization": "Basic ?"}) == 401
    assert (
        status(headers={"Authorization": "Bearer no"}) == status(headers={"Authorization": "Bearer"}) == 401
    )
    assert stranger.post(f"{address}api/review", json=REVIEW, headers=FROM_PAGE).status_code == 401
    assert stranger.get(address).headers["WWW-Authenticate"].startswith("Basic")
    assert status(auth=("me", TOKEN)) == status(headers={"Authorization": f"Bearer {TOKEN}"}) == 200

    cookie = stranger.get(f"{address}?token={TOKEN}").headers["Set-Cookie"]
    assert ("HttpOnly" in cookie, TOKEN in cookie) == (True, False)
    assert (status(), status("?token=wrong")) == (200, 401)


def test_a_signed_in_browser_writes_only_from_the_page_itself(stranger, client, serve, db):
    address = serve(db)
    stranger.get(f"{address}?token={TOKEN}")
    for headers in (
        {},
        {"Origin": "https://other.example", "Content-Type": "text/plain"},
        {"Origin": "https://other.example", "Authorization": f"Bearer {TOKEN}"},
        {"Sec-Fetch-Site": "cross-site", **FROM_PAGE},
        {"Sec-Fetch-Site": "same-site", **FROM_PAGE},
    ):
        assert stranger.post(f"{address}api/review", json=REVIEW, headers=headers).status_code == 403
    assert (
        stranger.options(f"{address}api/review", headers={"Origin": "https://other.example"}).status_code
        == 403
    )
    assert stranger.get(f"{address}api/review", params=REVIEW).status_code == 405
    assert reviewers(client, address) == []

    stranger.post(f"{address}api/review", json=REVIEW | {"name": "the page"}, headers=FROM_PAGE)
    client.post(f"{address}api/review", json=REVIEW | {"name": "a script"})
    assert reviewers(client, address) == ["a script", "the page"]


def test_a_named_reviewers_token_gives_their_name_and_the_shared_one_only_reads(client, serve, db):
    address = serve(db, Access("127.0.0.1", TOKEN, reviewers=[f"first={OWN_TOKEN}", "second"]))
    for action in ("review", "next", "take", "release"):
        assert client.post(f"{address}api/{action}", json=REVIEW).status_code == 403
    own = {"Authorization": f"Bearer {OWN_TOKEN}"}
    client.post(f"{address}api/review", json=REVIEW | {"name": "second"}, headers=own)
    assert reviewers(client, address) == ["first"]


def test_a_read_only_dashboard_takes_no_review(client, serve, db):
    response = client.post(f"{serve(db, read_only=True)}api/review", json=REVIEW)
    assert (response.status_code, response.text) == (403, "This dashboard is read-only.")


def test_only_known_names_are_answered(client, serve, db):
    local, shared = serve(db), serve(db, Access("0.0.0.0", TOKEN, ["Monitor.example"]))
    for address, host, status in (
        (local, "localhost:8050", 200),
        (local, "[::1]:8050", 200),
        (local, "other.example", 403),
        (local, "localhost.other.example", 403),
        (local, "192.0.2.1", 403),
        (local, "localhost:port", 403),
        (shared, "monitor.example", 200),
        (shared, "other.example", 403),
    ):
        response = client.get(f"{address}api/runs", headers={"Host": host})
        assert (host, response.status_code, response.headers["Cache-Control"]) == (host, status, "no-store")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--token", "short"], "at least 16"),
        (["--reviewer", "first="], "first's token needs at least 16"),
        (["--reviewer", f"={TOKEN}"], "NAME=TOKEN"),
        (["--reviewer", "first", "--reviewer", "first"], "nobody else has"),
        (["--reviewer", f"first={TOKEN}", "--token", TOKEN], "nobody else has"),
        (["--post-url", "javascript:open({post})"], "http or https"),
        (["--post-url", "https://{subject}.example/{post}"], "after its host"),
        (["--post-url", "https://forum.example/{id}"], "{post} or {subject}"),
        ([], "no ledger"),
    ],
)
def test_the_command_refuses_to_start(cli, options, message):
    result = cli("dashboard", *options)
    assert (result.code, message in result.err, TOKEN in result.err) == (2, True, False)


def test_a_port_in_use_is_named(cli, db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("dashboard", "--db", db, "--port", port)
    assert result.code == 2
    assert f"port {port}" in result.err


def test_the_command_prints_only_the_tokens_that_it_made(stranger, db):
    options = ["--db", db, "--port", "0", "--reviewer", f"first={OWN_TOKEN}"]
    command = [sys.executable, "-m", "earlyrisk", "dashboard", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link, label = process.stdout.readline().split()
            assert label == "(read-only)"
            address, _, token = link.partition("?token=")
            assert (address.startswith("http://127.0.0.1:"), len(token)) == (True, 32)
            assert process.stdout.readline() == f"{address}  first\n"
            assert [stranger.get(each).status_code for each in (address, link, address)] == [401, 200, 200]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
