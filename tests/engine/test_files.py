import errno
import os
import subprocess
import sys

import pytest

from earlyrisk.files import private_file
from tests.fixtures.scripted import play


def test_an_export_is_private_even_over_a_public_file_behind_a_link(cli, tmp_path):
    play("earlyrisk.db", "trial", {"a": [0.9]})
    (tmp_path / "old.jsonl").touch(0o644)
    (tmp_path / "link.jsonl").symlink_to("old.jsonl")
    assert cli("export", "alerts", "-o", "link.jsonl").code == 0
    assert (tmp_path / "old.jsonl").stat().st_mode & 0o777 == 0o600
    assert '"subject":"a"' in (tmp_path / "old.jsonl").read_text()


def test_a_full_disk_leaves_the_old_file_whole_and_names_it(tmp_path):
    (path := tmp_path / "out.csv").write_text("good")
    with pytest.raises(OSError, match=r"out\.csv"), private_file(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "good")


def test_standard_output_is_written_and_not_replaced(tmp_path):
    play(tmp_path / "l.db", "trial", {"a": [0.9]})
    command = [sys.executable, "-m", "earlyrisk", "export", "decisions", "-o", "/dev/stdout", "--db"]
    with (tmp_path / "log").open("w+") as log:
        print("before", file=log, flush=True)
        subprocess.run([*command, tmp_path / "l.db"], stdout=log, check=True)
        log.seek(0)
        assert log.read() == "before\na 1 1\n"


@pytest.mark.parametrize("name", ["earlyrisk.db", "earlyrisk.db-wal"])
def test_the_ledger_is_never_written_over(cli, name):
    play("earlyrisk.db", "trial", {"a": [0.9]})
    assert "is the ledger itself" in cli("export", "alerts", "-o", name).err
    assert len(cli("export", "alerts").lines) == 1
