"""Bundles that classify each post alone. A subject's score is that of their highest post so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np
from msgspec import Struct

from earlyrisk.extras import import_extra
from earlyrisk.models.bundle import check_cleaning
from earlyrisk.monitor.model import History, Reading, fold_peak
from earlyrisk.records import Signals
from earlyrisk.text.writing_systems import scripts_in

FAMILIES = {
    "classical": "earlyrisk.published.classical",
    "ensemble": "earlyrisk.published.ensemble",
    "hashed": "earlyrisk.published.hashed_posts",
    "recurrent": "earlyrisk.published.recurrent",
    "transformer": "earlyrisk.published.transformer",
}


class Classifier(Protocol):
    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Return each signal's probabilities as [text, class], for one or more raw texts."""


def load_classifier(folder: Path, config: Mapping[str, Any], device: str | None) -> Classifier:
    return import_extra(FAMILIES[config["family"]]).load(folder, config, device)


class Config(Struct, frozen=True):
    levels: dict[str, list[str]]  # by signal
    main: str  # the signal that gives `risk`
    alert_from: int  # `risk` is the probability of this level of it, or a higher one
    classifier: dict[str, Any]
    split: dict[str, str]  # digests of all the main signal's texts, and of those held out
    cleaning: int
    scripts: list[str]  # a post needs a letter of one of these to be judged; empty means any


@dataclass(frozen=True)
class PostModel:
    """`Reading.features` holds each signal's class probabilities."""

    classifier: Classifier
    config: Config
    holds_text = False

    def read(self, texts: Sequence[str]) -> list[Reading]:
        if not texts:
            return []
        predicted = self.classifier.predict(texts)
        return [
            self._reading(text, {signal: rows[place] for signal, rows in predicted.items()})
            for place, text in enumerate(texts)
        ]

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return fold_peak(histories)

    def _reading(self, text: str, classes: dict[str, np.ndarray]) -> Reading:
        scripts = scripts_in(text)
        judged = bool(scripts.intersection(self.config.scripts or scripts))
        if not judged:
            lowest = {signal: np.eye(len(row))[0] for signal, row in classes.items()}  # its vote as a member
            return Reading(Signals(), (0, len(text)), 0.0, judged, lowest)
        signals: dict[str, Any] = {
            signal: int(row.argmax()) if signal == "severity" else _at_least(row, 1)
            for signal, row in classes.items()
        }
        risk = signals["risk"] = _at_least(classes[self.config.main], self.config.alert_from)
        return Reading(Signals(**signals), (0, len(text)), risk, judged, classes)


def _at_least(classes: np.ndarray, level: int) -> float:
    return float(np.clip(classes[level:].sum(), 0, 1))


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> PostModel:
    check_cleaning(folder, config["cleaning"])
    parsed = msgspec.convert(config, Config)
    return PostModel(load_classifier(folder, parsed.classifier, device), parsed)
