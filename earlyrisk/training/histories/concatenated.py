"""Nisa and Muhammad's system: embed each segment, concatenate, reduce, classify."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from scipy import sparse
from sklearn.feature_selection import f_classif

from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.estimator import save_estimator
from earlyrisk.models.histories.concatenated import COLUMNS, Config
from earlyrisk.models.histories.packing import segments
from earlyrisk.records import Count
from earlyrisk.text.clean import CLEANING
from earlyrisk.training.estimators import fit_estimator
from earlyrisk.training.frozen import training_embedder
from earlyrisk.training.histories.results import train_histories
from earlyrisk.training.histories.search import SearchSettings, choose_estimator
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of


class Settings(SearchSettings, frozen=True, kw_only=True):
    encoder: EncoderSpec
    segment_words: Count = 300
    columns: Count = 1655


def train(job: Job) -> dict[str, Any]:
    settings = job.recipe.settings(Settings)
    return train_histories(job, settings.data, partial(_fit, job, settings))


def _fit(job: Job, settings: Settings, people: Sequence[Person]) -> str:
    packed = [segments(person.posts, settings.segment_words) for person in people]
    encoder, embed = training_embedder(settings.encoder, job.device)
    vectors = embed([text for texts in packed for text in texts])
    rows, labels = concatenate(vectors, [len(texts) for texts in packed]), labels_of(people)

    def reduce(rows: sparse.csr_matrix, labels: np.ndarray) -> Callable[[Any], np.ndarray]:
        kept = best_columns(rows, labels, settings.columns)
        return lambda everyone: everyone[:, kept].toarray()

    best, search = choose_estimator(settings, rows, labels, job.recipe.seed, reduce)
    columns = best_columns(rows, labels, settings.columns)
    save_estimator(job.out, fit_estimator(best, rows[:, columns].toarray(), labels, job.recipe.seed))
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
