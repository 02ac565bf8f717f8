"""Fitting a network of posts to one signal, or to several by a joint loss."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Annotated, Any, Literal

import numpy as np
import torch
from msgspec import Meta
from torch.nn.functional import cross_entropy

from earlyrisk.metrics.classification import confusion_matrix, measures
from earlyrisk.models.posts.neural import Neural
from earlyrisk.training import loop
from earlyrisk.training.posts.trial import PostSettings, Trial
from earlyrisk.training.sampling import class_weights, shuffled_batches
from earlyrisk.training.splits import Task


class NeuralSettings(PostSettings, frozen=True, kw_only=True):
    schedule: loop.Schedule = loop.Schedule()
    window: Annotated[int, Meta(ge=4)] = 512  # training reads each post's first; scoring reads them all
    class_weights: loop.Share = 0.0  # 1 balances the classes
    beta: loop.Share = 0.5  # the share of the loss that the signals after the first get
    keep_epoch: Literal["lowest loss", "best score", "last"] = "lowest loss"


class Lesson:
    """One signal's examples as token ids, and its share of the loss."""

    def __init__(
        self, neural: Neural, signal: str, task: Task, settings: NeuralSettings, share: float
    ) -> None:
        self.neural, self.signal, self.task, self.settings, self.share = neural, signal, task, settings, share
        self.windows = [post[0] for post in neural.windows(task.train.texts)]
        self.held_out = neural.windows(task.validation.texts) if task.validation.texts else []
        self.weights = class_weights(task.train.labels, len(task.levels), settings.class_weights)
        self.targets = torch.from_numpy(task.train.labels).to(neural.device)
        self.example_weights = torch.from_numpy(self.weights[task.train.labels]).to(neural.device)

    def batches(self, count: int, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Draw `count` batches, going round again if the examples run out."""
        lengths = [len(window) for window in self.windows]
        drawn: list[np.ndarray] = []
        while len(drawn) < count:
            drawn += shuffled_batches(len(lengths), size, rng, lengths)
        return drawn[:count]

    def loss(self, batch: np.ndarray) -> torch.Tensor:
        places = torch.from_numpy(batch).to(self.neural.device)
        (logits,) = self.neural.logits([self.windows[place] for place in batch], [self.signal])
        losses = cross_entropy(logits, self.targets[places], reduction="none")
        return self.share * (losses * self.example_weights[places]).mean()

    def validate(self) -> float:
        labels = self.task.validation.labels
        predicted = self.neural.predict_windows(self.held_out, [self.signal])[self.signal]
        if self.settings.keep_epoch == "best score":
            confusion = confusion_matrix(labels, predicted.argmax(axis=1), len(self.task.levels))
            return -self.share * float(measures(confusion)[self.settings.select])
        losses = -np.log(np.maximum(predicted[np.arange(len(labels)), labels], 1e-12))
        return self.share * float(np.average(losses, weights=self.weights[labels]))


def fit_neural(
    neural: Neural,
    tasks: Mapping[str, Task],
    settings: NeuralSettings,
    trial: Trial,
    title: str = "training",
    groups: Sequence[dict[str, Any]] | None = None,
    penalty: Callable[[], torch.Tensor] | None = None,
) -> None:
    """Each step takes one batch of every signal. An epoch is one pass over the largest."""
    others = len(tasks) - 1
    shares = [1 - settings.beta, *[settings.beta / others] * others] if others else [1.0]
    lessons = [
        Lesson(neural, signal, task, settings, share)
        for (signal, task), share in zip(tasks.items(), shares, strict=True)
    ]
    size = settings.schedule.batch_size
    steps = max(ceil(len(lesson.windows) / size) for lesson in lessons)
    checked = [lesson for lesson in lessons if lesson.held_out and settings.keep_epoch != "last"]

    def loss(batches: Sequence[np.ndarray]) -> torch.Tensor:
        parts = [lesson.loss(batch) for lesson, batch in zip(lessons, batches, strict=True)]
        return torch.stack([*parts, penalty()] if penalty else parts).sum()

    loop.fit(
        neural.network,
        lambda rng: list(zip(*(lesson.batches(steps, size, rng) for lesson in lessons), strict=True)),
        loss,
        settings.schedule,
        seed=trial.seed,
        validate=(lambda: sum(lesson.validate() for lesson in checked)) if checked else None,
        checkpoint=trial.scratch / f"{title}.pt",
        groups=groups,
        title=title,
    )
