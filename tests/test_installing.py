"""The main job from an installed package, outside the checkout."""

import json
import shutil
import subprocess
import sys
import tomllib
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
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert call("env/bin/earlyrisk", "--version").decode() == f"{version}\n"
    shutil.copytree(ROOT / "docs" / "demo", tmp_path / "demo")
    summary = json.loads(call("env/bin/earlyrisk", "run", "demo/posts.jsonl", "--json"))
    assert summary["metrics"]["f1"] > summary["baselines"]["alert everyone"]["f1"]
    call("env/bin/earlyrisk", "report", "-o", "report.html")
    assert "invented-painter" in (tmp_path / "report.html").read_text()
    assert int(call("du", "-sm", "env").split()[0]) * 2**20 < 10**9
    (tmp_path / "posts.csv").write_text("text,label\ntea,0\n")
    training = ["env/bin/earlyrisk", "train", "bert", "--data", "posts.csv", "--out", "model"]
    refused = subprocess.run(training, cwd=tmp_path, capture_output=True, text=True)
    assert (refused.returncode, 'pip install ".[train]"' in refused.stderr) == (2, True)
    assert not (tmp_path / "model").exists()
    shutil.rmtree(tmp_path / "env")


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("platform", ["x86_64-manylinux_2_28", "aarch64-manylinux_2_35", "macos"])
def test_the_plain_install_needs_no_compiler(python, platform, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    command = [UV, "pip", "compile", "pyproject.toml", "--constraint", "constraints.txt"]
    here = ["--python", sys.executable, "--no-python-downloads"]
    target = ["--python-version", python, "--python-platform", platform, "--only-binary=:all:"]
    if platform.startswith("aarch64"):  # Faust has no wheel there, and builds as pure Python
        target.append("--no-binary=faust-streaming")
    resolved = subprocess.run([*command, *here, *target], cwd=ROOT, capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
    assert "torch==" not in resolved.stdout
