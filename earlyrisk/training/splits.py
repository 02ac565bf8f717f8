"""Labelled posts, cut into training, validation and test sets that share no text."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import Meta, Struct, field
from sklearn.model_selection import train_test_split

from earlyrisk.collections.labels.labelled_posts import read_labelled
from earlyrisk.errors import InputError
from earlyrisk.training.sources import Files

Level = str | int | list[str | int]  # a list merges its labels into one level

MOST_LEVELS = 20
_RANKS = (
    r"no|false|negative|none|normal|control|healthy|minimum|minimal"
    r"|(not?|non) ?(depress|stress|suicid|at risk)\w*",
    r"mild|low",
    r"moderate|medium|yes|true|positive|(depress|stress|suicid)\w*|(at )?risk|self harm",
    r"moderately severe",
    r"severe|high",
)

Share = Annotated[float, Meta(ge=0, le=0.45)]
Role = Literal[
    "risk", "depression", "stress", "severity", "source", "background", "long", "crisis", "passages"
]


def number_labels(labels: Sequence[str], levels: Sequence[Level], where: str) -> tuple[list[str], list[int]]:
    """Return the names of the levels, and each label's place among them."""
    keys = [_key(label) for label in labels]
    if len(found := Counter(keys)) > MOST_LEVELS:
        raise InputError(
            f"{where}: the label column has {len(found)} values: name another with --columns label=NAME"
        )
    groups = [[_key(name) for name in (level if isinstance(level, list) else [level])] for level in levels]
    groups = groups or [[key] for key in _ordered(list(found), where)]
    places = {key: place for place, group in enumerate(groups) for key in group}
    if unknown := sorted(found.keys() - places.keys()):
        raise InputError(f"{where}: data.levels does not list the label {_shown(unknown)}")
    if len(groups) < 2:
        raise InputError(f"{where}: every text has the same label, so there is nothing to learn")
    names = [" + ".join([key for key in group if key in found] or group) for group in groups]
    return names, [places[key] for key in keys]


def _key(label: str | int) -> str:
    try:
        return f"{float(label):g}"
    except ValueError:
        return re.sub(r"[\s_-]+", " ", str(label).casefold()).strip()


def _ordered(keys: list[str], where: str) -> list[str]:
    if all(numbers := [re.fullmatch(r"(?:level ?)?(-?\d+(?:\.\d+)?)", key) for key in keys]):
        ranks = [float(number[1]) for number in numbers if number]
    else:
        ranks = [rank for key in keys for rank, names in enumerate(_RANKS) if re.fullmatch(names, key)]
    if len(set(ranks)) != len(keys):
        raise InputError(
            f"{where}: the order of the labels {_shown(keys)} is not plain: "
            """list them, least severe first, as --set 'data.levels=["a","b"]'"""
        )
    return [key for _, key in sorted(zip(ranks, keys, strict=True))]


def _shown(keys: Sequence[str]) -> str:
    # A long label is most likely a post in the wrong column.
    return ", ".join(f'"{key}"' if len(key) <= 24 else f"({len(key)} characters)" for key in keys)


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    columns: dict[str, str] = {}  # as --columns names them
    levels: list[Level] = []


class DataSettings(Layout, frozen=True):
    validation: Share = 0.1  # of the texts, where no file is given for it
    test: Share = 0.2
    seed: Annotated[int, Meta(ge=0)] = 13
    of: dict[Role, Layout] = field(default_factory=dict)  # a role's own columns and levels

    def layout(self, role: str) -> Layout:
        own = next((layout for name, layout in self.of.items() if name == role), Layout())
        return Layout(self.columns | own.columns, own.levels or self.levels)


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
    tasks = {role: _load(paths, settings.layout(role), settings) for role, paths in files.items()}
    tested = {text_key(text) for task in tasks.values() for text in task.test.texts}
    held_out = tested | {text_key(text) for task in tasks.values() for text in task.validation.texts}
    for role, task in tasks.items():
        tasks[role] = task._replace(
            train=task.train.without(held_out), validation=task.validation.without(tested)
        )
        if not tasks[role].train.texts:
            raise InputError(f"{_named(files[role].train)}: every text is also a test or validation text")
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
    texts: list[str] = []
    names: list[str] = []
    writers: dict[str, str] = {}  # by text
    ends = [0]
    for paths in files:
        for path in paths:
            table = read_labelled(path, layout.columns)
            texts += table.texts
            names += table.labels
            for text, subject in zip(table.texts, table.subjects, strict=True):
                writers.setdefault(text, subject)
        ends.append(len(texts))
    where = _named(files.train)
    levels, labels = number_labels(names, layout.levels, _named([path for paths in files for path in paths]))
    everything = Examples(texts, np.array(labels, dtype=np.int64))
    train, validation, test = (everything.take(range(*ends[at : at + 2])) for at in range(3))
    train = train.distinct().without({text_key(text) for text in test.texts + validation.texts})
    total = len(_by_writer(train, writers))
    if not files.test:
        train, test = _cut(train, writers, int(np.ceil(total * settings.test)), settings.seed, where)
    if not files.validation:
        count = int(np.ceil(total * settings.validation))
        train, validation = _cut(train, writers, count, settings.seed, where)
    return Task(levels, train, validation, test, len(texts))


def _by_writer(examples: Examples, writers: Mapping[str, str]) -> list[list[int]]:
    """Return the places of each writer's texts. A text by nobody stands alone."""
    groups: dict[str | int, list[int]] = {}
    for place, text in enumerate(examples.texts):
        groups.setdefault(writers[text] or place, []).append(place)
    return list(groups.values())


def _cut(
    examples: Examples, writers: Mapping[str, str], count: int, seed: int, where: str
) -> tuple[Examples, Examples]:
    """Hold out all texts of `count` writers, or a model could pass its test by knowing who wrote."""
    groups, labels = _by_writer(examples, writers), examples.labels.tolist()
    sizes = Counter(labels)
    strata = np.array([min((labels[place] for place in group), key=sizes.__getitem__) for group in groups])
    if len(groups) < len(labels):
        where += f", split by its {len(groups)} subjects (--columns subject=- splits by row)"
        # A writer stands for their rarest label, which can leave a common label with one writer.
        tally = np.bincount(strata)
        strata[tally[strata] == 1] = tally.argmax()
    kept, held = (
        examples.take(place for group in part for place in groups[group])
        for part in hold_out(strata, count, seed, where)
    )
    return kept, held


def _named(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))
