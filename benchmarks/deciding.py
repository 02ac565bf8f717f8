"""Time `decide` with ten policies on a stored run: `python -m benchmarks.deciding [ROUNDS] [DB]`."""

import os
import random
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from earlyrisk import Post
from earlyrisk.ledger.runs import store_labels
from tests.fixtures.scripted import scripted

SUBJECTS = 2000
POLICIES = [
    f"{name}:{bar}"
    for name in ("threshold", "published", "consecutive", "delay", "falling")
    for bar in (0.5, 0.8)
]


def timed(label, db, *commands):
    started, before = time.perf_counter(), sum(os.times()[2:4])
    for arguments in commands:
        command = [sys.executable, "-m", "earlyrisk", "decide", "--run", "stored", "--db", db, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"{label}: {time.perf_counter() - started:.1f} s, {sum(os.times()[2:4]) - before:.1f} s of CPU")


def main(rounds=1_000_000, db=None):
    """The hard case: nearly every subject reaches the bar, and their rounds are stored interleaved."""
    chance = random.Random(0)
    with TemporaryDirectory() as folder:
        db = db or f"{folder}/ledger.db"
        with scripted(db=db, run="stored") as monitor:
            store_labels(monitor.ledger, "stored", {f"s{n}": int(n % 5 == 0) for n in range(SUBJECTS)})
            for _ in range(int(rounds) // SUBJECTS):
                monitor.feed(Post(f"s{n}", str(chance.random() ** 100)) for n in range(SUBJECTS))
        timed("one command", db, [*(f"--policy={policy}" for policy in POLICIES), "--into=all"])
        timed(
            "ten commands",
            db,
            *([f"--policy={policy}", f"--into=one-{n}"] for n, policy in enumerate(POLICIES)),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
