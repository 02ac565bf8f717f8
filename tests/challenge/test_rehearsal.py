import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.challenge.contest import break_entities
from earlyrisk.text.clean import repair_entities
from tests.challenge.conftest import TOKEN
from tests.collections.layouts import json_lines, write

ANSWER = [{"nick": nick, "decision": 0, "score": 0.0} for nick in ("007", "7", "ann")]
KEY = quote(TOKEN, safe="")


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([" ", "&", "amp", "lt", "#59", ";", "<"]) | st.characters()).map("".join))
def test_broken_entities_are_repaired_exactly(text):
    assert repair_entities(break_entities(text)) == f"    {text}"


def test_the_rules(serve):
    server = serve(runs=2)
    with httpx.Client(base_url=server.url, trust_env=False) as client:

        def post(answer=ANSWER, run=0, token=KEY):
            return client.post(f"submit/{token}/{run}", json=answer).status_code

        def get():
            return client.get(f"getwritings/{KEY}").json()

        assert post() == 400  # before the first GET
        first = get()
        assert {key: first[0][key] for key in ("nick", "number", "title", "content", "date")} == {
            "nick": "007",
            "number": 0,
            "title": "    ",
            "content": "    Tea  amp; toast",
            "date": "2001-09-09T01:46:40.000+0000",
        }
        assert [post(token="wrong"), post(run=2), client.get("getwritings/wrong").status_code] == [404] * 3
        for change in ({"score": 0}, {"decision": 2}, {"nick": "stranger"}, {"nick": "7"}):
            assert post([{**ANSWER[0], **change}, *ANSWER[1:]]) == 400
        assert post([{**ANSWER[0], "decision": 1}, *ANSWER[1:]]) == 200
        assert post() == 400  # twice in a round
        assert get() == first
        assert post(run=1) == 200
        assert [item["nick"] for item in get()] == ["007", "ann"]
        assert post(ANSWER[::2]) == 400  # one who has no more writings still needs an answer
        while get():
            assert [post(), post(run=1)] == [200, 200]
        assert post() == 400
    assert [record.alerts for record in server.contest.records] == [{"007": 1}, {}]


def test_the_command_prints_the_results_and_ends(cli, posts, light_bundle):
    command = [sys.executable, "-m", "earlyrisk", "rehearse", posts, "--port", "0", "--drops", "0.3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            hint = server.stderr.readline()
            assert cli(*hint.split()[3:], "--model", light_bundle).code == 0
            out, err = server.communicate(timeout=60)
        finally:
            server.kill()
    assert server.returncode == 0
    assert ["F1", "0.667", "0.500", "0.000"] in [line.split() for line in out.splitlines()]
    assert "NDCG@100" in out
    assert TOKEN not in hint + out + err


@pytest.mark.parametrize(
    ("options", "message"), [(("--protocol", "writings"), "are threads"), (("--drops", 1), "less than 1")]
)
def test_wrong_options(cli, tmp_path, options, message):
    path = write(tmp_path / "threads.jsonl", json_lines([{"subject": "a", "round": 1, "text": "x"}] * 2))
    result = cli("rehearse", path, "--port", 0, *options)
    assert result.code == 2
    assert message in result.err
