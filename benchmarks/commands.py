"""Wall time and peak memory of each command, on one post, on a usual collection and on ten times that.

python benchmarks/commands.py [--posts 10000]

The posts are invented, and the model is the shipped `light`, so that the encoder's time hides nothing.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

WORDS = [
    "today",
    "work",
    "tired",
    "friend",
    "music",
    "walk",
    "rain",
    "exam",
    "sleep",
    "cannot",
    "never",
    "always",
    "feel",
    "want",
    "home",
    "alone",
]
FEED = "import earlyrisk as e; e.Monitor('light').feed(e.read('posts.jsonl').rounds())"
COMMANDS = {
    "`--help`": "--help",
    "`inspect`": "inspect posts.jsonl",
    "`convert`": "convert posts.jsonl",
    "`score`": "score posts.jsonl --model light",
    "`run`": "run posts.jsonl --model light",
    "`run` again": "run posts.jsonl --model light",
    "Python `read` and `feed`": None,
    "`status`": "status",
    "`export scores`": "export scores",
    "`export decisions`": "export decisions -o decisions.txt",
    "`evaluate`": "evaluate decisions.txt --gold posts.gold.txt",
    "`tune`": "tune",
    "`report`": "report -o report.html",
    "`forget`": "forget s0",
}


def invent(folder, posts):
    rng, subjects = random.Random(0), max(1, posts // 25)
    with (folder / "posts.jsonl").open("w") as file:
        for number in range(posts):
            text = " ".join(rng.choices(WORDS, k=60))
            file.write(json.dumps({"subject": f"s{number % subjects}", "text": text}) + "\n")
    (folder / "posts.gold.txt").write_text("".join(f"s{n} {int(n % 5 == 0)}\n" for n in range(subjects)))


def measure(command, folder):
    arguments = ["-m", "earlyrisk", *command.split()] if command else ["-c", FEED]
    started, quiet = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], cwd=folder, **quiet).pid, 0)
    return "refused" if status else f"{time.monotonic() - started:.2f} s, {usage.ru_maxrss // 1024} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=10_000)
    usual = parser.parse_args().posts
    columns = {}
    for posts in (1, usual, 10 * usual):
        with TemporaryDirectory() as name:
            invent(Path(name), posts)
            columns[f"{posts:,}"] = [measure(command, name) for command in COMMANDS.values()]
    for row in (["Posts", *columns], ["---"] * 4, *zip(COMMANDS, *columns.values(), strict=True)):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
