"""The mean of a classifier's probabilities over a subject's segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from earlyrisk.models.cleaning import check_cleaning
from earlyrisk.models.histories.segmented import Placed, Segmented
from earlyrisk.models.posts.classifiers import Classifier, load_classifier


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
