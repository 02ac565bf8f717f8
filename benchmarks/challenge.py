"""Time of a challenge round against `earlyrisk rehearse`, with and without the model's share.

python benchmarks/challenge.py --subjects 2000 --runs 5 --model light
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from reading import invent_texts

from earlyrisk.challenge.client import take_part
from earlyrisk.challenge.connection import Connection
from earlyrisk.challenge.entrants import Team
from earlyrisk.challenge.protocols import PROTOCOLS


def timed(function, spans):
    def call(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        spans.append((started, time.perf_counter()))
        return result

    return call


def measure(url, db, options):
    systems = [(options.model, f"threshold:0.{5 + run}") for run in range(options.runs)]
    team, rounds, model_calls = Team("bench", systems, db), [], []
    team.assess = timed(team.assess, rounds)
    model = team.entrants[0].monitor.bundle.model
    model.read, model.fold = timed(model.read, model_calls), timed(model.fold, model_calls)
    take_part(Connection(url, "rehearsal", PROTOCOLS[options.protocol], 10), team)

    whole, rest = [], []
    for (start, _), (end, _) in pairwise(rounds):
        whole.append(end - start)
        rest.append(whole[-1] - sum(stop - begin for begin, stop in model_calls if start <= begin < end))
    for name, seconds in (("whole round", whole), ("without the model", rest)):
        print(f"{name}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--model", default="light")
    parser.add_argument("--protocol", choices=PROTOCOLS, default="writings")
    options = parser.parse_args()
    texts = invent_texts()
    with tempfile.TemporaryDirectory() as folder:
        posts = Path(folder, "posts.jsonl")
        with posts.open("w") as file:
            for n in range(options.subjects * options.rounds):
                post = {
                    "subject": f"s{n % options.subjects}",
                    "time": 10**9 + n,
                    "text": texts[n % len(texts)],
                }
                print(json.dumps(post), file=file)
        command = [
            sys.executable,
            "-m",
            "earlyrisk",
            "rehearse",
            posts,
            "--port",
            "0",
            "--token",
            "rehearsal",
        ]
        command += ["--runs", str(options.runs), "--protocol", options.protocol]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                url = next(word for word in server.stderr.readline().split() if word.startswith("http"))
                measure(url, f"{folder}/ledger.db", options)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
