"""Time and memory of `earlyrisk train screening` on a large collection, from an empty cache and again.

python -m benchmarks.screening.own_collection COLLECTION [--posts N] [--set KEY=VALUE]...

The collection's people are repeated up to that size, and each post gets a number so that no two are alike.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.screening.people import load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collection", type=Path)
    parser.add_argument("--posts", type=int, default=170_000)
    arguments, changes = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write(load(arguments.collection), arguments.posts, folder)
        train = [sys.executable, "-m", "earlyrisk", "train", "screening", "--data", "people.jsonl", *changes]
        tries = {
            "first": [],
            "another measure": ["--set", "measure=erde_5"],
            "other heads": ["--set", "seed=1"],
        }
        for name, more in tries.items():
            environment = os.environ | {"EARLYRISK_CACHE": str(folder / "cache")}
            child = subprocess.Popen([*train, *more, "--out", "bundle"], cwd=folder, env=environment)
            _, status, used = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"{name}: training failed")
            print(
                f"{name}: {used.ru_utime + used.ru_stime:.0f} CPU s, {used.ru_maxrss / 2**20:.2f} GB",
                flush=True,
            )


def write(people, size, folder):
    count = 0
    with (folder / "people.jsonl").open("w") as posts, (folder / "people.gold.txt").open("w") as gold:
        for number, person in enumerate(cycle(people)):
            print(f"s{number} {person.label}", file=gold)
            for post in person.posts[: size - count]:
                count += 1
                print(json.dumps({"subject": f"s{number}", "text": f"{post} {count}"}), file=posts)
            if count == size:
                return


if __name__ == "__main__":
    main()
