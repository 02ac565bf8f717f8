"""Each family of post classifiers, and the module whose `load(folder, config, device)` returns one."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np

FAMILIES = {
    "classical": "earlyrisk.models.posts.classical",
    "ensemble": "earlyrisk.models.posts.ensemble",
    "recurrent": "earlyrisk.models.posts.recurrent",
    "transformer": "earlyrisk.models.posts.transformer",
}


class Classifier(Protocol):
    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Return each signal's probabilities as [text, class], for one or more raw texts."""


def load_classifier(folder: Path, config: Mapping[str, Any], device: str | None) -> Classifier:
    return import_module(FAMILIES[config["family"]]).load(folder, config, device)
