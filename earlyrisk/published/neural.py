"""Running a torch network over posts of any length, and fitting it to one signal or several."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from msgspec import Meta
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import cross_entropy

from earlyrisk.metrics.classification import confusion_matrix, measures
from earlyrisk.published.posts_training import PostSettings, Trial
from earlyrisk.published.windows import WEIGHTS, Batching, Window, Windows, mean_probabilities
from earlyrisk.training import loop
from earlyrisk.training.sampling import class_weights, shuffled_batches
from earlyrisk.training.schedule import Schedule, Share
from earlyrisk.training.splits import Task

_BATCHING = Batching(tokens=8192, padding=0.15)


@dataclass(frozen=True)
class Neural:
    """`network(ids, mask, signals)` gives each signal's logits."""

    network: nn.Module
    windows: Windows
    padding: int
    classes: Mapping[str, int]

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def logits(self, windows: Sequence[Window], signals: Sequence[str]) -> list[torch.Tensor]:
        lengths = np.array([len(window) for window in windows])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.padding)
        ids[mask] = np.concatenate(windows)
        inputs = (torch.from_numpy(array).to(self.device) for array in (ids, mask))
        return [logits.float() for logits in self.network(*inputs, signals)]

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return self.predict_windows(self.windows(texts), list(self.classes))

    @torch.no_grad()
    def predict_windows(
        self, posts: Sequence[Sequence[Window]], signals: Sequence[str]
    ) -> dict[str, np.ndarray]:
        def logits(windows: Sequence[Window]) -> list[np.ndarray]:
            return [rows.cpu().numpy() for rows in self.logits(windows, signals)]

        classes = {signal: self.classes[signal] for signal in signals}
        return mean_probabilities(posts, classes, logits, _BATCHING)

    def save(self, folder: Path) -> None:
        # Copies, since cuDNN keeps a recurrent layer's weights in one shared buffer.
        state = {
            name: value.to("cpu", copy=True).contiguous() for name, value in self.network.state_dict().items()
        }
        save_file(state, folder / WEIGHTS)

    def restore(self, folder: Path) -> "Neural":
        self.network.load_state_dict(load_file(folder / WEIGHTS))
        self.network.eval()
        return self


class NeuralSettings(PostSettings, frozen=True, kw_only=True):
    schedule: Schedule = Schedule()
    window: Annotated[int, Meta(ge=4)] = 512  # training reads each post's first; scoring reads them all
    class_weights: Share = 0.0  # 1 balances the classes
    beta: Share = 0.5  # the share of the loss that the signals after the first get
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
