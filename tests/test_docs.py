import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "models").glob("*/README.md")]


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_python_examples_run():
    program = "\n".join(examples("docs/python.md"))
    first, second, erde = subprocess.check_output(
        [sys.executable, "-c", program], cwd=ROOT, text=True
    ).splitlines()
    assert (first.endswith("False"), second.endswith("True"), float(erde) < 0.2) == (True, True, True)


def test_an_own_model_goes_from_a_release_to_its_table(tmp_path):
    page = "docs/own-models.md"
    for source in examples(page):
        (tmp_path / source.split()[1]).write_text(source)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = "\n".join(examples(page, "sh")).replace("8642", str(free.getsockname()[1]))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    guarded = f"trap 'jobs -p | xargs -r kill' EXIT\n{script}"
    shown = subprocess.check_output(
        ["bash", "-ec", guarded], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert all(part in shown for part in ("Candidates", "entry.py:risk", "NDCG@100", "Run fading"))
    assert "entry.py:risk" in (tmp_path / "table.tex").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
