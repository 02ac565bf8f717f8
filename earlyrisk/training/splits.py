"""Labelled posts, cut into training, validation and test sets that share no text."""

from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field
from sklearn.model_selection import train_test_split

from earlyrisk.collections.columns import check_columns
from earlyrisk.collections.labelled import read_labelled
from earlyrisk.errors import InputError
from earlyrisk.training.levels import Level, number_labels
from earlyrisk.training.sources import Files

Share = Annotated[float, Meta(ge=0, le=0.45)]


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    columns: dict[str, str] = {}  # as --columns names them
    levels: list[Level] = []


class DataSettings(Layout, frozen=True):
    validation: Share = 0.1  # of the texts, where no file is given for it
    test: Share = 0.2
    seed: Annotated[int, Meta(ge=0)] = 13
    of: dict[str, Layout] = field(default_factory=dict)  # a role's own columns and levels


class Examples(NamedTuple):
    texts: list[str]
    labels: np.ndarray

    def take(self, places: Iterable[int]) -> "Examples":
        places = list(places)
        return Examples([self.texts[place] for place in places], self.labels[places])

    def without(self, keys: Container[str]) -> "Examples":
        return self.take(place for place, text in enumerate(self.texts) if text_key(text) not in keys)

    def distinct(self) -> "Examples":
        firsts = {text_key(text): place for place, text in reversed(list(enumerate(self.texts)))}
        return self.take(sorted(firsts.values()))

    def plus(self, other: "Examples") -> "Examples":
        return Examples(self.texts + other.texts, np.concatenate([self.labels, other.labels]))


class Task(NamedTuple):
    levels: list[str]
    train: Examples
    validation: Examples
    test: Examples
    rows: int  # as read, before repeats were dropped


def text_key(text: str) -> str:
    """Texts that differ only in case and spacing are the same."""
    return " ".join(text.casefold().split())


def load_tasks(files: Mapping[str, Files], settings: DataSettings) -> dict[str, Task]:
    """Read each role. A test file stays whole; no text that any role holds out is in any role's training."""
    tasks = {role: _load(paths, settings.of.get(role, settings), settings) for role, paths in files.items()}
    tested = {text_key(text) for task in tasks.values() for text in task.test.texts}
    held_out = tested | {text_key(text) for task in tasks.values() for text in task.validation.texts}
    for role, task in tasks.items():
        tasks[role] = task._replace(
            train=task.train.without(held_out), validation=task.validation.without(tested)
        )
        if absent := sorted(set(range(len(task.levels))) - set(tasks[role].train.labels)):
            raise InputError(
                f'{_named(files[role].train)}: no text to train on has the label "{task.levels[absent[0]]}"'
            )
    return tasks


def hold_out(labels: np.ndarray, count: int, seed: int, where: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the places that stay, and those of `count` others with each label in its share."""
    places = np.arange(len(labels))
    if not count:
        return places, places[:0]
    try:
        return train_test_split(
            places, test_size=max(count, len(set(labels))), stratify=labels, random_state=seed
        )
    except ValueError:
        rarest = min(np.unique(labels, return_counts=True)[1], default=0)
        raise InputError(
            f"{where}: too few examples to hold some out: the rarest label has {rarest} left"
        ) from None


def _load(files: Files, layout: Layout, settings: DataSettings) -> Task:
    columns = check_columns(settings.columns | layout.columns)
    if "sheet" in columns:
        raise InputError(
            "a table of labelled posts cannot be chosen by sheet: save that sheet as its own file"
        )
    texts: list[str] = []
    names: list[str] = []
    ends = [0]
    for paths in files:
        for path in paths:
            table = read_labelled(path, columns.get("text"), columns.get("label"))
            texts += table.texts
            names += table.labels
        ends.append(len(texts))
    where = _named(files.train)
    levels, labels = number_labels(
        names, layout.levels or settings.levels, _named([path for paths in files for path in paths])
    )
    everything = Examples(texts, np.array(labels, dtype=np.int64))
    train, validation, test = (everything.take(range(*ends[at : at + 2])) for at in range(3))
    train = train.distinct().without({text_key(text) for text in test.texts + validation.texts})
    total = len(train.texts)
    if not files.test:
        train, test = map(
            train.take, hold_out(train.labels, int(np.ceil(total * settings.test)), settings.seed, where)
        )
    if not files.validation:
        count = int(np.ceil(total * settings.validation))
        train, validation = map(train.take, hold_out(train.labels, count, settings.seed, where))
    return Task(levels, train, validation, test, len(texts))


def _named(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))
