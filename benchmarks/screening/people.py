"""A bundle on the screening benchmark's test people: by source, under a budget, and its evidence.

python -m benchmarks.screening.people DATA [--model NAME]
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from earlyrisk.cli.output import print_table
from earlyrisk.collections import read
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.fold import MAX_EVIDENCE, WEAKEST_EVIDENCE
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.training.embedding_cache import with_cache
from earlyrisk.training.evaluation import fold_all, read_people
from earlyrisk.training.people import Person
from earlyrisk.tuning.thresholds import Budget

SHOWN = ("tp", "fp", "fn", "tn", "f1", "erde_5", "erde_50", "f_latency")
REPEATS = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds streams/screening, streams/cssrs, streams/twitter_mddl"
    )
    parser.add_argument("--model")
    arguments = parser.parse_args()
    bundle = load_bundle(arguments.model)
    model, policy, random = with_cache(bundle.model), parse_policy(bundle.policy), np.random.default_rng(0)
    streams = arguments.data / "streams"
    with (streams / "cssrs/levels.csv").open() as file:
        forum = {row["subject"] for row in csv.DictReader(file)}
    people, tweeters = load(streams / "screening/test.jsonl"), load(streams / "twitter_mddl/test.jsonl")
    everyone = people + tweeters
    readings = dict(zip((person.subject for person in everyone), read_people(model, everyone), strict=True))
    scores = dict(zip(readings, fold_all(model, list(readings.values())), strict=True))
    everyday = [person for person in people if person.subject not in forum]

    groups = {
        "all": people,
        "support forums": [person for person in people if person.subject in forum],
        "everyday": everyday,
        "Twitter, depression": tweeters,
    }
    rows = []
    for name, group in groups.items():
        alerts = {person.subject: policy.first_alert(scores[person.subject]) for person in group}
        found = evaluate(alerts, {person.subject: person.label for person in group})
        rows.append([name, *(found[key] for key in SHOWN)])
    print_table(f"By source, under {policy}", ["", *SHOWN], rows)
    budgets(policy, [scores[person.subject] for person in people if not person.label], random)
    evidence(model, policy, [(readings[person.subject], scores[person.subject]) for person in people], random)


def load(path):
    collection = read(path)
    return [
        Person.of(subject, collection.labels[subject], rounds) for subject, rounds in collection.histories()
    ]


def budgets(shape, controls, random):
    """Tune on a random half of the controls, and count alerts in the other half."""
    peaks = np.array([own.max() for own in controls])
    rows = []
    for budget in (Budget(0.01), Budget(0.02), Budget(0.05), Budget(0.1), Budget(0.05, 0.95)):
        rates = []
        for _ in range(REPEATS):
            tuned, held_out = np.array_split(random.permutation(len(controls)), 2)
            policy = budget.policy(shape, [controls[place] for place in tuned])
            rates.append(np.mean(peaks[held_out] >= policy.threshold))
        rows.append([budget.rate, budget.confidence, float(np.mean(rates)), float(np.quantile(rates, 0.95))])
    print_table(
        f"Budgets on {len(controls)} controls", ["rate", "confidence", "mean", "95th percentile"], rows
    )


def evidence(model, policy, histories, random):
    """Score the posts up to each alert again, without its evidence and without as many other posts."""
    falls = []
    for rounds, scores in histories:
        k = policy.first_alert(scores) or 0
        weights = np.array([turn[0].weight for turn in rounds[:k]])
        ranked = np.argsort(-weights, kind="stable")
        named = [
            place for place in ranked[:MAX_EVIDENCE] if weights[place] >= WEAKEST_EVIDENCE * weights.max()
        ]
        if k and k >= 2 * len(named):
            others = random.choice(ranked[len(named) :], len(named), replace=False)
            kept = [
                [turn for place, turn in enumerate(rounds[:k]) if place not in out] for out in (named, others)
            ]
            falls.append([scores[k - 1] - own[-1] for own in fold_all(model, kept)])
    named, others = np.array(falls).T
    header = [
        "alerts",
        "fall without the evidence",
        "without other posts",
        "share where the first is greater",
    ]
    print_table("Evidence", header, [[len(falls), named.mean(), others.mean(), np.mean(named > others)]])


if __name__ == "__main__":
    main()
