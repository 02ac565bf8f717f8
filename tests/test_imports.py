import subprocess
import sys

import pytest

from tests.fixtures.scripted import play

HEAVY = {"torch", "transformers", "openvino", "sklearn"}


def imported(*arguments, folder):
    command = [sys.executable, "-X", "importtime", "-m", "earlyrisk", *arguments]
    lines = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=True
    ).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_help_imports_no_large_library(tmp_path):
    found = imported("--help", folder=tmp_path)
    assert "typer" in found
    assert not found & (HEAVY | {"numpy", "sqlalchemy", "kafka"})


@pytest.mark.parametrize("command", ["inspect posts.jsonl", "evaluate decisions.txt --gold gold.txt"])
def test_a_command_with_no_model_imports_no_model_library(tmp_path, command):
    (tmp_path / "posts.jsonl").write_text('{"subject": "a", "text": "tea"}\n')
    (tmp_path / "decisions.txt").write_text("a 1 1\n")
    (tmp_path / "gold.txt").write_text("a 1\n")
    assert not imported(*command.split(), folder=tmp_path) & HEAVY


@pytest.mark.parametrize(
    "command", ["status", "export alerts", "export decisions", "review a --verdict unsure"]
)
def test_a_command_on_the_ledger_imports_only_what_reads_it(tmp_path, command):
    play(tmp_path / "earlyrisk.db", "only", {"a": [0.9]})
    found = imported(*command.split(), folder=tmp_path)
    assert "sqlalchemy" in found
    assert not found & (HEAVY | {"numpy", "pyarrow", "kafka", "faust", "redis", "aiohttp", "alembic", "rich"})
    assert [path.name for path in tmp_path.iterdir()] == ["earlyrisk.db"]  # it has closed the ledger
