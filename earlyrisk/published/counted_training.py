"""TF-IDF of each subject's whole history, and an estimator chosen by cross-validation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from earlyrisk.published.counted import TERMS
from earlyrisk.published.estimators import fit_estimator, save_estimator
from earlyrisk.published.features import Ngrams, NgramSettings
from earlyrisk.published.histories_training import Search, SearchSettings, choose_estimator, train_histories
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.words import Wording
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of


class Settings(SearchSettings, frozen=True, kw_only=True):
    words: Wording = Wording()
    ngrams: NgramSettings = NgramSettings()


def train(job: Job) -> dict[str, Any]:
    settings = job.recipe.settings(Settings)
    return train_histories(job, settings.data, partial(_fit, job, settings))


def _fit(job: Job, settings: Settings, people: Sequence[Person]) -> Search:
    documents = settings.words.documents(["\n".join(person.posts) for person in people])
    ngrams = Ngrams.fit(settings.ngrams, documents)
    rows, labels = ngrams.transform(documents), labels_of(people)
    search = choose_estimator(settings, rows, labels, job.recipe.seed)
    save_estimator(job.out, fit_estimator(search.best, rows, labels, job.recipe.seed))
    (job.out / TERMS).write_bytes(msgspec.json.encode(ngrams))
    job.seal("counted", {"words": settings.words, "cleaning": CLEANING})
    return search
