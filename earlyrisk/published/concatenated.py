"""Nisa and Muhammad's system: embed each segment, concatenate, reduce, classify."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from safetensors.numpy import load_file, save_file
from scipy import sparse
from sklearn.feature_selection import f_classif

from earlyrisk.models.bundle import check_cleaning
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.published.estimators import fit_estimator, load_estimator, probabilities, save_estimator
from earlyrisk.published.features import Embed, embedder, training_embedder
from earlyrisk.published.histories import Placed, Segmented
from earlyrisk.published.histories_training import Search, SearchSettings, choose_estimator, train_histories
from earlyrisk.records import Count
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.packing import segments
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of

COLUMNS = "columns.safetensors"


class Config(Struct, frozen=True):
    encoder: EncoderSpec
    segment_words: int
    cleaning: int


@dataclass(frozen=True)
class Concatenated:
    """Column i is dimension `dimensions[i]` of the segment at `positions[i]`, and 0 until there is one."""

    embed: Embed
    positions: np.ndarray
    dimensions: np.ndarray
    estimator: Any

    @property
    def width(self) -> int:
        return len(self.positions)

    def terms(self, segments: Sequence[Placed]) -> np.ndarray:
        fills = np.array([position for _, position in segments])[:, None] == self.positions
        terms = np.zeros(fills.shape)
        if (needed := np.flatnonzero(fills.any(axis=1))).size:
            terms[needed] = self.embed([segments[place][0] for place in needed.tolist()])[:, self.dimensions]
        return terms * fills

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return probabilities(self.estimator, sums)[:, 1]


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Segmented:
    check_cleaning(folder, config["cleaning"])
    parsed = msgspec.convert(config, Config)
    columns = load_file(folder / COLUMNS)
    embed = embedder(parsed.encoder, device)
    scorer = Concatenated(embed, columns["positions"], columns["dimensions"], load_estimator(folder))
    return Segmented(scorer, parsed.segment_words)


class Settings(SearchSettings, frozen=True, kw_only=True):
    encoder: EncoderSpec
    segment_words: Count = 300
    columns: Count = 1655


def train(job: Job) -> dict[str, Any]:
    settings = job.recipe.settings(Settings)
    return train_histories(job, settings.data, partial(_fit, job, settings))


def _fit(job: Job, settings: Settings, people: Sequence[Person]) -> Search:
    packed = [segments(person.posts, settings.segment_words) for person in people]
    encoder, embed = training_embedder(settings.encoder, job.device)
    vectors = embed([text for texts in packed for text in texts])
    rows, labels = concatenate(vectors, [len(texts) for texts in packed]), labels_of(people)

    def reduce(rows: sparse.csr_matrix, labels: np.ndarray) -> Callable[[Any], np.ndarray]:
        kept = best_columns(rows, labels, settings.columns)
        return lambda everyone: everyone[:, kept].toarray()

    search = choose_estimator(settings, rows, labels, job.recipe.seed, reduce)
    columns = best_columns(rows, labels, settings.columns)
    save_estimator(job.out, fit_estimator(search.best, rows[:, columns].toarray(), labels, job.recipe.seed))
    positions, dimensions = np.divmod(columns, vectors.shape[1])
    save_file({"positions": positions, "dimensions": dimensions}, job.out / COLUMNS)
    job.seal("concatenated", Config(encoder, settings.segment_words, CLEANING))
    return search


def concatenate(vectors: np.ndarray, counts: Sequence[int]) -> sparse.csr_matrix:
    """Return a row for each subject: their `counts[i]` vectors end to end, then zeros."""
    widths = np.array(counts) * vectors.shape[1]
    columns = np.concatenate([np.arange(width) for width in widths])
    return sparse.csr_matrix((vectors.ravel().astype(float), columns, np.cumsum([0, *widths])))


def best_columns(rows: sparse.csr_matrix, labels: np.ndarray, count: int) -> np.ndarray:
    used = np.flatnonzero(rows.getnnz(axis=0))
    strength, _ = f_classif(rows[:, used], labels)
    return np.sort(used[np.argsort(-np.nan_to_num(strength), kind="stable")[:count]])
