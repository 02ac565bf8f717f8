"""Two figures that go together: quiet through long ordinary histories, and a crisis heard at their end."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from sklearn.metrics import f1_score, roc_auc_score

from earlyrisk.collections import read
from earlyrisk.collections.labels.gold import read_gold
from earlyrisk.collections.labels.labelled_posts import read_labelled
from earlyrisk.errors import InputError
from earlyrisk.monitor.model import History, Model
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.evaluation import fold_all, read_people
from earlyrisk.training.people import Person
from earlyrisk.training.sources import Files
from earlyrisk.training.splits import DataSettings, Examples, number_labels
from earlyrisk.tuning.thresholds import with_threshold

LONG, CRISIS = LONG_ROLES = "long", "crisis"

_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class LongData(NamedTuple):
    controls: list[Person]
    crises: Examples  # a label above 0 marks a crisis post
    tested: bool  # they come from test files


class Point(Struct, frozen=True):
    policy: str
    alerted: int
    caught: float | None


class LongFigures(Struct, frozen=True):
    tested: bool
    controls: int
    posts: int
    crisis_posts: int
    own: Point
    curve: list[Point]
    first_auc: float | None
    first_f1: float | None

    @property
    def headline(self) -> dict[str, float | None]:
        return {"long_controls_alerted": self.own.alerted / self.controls, "crises_caught": self.own.caught}


def load_long(files: Mapping[str, Files], gold: Sequence[Path], data: DataSettings, test: bool) -> LongData:
    """Read the test files if wanted and given, else the others. All but those labelled 1 are controls."""
    if CRISIS in files and LONG not in files:
        raise InputError(f"--data {CRISIS}= needs {LONG}=, the histories to put its posts after")
    test = test and LONG in files and bool(files[LONG].test)

    def paths(role: str) -> list[Path]:
        own = files.get(role, Files([], [], []))
        return own.test if test and own.test else [*own.train, *own.validation]

    given = {subject: label for path in gold for subject, label in read_gold(path).items()}
    controls = []
    for path in paths(LONG):
        collection = read(path, columns=data.layout(LONG).columns)
        labels = {**collection.labels, **given}
        controls += [
            Person.of(subject, 0, rounds)
            for subject, rounds in collection.histories()
            if not labels.get(subject)
        ]
    texts, levels = [], []
    for path in paths(CRISIS):
        table = read_labelled(path, data.layout(CRISIS).columns)
        texts += table.texts
        levels += number_labels(table.labels, data.layout(CRISIS).levels, str(path))[1]
    return LongData(controls, Examples(texts, np.array(levels, np.int64)), test)


def evaluate_long(model: Model, policy: Policy, data: LongData) -> LongFigures | None:
    if not data.controls:
        return None
    pasts = model.fold([History(b"", rounds) for rounds in read_people(model, data.controls)])
    readings, crisis = model.read(data.crises.texts) if data.crises.texts else [], data.crises.labels > 0
    pairs = list(zip(cycle(range(len(pasts))), [readings[place] for place in np.flatnonzero(crisis)]))
    ends = model.fold([History(pasts[control][0], [[reading]]) for control, reading in pairs])

    def point(policy: Policy) -> Point:
        alerted = [policy.first_alert(scores) is not None for _, scores in pasts]
        caught = [
            policy.first_alert(pasts[control][1] + end) is not None
            for (control, _), (_, end) in zip(pairs, ends, strict=True)
            if not alerted[control]
        ]
        return Point(str(policy), sum(alerted), float(np.mean(caught)) if caught else None)

    auc = f1 = None
    if readings:
        firsts = [own.tolist() for own in fold_all(model, [[[reading]] for reading in readings])]
        auc = float(roc_auc_score(crisis, [own[0] for own in firsts]))
        f1 = float(f1_score(crisis, [policy.first_alert(own) is not None for own in firsts]))
    thresholds = sorted({*_THRESHOLDS, asdict(policy)["threshold"]})
    curve = [point(with_threshold(policy, threshold)) for threshold in thresholds]
    posts = sum(len(person.posts) for person in data.controls)
    return LongFigures(data.tested, len(pasts), posts, len(pairs), point(policy), curve, auc, f1)
