"""What every family of post classifiers is given for one fit, and the settings that they share."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from earlyrisk.training.grid import Grid
from earlyrisk.training.splits import DataSettings, Task

Signal = Literal["risk", "depression", "stress", "severity"]
OneSignal = Annotated[tuple[Signal, ...], Meta(max_length=1)]


class PostSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    signals: tuple[Signal, ...] = ()  # the first drives alerts; none means one, named by the data
    data: DataSettings = DataSettings()
    grid: Grid = {}
    repeats: Annotated[int, Meta(ge=1)] = 1
    select: Literal["f1", "macro_f1", "accuracy"] = "f1"
    refit: bool = False  # after any search, train on the validation texts too
    score_test: bool = True
    any_script: bool = False  # judge posts in scripts that the training texts do not use
    alert_from: Annotated[int, Meta(ge=1)] | None = None


@dataclass(frozen=True)
class Trial:
    tasks: Mapping[str, Task]  # by signal
    source: Task | None  # for transfer: trained on first
    folder: Path  # for the classifier's files
    scratch: Path
    seed: int
    device: str | None

    @property
    def classes(self) -> dict[str, int]:
        return {signal: len(task.levels) for signal, task in self.tasks.items()}
