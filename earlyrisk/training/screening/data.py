"""Reads what a screening recipe trains and tests on. No test text is left in any head's training."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlyrisk.collections import read
from earlyrisk.collections.columns import Columns
from earlyrisk.models.screening.heads import SIGNALS
from earlyrisk.training.behaviour import Suite
from earlyrisk.training.job import Job
from earlyrisk.training.long_histories import LONG_ROLES, LongData, load_long
from earlyrisk.training.people import Person, load_people
from earlyrisk.training.recipe import load_examples
from earlyrisk.training.screening.corpus import BACKGROUND
from earlyrisk.training.screening.settings import PeopleSettings
from earlyrisk.training.sources import Files
from earlyrisk.training.splits import Examples, Task, load_tasks, text_key
from earlyrisk.tuning.training_subjects import fingerprint


class Data(NamedTuple):
    people: list[Person]
    tested: list[Person]
    tasks: dict[str, Task]
    tables: dict[str, Examples]  # what each signal trains on, and the background
    fingerprints: list[int]  # of `people`, and of the background's writers
    suite: Suite | None
    long: LongData  # to report on


def load_data(job: Job, settings: PeopleSettings, files: Mapping[str, Files] | None = None) -> Data:
    """A trainer with roles of its own gives `files`."""
    files = files or job.files("risk", optional=(*SIGNALS, BACKGROUND, *LONG_ROLES))
    people, tested = load_people(
        files["risk"], job.gold, settings.data.test, settings.data.seed, settings.data.layout("risk").columns
    )
    tasks = load_tasks({role: files[role] for role in SIGNALS if role in files}, settings.data)
    tables = {role: task.train.plus(task.validation) for role, task in tasks.items()}
    fingerprints = [fingerprint(person.subject, person.rounds[0]) for person in people]
    if BACKGROUND in files:
        known = {person.subject for person in (*people, *tested)}
        texts: list[str] = []
        for path in chain(*files[BACKGROUND]):
            posts, writers = _everyday(path, known, settings.data.layout(BACKGROUND).columns)
            texts += posts
            fingerprints += writers
        tables[BACKGROUND] = Examples(texts, np.zeros(len(texts), np.int64)).distinct()

    held_out = {text_key(text) for task in tasks.values() for text in task.test.texts}
    held_out |= {text_key(post) for person in tested for post in person.posts}
    return Data(
        [_without(person, held_out) for person in people],
        tested,
        tasks,
        {role: table.without(held_out) for role, table in tables.items()},
        fingerprints,
        load_examples(settings.behaviour, Suite) if settings.behaviour else None,
        load_long(files, job.gold, settings.data, test=settings.score_test),
    )


def _everyday(path: Path, known: set[str], columns: Columns) -> tuple[list[str], list[int]]:
    """Return the posts and fingerprints of all who are neither labelled 1 here nor among the people."""
    collection = read(path, columns=columns)
    left_out = known | {subject for subject, label in collection.labels.items() if label}
    writers = [
        rounds[0].content_hash() for subject, rounds in collection.histories() if subject not in left_out
    ]
    return [post.content for post in collection.posts() if post.subject not in left_out], writers


def _without(person: Person, keys: set[str]) -> Person:
    rounds = [[post for post in posts if text_key(post) not in keys] for posts in person.rounds]
    return person._replace(rounds=rounds)
