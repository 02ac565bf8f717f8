"""The main job from an installed package, outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "earlyrisk"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "__pycache__", "*.db"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    return folder


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_main_job(repository, tmp_path, source):
    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path)

    if source == "wheel":
        call(UV, "build", "-q", "--wheel", "--out-dir", tmp_path, repository)
    package = next(tmp_path.glob("*.whl"), f"git+{repository.as_uri()}")
    call(UV, "venv", "-q", "--python", sys.executable, "env")
    call(UV, "pip", "install", "-q", "--python", "env", "--constraint", ROOT / "constraints.txt", package)
    shutil.copytree(ROOT / "docs" / "demo", tmp_path / "demo")
    summary = json.loads(call("env/bin/earlyrisk", "run", "demo/posts.jsonl", "--json"))
    assert summary["metrics"]["f1"] > summary["baselines"]["alert everyone"]["f1"]
    call("env/bin/earlyrisk", "report", "-o", "report.html")
    assert "invented-painter" in (tmp_path / "report.html").read_text()
    shutil.rmtree(tmp_path / "env")
