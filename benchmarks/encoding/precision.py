"""Measure how far reduced precision moves a bundle's scores, alerts and F-latency from float32.

python -m benchmarks.encoding.precision PATH [--model M] [--device D] [--subjects N]

PATH is a collection with labels.
"""

import argparse
import os
import random

import numpy as np

from earlyrisk import collections
from earlyrisk.engine.monitor import Monitor
from earlyrisk.engine.scoring import batches
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.records import Assessment, Round


def assess(bundle: str, exact: bool, device: str | None, rounds: list[Round]) -> list[Assessment]:
    os.environ["EARLYRISK_EXACT"] = str(int(exact))
    with Monitor(bundle, device=device) as monitor:
        return [assessment for batch in batches(rounds) for assessment in monitor.feed(batch)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--model", default="default")
    parser.add_argument("--device")
    parser.add_argument("--subjects", type=int, help="use a seeded sample of so many")
    arguments = parser.parse_args()
    collection = collections.read(arguments.path)
    subjects = sorted(collection.labels)
    random.Random(0).shuffle(subjects)
    gold = {subject: collection.labels[subject] for subject in subjects[: arguments.subjects]}
    rounds = [round for round in collection.rounds() if round.subject in gold]

    reduced, exact = (assess(arguments.model, flag, arguments.device, rounds) for flag in (False, True))
    gaps = np.abs([one.score - other.score for one, other in zip(reduced, exact, strict=True)])
    median, high, most = np.quantile(gaps, [0.5, 0.99, 1])
    print(f"{len(gold):,} subjects, {len(gaps):,} scores")
    print(f"gap: median {median:.4f}, p99 {high:.4f}, most {most:.4f}; over 0.01: {(gaps > 0.01).mean():.1%}")
    ours, theirs = ({each.subject: each.k for each in run if each.alert} for run in (reduced, exact))
    moved = sum(ours[subject] != theirs[subject] for subject in ours.keys() & theirs.keys())
    print(f"alerts: {len(ours.keys() ^ theirs.keys())} in one run only, {moved} at another round")
    for name, alerts in {"reduced": ours, "float32": theirs}.items():
        print(f"{name}: {len(alerts)} alerts, F-latency {evaluate(alerts, gold)['f_latency']:.4f}")


if __name__ == "__main__":
    main()
