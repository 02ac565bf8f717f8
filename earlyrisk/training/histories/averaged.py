"""Training any classifier of posts on packed segments, each with its subject's label."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from earlyrisk.errors import InputError
from earlyrisk.models.histories.packing import segments
from earlyrisk.text.clean import CLEANING
from earlyrisk.training.histories.results import train_histories
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, split_people
from earlyrisk.training.posts.trial import Trial
from earlyrisk.training.splits import Examples, Task
from earlyrisk.training.systems import SYSTEMS


class Settings(Struct, frozen=True):
    """The recipe's other keys are the classifier's."""

    classifier: Literal["classical", "recurrent", "transformer"]
    segment_words: Annotated[int, Meta(ge=1)] = 300


def train(job: Job) -> dict[str, Any]:
    own = job.recipe.settings(Settings)
    family = import_module(SYSTEMS[own.classifier])
    others = {key: value for key, value in job.recipe.values.items() if key not in own.__struct_fields__}
    settings = replace(job.recipe, values=others).settings(family.Settings)
    if unused := others.keys() & {
        "grid",
        "repeats",
        "refit",
        "signals",
        "transfer",
        "alert_from",
        "score_test",
    }:
        raise InputError(f"recipe {job.recipe.name}: a model of histories takes no {min(unused)}")

    def fit(people: Sequence[Person]) -> str:
        groups = split_people(people, settings.data.validation, settings.data.seed, "--data")
        train, validation = (_examples(group, own.segment_words) for group in groups)
        task = Task(["control", "at risk"], train, validation, train.take([]), len(train.texts))
        trial = Trial({"risk": task}, None, job.out, job.scratch, job.recipe.seed, job.device)
        config = {"classifier": family.fit(settings, trial), "segment_words": own.segment_words}
        job.seal("averaged", config | {"cleaning": CLEANING})
        return ""

    return train_histories(job, settings.data, fit)


def _examples(people: Sequence[Person], size: int) -> Examples:
    packed = [(text, person.label) for person in people for text in segments(person.posts, size)]
    return Examples([text for text, _ in packed], np.array([label for _, label in packed], dtype=np.int64))
