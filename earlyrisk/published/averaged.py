"""The mean of a classifier's probabilities over a subject's segments, and its trainer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import check_cleaning
from earlyrisk.published.histories import Placed, Segmented
from earlyrisk.published.histories_training import train_histories
from earlyrisk.published.posts import Classifier, load_classifier
from earlyrisk.published.posts_training import Family, Trial
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.packing import segments
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, split_people
from earlyrisk.training.splits import Examples, Task


@dataclass(frozen=True)
class Averaged:
    classifier: Classifier
    width = 1

    def terms(self, segments: Sequence[Placed]) -> np.ndarray:
        return self.classifier.predict([text for text, _ in segments])["risk"][:, 1:]

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return sums[:, 0] / counts


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Segmented:
    check_cleaning(folder, config["cleaning"])
    return Segmented(Averaged(load_classifier(folder, config["classifier"], device)), config["segment_words"])


class Settings(Struct, frozen=True):
    """The recipe's other keys are the classifier's."""

    classifier: Literal["classical", "recurrent", "transformer"]
    segment_words: Annotated[int, Meta(ge=1)] = 300


def train(job: Job) -> dict[str, Any]:
    own = job.recipe.settings(Settings)
    family = _family(own.classifier)
    others = {key: value for key, value in job.recipe.values.items() if key not in own.__struct_fields__}
    settings = replace(job.recipe, values=others).settings(family.settings)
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

    def fit(people: Sequence[Person]) -> None:
        groups = split_people(people, settings.data.validation, settings.data.seed, "--data")
        train, validation = (_examples(group, own.segment_words) for group in groups)
        task = Task(["control", "at risk"], train, validation, train.take([]), len(train.texts))
        trial = Trial({"risk": task}, None, job.out, job.scratch, job.recipe.seed, job.device)
        config = {"classifier": family.fit(settings, trial), "segment_words": own.segment_words}
        job.seal("averaged", config | {"cleaning": CLEANING})

    return train_histories(job, settings.data, fit)


def _family(name: str) -> Family:
    """The networks need torch, so each family is imported only when a recipe asks for it."""
    if name == "recurrent":
        from earlyrisk.published.recurrent import FAMILY
    elif name == "transformer":
        from earlyrisk.published.transformer_training import FAMILY
    else:
        from earlyrisk.published.classical_training import FAMILY
    return FAMILY


def _examples(people: Sequence[Person], size: int) -> Examples:
    packed = [(text, person.label) for person in people for text in segments(person.posts, size)]
    return Examples([text for text, _ in packed], np.array([label for _, label in packed], dtype=np.int64))
