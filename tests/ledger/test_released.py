"""What each release wrote still opens. The samples in `released/` are never made again."""

import shutil
from pathlib import Path

import pytest

from earlyrisk import Monitor, Post, read
from earlyrisk.ledger.queries import run_alerts, run_counts, run_summary
from earlyrisk.stream import messages

RELEASES = sorted(Path(__file__).with_name("released").iterdir())


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_run_resumes_from_its_bundle_ledger_and_messages(release, tmp_path):
    ledger = shutil.copy(release / "ledger.db", tmp_path)
    with Monitor(release / "bundle", db=ledger, run="sample", keep_text=True) as monitor:
        sent = [
            messages.decode(line, "unused") for line in (release / "messages.jsonl").read_bytes().splitlines()
        ]
        assert monitor.feed([*read(release / "posts.jsonl").rounds(), *sent]) == []
        assert run_counts(monitor.ledger, monitor.run)["rejected"] == 0
        (made,) = monitor.feed(Post("b", "gloom", "new"))  # the streak and the evidence began in that release
        assert sorted(evidence.k for evidence in made.alert.evidence) == [2, 3]
        assert [(alert.subject, alert.k) for alert in run_alerts(monitor.ledger, monitor.run)] == [
            ("a", 2),
            ("b", 3),
        ]
        assert run_summary(monitor.ledger, monitor.run)["metrics"]["tp"] == 2
