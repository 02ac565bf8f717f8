"""Time `decide` with one policy and with ten, from a stored run and from a file.

python -m benchmarks.deciding FOLDER [ROUNDS] [DB]

The run and its scores are invented once, and kept in FOLDER. This is the hard case: nearly every subject
reaches the bar, and their rounds are stored interleaved.
"""

import random
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

from benchmarks.commands import measure
from earlyrisk import Post
from earlyrisk.ledger.runs import store_labels
from tests.fixtures.scripted import scripted

ROUNDS_EACH = 500
POLICIES = [
    f"--policy={name}:{bar}"
    for name in ("threshold", "published", "consecutive", "delay", "falling")
    for bar in (0.5, 0.8)
]


def invent(db, rounds, table):
    chance, subjects = random.Random(0), [f"s{n}" for n in range(rounds // ROUNDS_EACH)]
    with scripted(db=db, run="stored") as monitor:
        store_labels(monitor.ledger, "stored", {subject: int(chance.random() < 0.2) for subject in subjects})
        for k in range(ROUNDS_EACH):
            monitor.feed(Post(subject, str(chance.random() ** 100), str(k)) for subject in subjects)
    export = ["export", "scores", "--db", db, "--run", "stored", "-o", table]
    subprocess.run([sys.executable, "-m", "earlyrisk", *export], check=True)


def main(folder, rounds="1000000", db=None):
    table = Path(folder, f"{rounds}.csv").resolve()
    db = db or str(table.with_suffix(".db"))
    if not table.exists():
        invent(db, int(rounds), table)
    for source, given in (("a run", "--run=stored"), ("a file", table.name)):
        for policies in (POLICIES[:1], POLICIES):
            command = f"decide {given} --db={db} --into={uuid4().hex} {' '.join(policies)}"
            print(f"{len(policies)} from {source}: {measure(command, folder, memory=False)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
