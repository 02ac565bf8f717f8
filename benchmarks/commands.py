"""Wall time and peak memory of each command, on one post, on a usual collection and on ten times that.

python benchmarks/commands.py [POSTS ...]

The posts are invented, and the model is the shipped `light`, so that the encoder's time hides nothing.
A subject has 25 posts. One subject in five is at risk, and gets an alert and two follow-ups.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

WORDS = "today work tired friend music walk rain exam sleep cannot never always feel want home alone"
CRISIS = "I want to die. I am suicidal and I will kill myself. " * 5
FEED = "import earlyrisk as e; e.Monitor('light').feed(e.read('posts.jsonl').rounds())"
COMMANDS = {
    "`--help`": "--help",
    "`inspect`": "inspect posts.jsonl",
    "`convert`": "convert posts.jsonl",
    "`score`": "score posts.jsonl --model light",
    "`run`": "run posts.jsonl --model light --run first",
    "`run` again": "run posts.jsonl --model light --run first",
    "Python `read` and `feed`": None,
    "`status`": "status",
    "`review`": "review s0 --verdict confirmed",
    **{f"`export {what}`": f"export {what}" for what in ("alerts", "followups", "reviews", "rejections")},
    "`export scores`": "export scores -o scores.jsonl",
    "`export scores` as CSV": "export scores -o scores.csv",
    "`export chunks`": "export chunks -o chunks",
    "`export decisions`": "export decisions -o decisions.txt",
    "`evaluate`": "evaluate decisions.txt --gold posts.gold.txt",
    "`tune`": "tune",
    "`report`": "report -o report.html",
    "`decide`": "decide --policy published --into second",
    "`forget`": "forget s0",
}


def invent(folder, posts):
    rng, words, subjects = random.Random(0), WORDS.split(), max(1, posts // 25)
    with (folder / "posts.jsonl").open("w") as file:
        for number in range(posts):
            k, subject = divmod(number, subjects)
            text = CRISIS if subject % 5 == k % 10 == 0 else " ".join(rng.choices(words, k=60))
            file.write(json.dumps({"subject": f"s{subject}", "text": text}) + "\n")
    (folder / "posts.gold.txt").write_text("".join(f"s{n} {int(n % 5 == 0)}\n" for n in range(subjects)))


def measure(command, folder, memory=True):
    """A child's peak is never less than its parent's, so only a small process can measure memory."""
    arguments = ["-m", "earlyrisk", *command.split()] if command else ["-c", FEED]
    started, quiet = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], cwd=folder, **quiet).pid, 0)
    cost = f"{time.monotonic() - started:.2f} s" + f", {usage.ru_maxrss // 1024} MB" * memory
    return "refused" if status else cost


def main(sizes):
    columns = {}
    for posts in sizes:
        with TemporaryDirectory() as name:
            invent(Path(name), posts)
            columns[f"{posts:,}"] = [measure(command, name) for command in COMMANDS.values()]
    rule = ["---"] * (1 + len(columns))
    for row in (["Posts", *columns], rule, *zip(COMMANDS, *columns.values(), strict=True)):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main(map(int, sys.argv[1:] or (1, 10_000, 100_000)))
