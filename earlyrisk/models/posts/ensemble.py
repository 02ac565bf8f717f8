"""Several bundles of any kind, and a rule that joins their class probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import Bundle, load_bundle
from earlyrisk.models.posts import PostModel
from earlyrisk.models.posts.combiners import Average, Bayesian, Stack

MEMBERS = "members"


class Config(Struct, frozen=True, tag_field="family", tag="ensemble"):
    signal: str
    classes: int
    members: int
    combiner: Average | Bayesian | Stack


@dataclass(frozen=True)
class Ensemble:
    config: Config
    members: Sequence[Bundle]

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        signal = self.config.signal
        return {signal: self.config.combiner.join(votes(self.members, signal, self.config.classes, texts))}


def votes(members: Sequence[Bundle], signal: str, classes: int, texts: Sequence[str]) -> np.ndarray:
    """Return the members' probabilities as [text, member, class]."""
    return np.stack([_vote(member, signal, classes, texts) for member in members], axis=1)


def _vote(member: Bundle, signal: str, classes: int, texts: Sequence[str]) -> np.ndarray:
    readings = member.model.read(texts)
    values = [getattr(reading.signals, signal) for reading in readings]
    if isinstance(member.model, PostModel) and signal in member.model.config.levels:
        rows = np.array([reading.features[signal] for reading in readings])
    elif any(value is None and reading.judged for value, reading in zip(values, readings, strict=True)):
        raise InputError(f"member {member.name} has no {signal} signal")
    elif signal == "severity":
        levels = [value or 0 for value in values]
        rows = np.eye(max(classes, max(levels) + 1))[levels]
    else:
        rows = np.array([(1 - (value or 0), value or 0) for value in values])
    if rows.shape[1] != classes:
        raise InputError(
            f"member {member.name} has {rows.shape[1]} levels of {signal}, and the data {classes}"
        )
    return rows


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Ensemble:
    parsed = msgspec.convert(config, Config)
    return Ensemble(
        parsed, [load_bundle(folder / MEMBERS / str(place), device) for place in range(parsed.members)]
    )
