"""Labelled histories from any collection, cut into people to train on and people to test on."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlyrisk.collections import Collection, read
from earlyrisk.collections.labels.gold import read_gold
from earlyrisk.errors import InputError
from earlyrisk.records import Round
from earlyrisk.training.sources import Files, unsplit
from earlyrisk.training.splits import hold_out

log = logging.getLogger(__name__)


class Person(NamedTuple):
    subject: str
    label: int
    rounds: list[list[str]]  # each post's content

    @classmethod
    def of(cls, subject: str, label: int, rounds: Iterable[Round]) -> "Person":
        return cls(subject, label, [[post.content for post in turn.posts] for turn in rounds])

    @property
    def posts(self) -> list[str]:
        return [post for posts in self.rounds for post in posts]


def labels_of(people: Sequence[Person]) -> np.ndarray:
    return np.array([person.label for person in people], dtype=np.int64)


def load_people(
    files: Files, gold: Sequence[Path], test: float, seed: int, columns: Mapping[str, str] | None = None
) -> tuple[list[Person], list[Person]]:
    """Return the people to train and to test on. Without a test file, the share `test` is held out."""
    collections = {path: read(path, columns=columns) for paths in files for path in paths}
    labels = _labels(collections, gold)
    people, tested = _gather(collections, labels, files.test)
    where = ", ".join(map(str, files.train))
    if not files.test:
        people, tested = split_people(people, test, seed, where)
    if (fewest := np.bincount(labels_of(people), minlength=2).min()) < 2:
        raise InputError(f"{where}: training needs at least 2 subjects of each label, and one has {fewest}")
    return people, tested


def split_people(
    people: Sequence[Person], share: float, seed: int, where: str
) -> tuple[list[Person], list[Person]]:
    kept, held = hold_out(labels_of(people), int(np.ceil(share * len(people))), seed, where)
    return [people[place] for place in kept], [people[place] for place in held]


def _labels(collections: Mapping[Path, Collection], gold: Sequence[Path]) -> dict[Path, dict[str, int]]:
    """Where collections share ids, a gold file labels only the collection that it fits best."""
    ids: dict[Path, set[str]] = defaultdict(set)
    for path, collection in collections.items():
        ids[unsplit(path)] |= set(collection.subjects)
    shared = sum(map(len, ids.values())) > len(set().union(*ids.values()))
    labels = {path: dict(collection.labels) for path, collection in collections.items()}
    for file in gold:
        given = read_gold(file)
        fits = {whole: len(own & given.keys()) / len(own | given.keys()) for whole, own in ids.items()}
        owners = [whole for whole in ids if not shared or fits[whole] == max(fits.values())]
        if shared and len(owners) > 1:
            raise InputError(
                f"--gold {file} fits {' and '.join(map(str, owners))} alike, as they share ids: "
                "put each collection's gold file inside it, and leave out --gold"
            )
        for path in labels:
            labels[path] |= given if unsplit(path) in owners else {}
    for path, collection in collections.items():
        if labels[path].keys().isdisjoint(collection.subjects):
            raise InputError(f"{path}: no subject has a label: add --gold FILE")
    return labels


def _gather(
    collections: Mapping[Path, Collection], labels: Mapping[Path, Mapping[str, int]], tests: Sequence[Path]
) -> tuple[list[Person], list[Person]]:
    """Return each person once, among those to train or to test on. Whoever is tested is not trained on.

    An id names one person only within a collection, unless another repeats their label and their history.
    """
    namesakes: dict[str, list[tuple[Path, Person]]] = defaultdict(list)
    groups: tuple[list[Person], list[Person]] = [], []
    for path in sorted(collections, key=lambda path: path not in tests):
        for subject, rounds in collections[path].histories():
            if subject not in labels[path]:
                continue
            new = Person.of(subject, labels[path][subject], rounds)
            for origin, known in namesakes[subject]:
                repeated = all(old == own for old, own in zip(known.rounds, new.rounds, strict=False))
                if known.label == new.label and (repeated or unsplit(origin) == unsplit(path)):
                    if (origin in tests) == (path in tests):
                        known.rounds.extend(new.rounds[len(known.rounds) :] if repeated else new.rounds)
                    break
            else:
                namesakes[subject].append((path, new))
                groups[path in tests].append(new)
    if shared := sum(len(people) > 1 for people in namesakes.values()):
        log.warning("%d ids occur in several collections, and count as a different person in each", shared)
    return groups
