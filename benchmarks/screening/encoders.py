"""Frozen encoders: a cross-validated linear probe on training data, against speed on one sample of posts.

python -m benchmarks.screening.encoders DATA
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler

from benchmarks.screening.people import load
from earlyrisk.collections.labels.labelled_posts import read_labelled
from earlyrisk.models.encoder import EncoderSpec, load_encoder
from earlyrisk.text.normalise import plain

ENCODERS = [
    ("sentence-transformers/all-MiniLM-L6-v2", None),
    ("sentence-transformers/all-MiniLM-L6-v2", 4),
    ("sentence-transformers/all-MiniLM-L12-v2", None),
    ("intfloat/e5-small-v2", None),
]
FIRST_POSTS = 3
STRESS_POSTS = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds streams/cssrs and dreaddit")
    data = parser.parse_args().data
    people = load(data / "streams/cssrs/train.jsonl")
    texts, labels, _ = read_labelled(data / "dreaddit/dreaddit-train.csv")
    tasks = [
        ([person.posts[:FIRST_POSTS] for person in people], [person.label for person in people]),
        ([[text] for text in texts[:STRESS_POSTS]], labels[:STRESS_POSTS]),
    ]
    print("| Encoder | Layers | Risk AUC | Stress AUC | Posts per CPU second |\n|---|---|---|---|---|")
    for name, layers in ENCODERS:
        encoder = load_encoder(EncoderSpec(name, window=128, layers=layers), "cpu")
        (risk, speed), (stress, _) = (probe(encoder, *task) for task in tasks)
        print(f"| {name} | {layers or 'all'} | {risk:.3f} | {stress:.3f} | {speed:.0f} |", flush=True)


def probe(encoder, groups, labels):
    posts = [plain(post) for group in groups for post in group]
    started = time.process_time()
    vectors, owners, _ = encoder.embed(posts)
    speed = len(posts) / (time.process_time() - started)
    group_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))[owners]
    means = StandardScaler().fit_transform(
        [vectors[group_of == group].mean(0) for group in range(len(groups))]
    )
    folds = RepeatedStratifiedKFold(n_repeats=3, random_state=0)
    return cross_val_score(
        LogisticRegression(C=0.003), means, labels, cv=folds, scoring="roc_auc"
    ).mean(), speed


if __name__ == "__main__":
    main()
