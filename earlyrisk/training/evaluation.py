"""Whole histories through a model, as a monitor would score them."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from earlyrisk.monitor.model import History, Model, Reading
from earlyrisk.training.people import Person

_PEOPLE_AT_ONCE = 16


def read_people(model: Model, people: Sequence[Person]) -> list[list[list[Reading]]]:
    """Return each person's readings, by round."""
    histories = []
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        group = people[start : start + _PEOPLE_AT_ONCE]
        readings = iter(model.read([post for person in group for post in person.posts]))
        histories += [[list(islice(readings, len(posts))) for posts in person.rounds] for person in group]
    return histories


def fold_all(model: Model, histories: Sequence[Sequence[Sequence[Reading]]]) -> list[np.ndarray]:
    """Return each history's score after each round."""
    return [np.array(scores) for _, scores in model.fold([History(b"", rounds) for rounds in histories])]
