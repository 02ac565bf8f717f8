"""Joining bundles: ones that exist (`--data member=FOLDER`), or else the recipes that it lists."""

import dataclasses
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import MANIFEST, Bundle, load_bundle
from earlyrisk.published.ensemble import COMBINERS, MEMBERS, Config, votes
from earlyrisk.published.posts import PostModel
from earlyrisk.published.posts_training import OneSignal, PostSettings, Trial, split_digests, train_posts
from earlyrisk.records import digest
from earlyrisk.training.job import Job, train_sources
from earlyrisk.training.recipe import load_recipe
from earlyrisk.training.sampling import class_weights
from earlyrisk.training.schedule import Share
from earlyrisk.training.splits import Task


class Member(Struct, frozen=True, forbid_unknown_fields=True):
    recipe: str
    changes: list[str] = msgspec.field(default_factory=list, name="set")


class Settings(PostSettings, frozen=True, kw_only=True):
    signals: OneSignal = ()
    combiner: Literal["average", "bayesian", "stack"] = "average"
    class_weights: Share = 0.0
    members: tuple[Member, ...] = ()
    encoder: str | None = None  # in place of each member's own


def train(job: Job) -> dict[str, Any]:
    given = [source for source in job.sources if source.role == "member" or (source.path / MANIFEST).exists()]
    job = dataclasses.replace(job, sources=[source for source in job.sources if source not in given])
    if given:
        job = dataclasses.replace(job, recipe=job.recipe.changed({"repeats": 1}))  # nothing is left to chance
    elif not job.recipe.settings(Settings).members:
        raise InputError("an ensemble needs members: add --data member=FOLDER for each bundle")
    return train_posts(job, Settings, partial(fit, job, [source.path for source in given]))


def fit(job: Job, given: Sequence[Path], settings: Settings, trial: Trial) -> Config:
    ((signal, task),) = trial.tasks.items()
    classes, fitted = len(task.levels), settings.combiner != "average"
    if fitted and len(set(task.validation.labels)) < classes:
        raise InputError(
            f"a {settings.combiner} ensemble is fitted on validation texts, and needs some of each label"
        )
    folders = given or [_train_member(job, settings, trial, place) for place in range(len(settings.members))]
    members = []
    for place, folder in enumerate(folders):
        copy = shutil.copytree(
            folder, trial.folder / MEMBERS / str(place), ignore=shutil.ignore_patterns(".*")
        )
        members.append(load_bundle(copy, trial.device))
    if given:
        _check_unseen(members, task, fitted)
    examples = task.validation if fitted else task.train.take([0])  # even an average checks its members
    weights = class_weights(task.train.labels, classes, settings.class_weights)
    combiner = COMBINERS[settings.combiner].fit(
        votes(members, signal, classes, examples.texts), examples.labels, weights
    )
    return Config(signal, classes, len(members), combiner)


def _train_member(job: Job, settings: Settings, trial: Trial, place: int) -> Path:
    """Train on the ensemble's own split. The points of a grid share their members."""
    member = settings.members[place]
    recipe = load_recipe(member.recipe, member.changes)
    if settings.encoder and "encoder" in recipe.values:
        recipe = load_recipe(member.recipe, member.changes, settings.encoder)
    ((signal, task),) = trial.tasks.items()
    shared = {
        "data": msgspec.to_builtins(settings.data),
        "signals": [signal],
        "repeats": 1,
        "score_test": False,
    }
    recipe = recipe.changed(shared | {"refit": not task.validation.texts})
    recipe = msgspec.structs.replace(recipe, seed=1000 * trial.seed + place)
    folder = job.scratch / digest(msgspec.json.encode(recipe).decode())
    if not (folder / MANIFEST).exists():
        train_sources(recipe, job.sources, folder, trial.device)
    return folder


def _check_unseen(members: Sequence[Bundle], task: Task, fitted: bool) -> None:
    ours = split_digests(task)
    held_out = ["test", "validation"] if fitted else ["test"]
    for member in members:
        theirs = member.model.config.split if isinstance(member.model, PostModel) else {}
        if theirs.get("all") == ours["all"] and any(theirs[name] != ours[name] for name in held_out):
            raise InputError(
                f"member {member.name} was trained on texts that the ensemble holds out: "
                "train both with the same data settings, and the member with refit=false"
            )
