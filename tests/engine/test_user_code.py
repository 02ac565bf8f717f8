import subprocess
import sys
from functools import partial
from threading import Lock

import numpy as np
import pytest

from earlyrisk import InputError
from earlyrisk.user_code import code_hash, load_code


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("def rule(): ...", "", "also name the object"),
        ("def rule(): ...", ":other", "defines no 'other'; it has: rule"),
        ("\nimport nowhere", ":rule", "line 2: ModuleNotFoundError"),
        ("def rule(:", ":rule", "SyntaxError.*line 1"),
    ],
)
def test_code_that_does_not_load_names_its_place(tmp_path, source, name, cause):
    (tmp_path / "json.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        load_code(f"{tmp_path}/json.py{name}")


def test_the_hash_follows_the_file_and_not_its_folder(tmp_path):
    hashes = []
    for folder, bar in (("a", 0.5), ("b", 0.5), ("b", 0.6)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "mine.py").write_text(f"BAR = {bar}\ndef rule(score): return score > BAR\n")
        hashes.append(code_hash(load_code(f"{tmp_path / folder}/mine.py:rule")))
    assert hashes[0] == hashes[1] != hashes[2]


def test_the_hash_follows_weights_and_arguments():
    class Learned:
        def __init__(self, weight):
            self.weights, self.lock = np.full(3, weight), Lock()

    def closure(weight):
        return lambda: weight

    for make in (Learned, closure, lambda weight: partial(closure, weight=weight)):
        assert code_hash(make(1)) == code_hash(make(1)) != code_hash(make(2))


def test_in_a_script_only_the_definition_and_its_constants_count():
    script = (
        "from earlyrisk.user_code import code_hash\n{}\nprint(code_hash(lambda x: x in {{'a', 'b'}} or BAR))"
    )
    first, same, other = (
        subprocess.check_output([sys.executable, "-c", script.format(lines)])
        for lines in ("BAR = 1", "BAR = 1\nunrelated = 2", "BAR = 2")
    )
    assert first == same != other


def test_the_hash_follows_a_prompt_read_from_a_file_and_not_a_key(tmp_path):
    source = (
        "import pathlib\nPROMPT, API_KEY = pathlib.Path(__file__).with_name('p.txt').read_text().split()\n"
    )
    hashes = []
    for folder, held in enumerate(("die one", "die two", "Die two")):
        (home := tmp_path / str(folder)).mkdir()
        (home / "p.txt").write_text(held)
        (home / "mine.py").write_text(f"{source}def risk(texts): ...")
        hashes.append(code_hash(load_code(f"{home}/mine.py:risk")))
    assert hashes[0] == hashes[1] != hashes[2]
