"""Labelled histories from any collection, cut into people to train on and people to test on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlyrisk.collections import read
from earlyrisk.collections.labels.gold import read_gold
from earlyrisk.errors import InputError
from earlyrisk.training.sources import Files
from earlyrisk.training.splits import hold_out


class Person(NamedTuple):
    subject: str
    label: int
    rounds: list[list[str]]  # each post's content

    @property
    def posts(self) -> list[str]:
        return [post for posts in self.rounds for post in posts]


def labels_of(people: Sequence[Person]) -> np.ndarray:
    return np.array([person.label for person in people], dtype=np.int64)


def load_people(
    files: Files, gold: Sequence[Path], test: float, seed: int, columns: Mapping[str, str] | None = None
) -> tuple[list[Person], list[Person]]:
    """Return the people to train and to test on. Without a test file, the share `test` is held out."""
    labels = {subject: label for path in gold for subject, label in read_gold(path).items()}
    tested = _read(files.test, labels, columns)
    known = {person.subject for person in tested}
    people = [
        person
        for person in _read([*files.train, *files.validation], labels, columns)
        if person.subject not in known
    ]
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


def _read(paths: Sequence[Path], gold: Mapping[str, int], columns: Mapping[str, str] | None) -> list[Person]:
    people: dict[str, Person] = {}
    for path in paths:
        collection = read(path, columns=columns)
        labels = {**collection.labels, **gold}
        if not labels.keys() & set(collection.subjects):
            raise InputError(f"{path}: no subject has a label: add --gold FILE")
        for subject, rounds in collection.histories():
            if subject in labels:
                person = people.setdefault(subject, Person(subject, labels[subject], []))
                person.rounds.extend([post.content for post in turn.posts] for turn in rounds)
    return list(people.values())
