"""A classifier of posts on hashed n-grams, and its trainer. The bundle holds no vocabulary.

Each class has a logistic regression on the n-grams' presence, scaled by their naive Bayes ratio for that
class (Wang and Manning, 2012).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors.numpy import load_file, save
from scipy import sparse, special
from sklearn.feature_extraction.text import HashingVectorizer

from earlyrisk.published.estimators import fit_estimator
from earlyrisk.published.features import NgramSettings
from earlyrisk.published.posts_training import OneSignal, PostSettings, Trial, train_posts
from earlyrisk.records import Count
from earlyrisk.text.words import Wording
from earlyrisk.training.job import Job

WEIGHTS = "weights.safetensors"


class Unit(Struct, frozen=True, forbid_unknown_fields=True):
    unit: Literal["word", "character"] = "word"
    sizes: tuple[Count, Count] = (1, 1)


class Config(Struct, frozen=True, tag_field="family", tag="hashed"):
    signal: str
    ngrams: list[Unit]
    bits: int

    def features(self, texts: Sequence[str]) -> sparse.csr_matrix:
        documents = Wording().documents(texts)
        hashing = {"n_features": 2**self.bits, "alternate_sign": False, "norm": None, "binary": True}
        analyses = (NgramSettings(view.unit, view.sizes).analysis() for view in self.ngrams)
        views = [HashingVectorizer(**analysis, **hashing).transform(documents) for analysis in analyses]
        present = sparse.hstack(views, format="csr")
        # Halfway to unit length, so that one telling word still counts in a long post.
        return sparse.csr_matrix(present.multiply((present.getnnz(axis=1)[:, None] + 1) ** -0.25))


@dataclass(frozen=True)
class HashedPosts:
    config: Config
    weights: np.ndarray  # [hash, class]
    bias: np.ndarray

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        logits = self.config.features(texts) @ self.weights + self.bias
        return {self.config.signal: special.softmax(special.log_expit(logits), axis=1)}


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> HashedPosts:
    arrays = {name: array.astype(float) for name, array in load_file(folder / WEIGHTS).items()}
    return HashedPosts(msgspec.convert(config, Config), **arrays)


class Settings(PostSettings, frozen=True, kw_only=True):
    signals: OneSignal = ()
    ngrams: Annotated[dict[str, Unit], Meta(min_length=1)]
    bits: Annotated[int, Meta(ge=4, le=22)] = 17
    min_documents: Count = 3
    estimator: dict[str, Any] = msgspec.field(default_factory=dict)  # the logistic regression's arguments


def train(job: Job) -> dict[str, Any]:
    return train_posts(job, Settings, fit)


def fit(settings: Settings, trial: Trial) -> Config:
    ((signal, task),) = trial.tasks.items()
    config = Config(signal, list(settings.ngrams.values()), settings.bits)
    features, labels = config.features(task.train.texts), task.train.labels
    least = NgramSettings(min_documents=settings.min_documents).least_documents(len(labels))
    kept = np.flatnonzero(features.getnnz(axis=0) >= least)
    weights, bias = np.zeros((features.shape[1], len(task.levels)), np.float16), np.zeros(len(task.levels))
    features = features[:, kept]
    for level in range(len(task.levels)):
        inside, outside = (features[rows].getnnz(axis=0) + 1 for rows in (labels == level, labels != level))
        ratio = np.log(inside / inside.sum() * outside.sum() / outside)
        scaled = sparse.csr_matrix(features.multiply(ratio))
        fitted = fit_estimator(settings.estimator | {"kind": "logistic"}, scaled, labels == level, trial.seed)
        weights[kept, level], bias[level] = fitted.coef_[0] * ratio, fitted.intercept_[0]
    arrays = {"weights": weights, "bias": bias}
    (trial.folder / WEIGHTS).write_bytes(save(arrays))
    return config
