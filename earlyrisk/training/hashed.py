"""The `hashed` system: the screening corpus, learned by one logistic regression on hashed n-grams."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.hashed import Hashed
from earlyrisk.models.screening.heads import AUTHOR, OWN
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.training.evaluation import fold_all, read_people
from earlyrisk.training.job import Job
from earlyrisk.training.people import labels_of
from earlyrisk.training.schedule import Share
from earlyrisk.training.screening.calibration import NgramFits
from earlyrisk.training.screening.card import report
from earlyrisk.training.screening.corpus import build_corpus
from earlyrisk.training.screening.data import load_data
from earlyrisk.training.screening.settings import CorpusSettings
from earlyrisk.tuning.thresholds import best_policy
from earlyrisk.tuning.validation import deal


class Settings(CorpusSettings, frozen=True):
    c: Annotated[float, Meta(gt=0)] = 10.0  # the inverse of the penalty on the weights
    decay: Share = 1.0  # of a subject's highest risk, each round


def train(job: Job) -> dict[str, Any]:
    settings = job.recipe.settings(Settings)
    data = load_data(job, settings)
    corpus = build_corpus(data.people, data.tables, settings, job.recipe.seed)
    corpus = [example for example in corpus if example.targets.keys() & {AUTHOR, OWN}]
    labels, weights = np.array([example.targets.get(AUTHOR) or example.targets[OWN] for example in corpus]).T
    fits = NgramFits([example.text for example in corpus], labels, weights, settings.ngram_bits, settings.c)

    def fit(rows: np.ndarray) -> Hashed:
        fitted, bias = fits.fit(rows)
        return Hashed(fitted[:, 0].astype(np.float16), float(bias[0]), settings.decay)

    folds = np.array([example.fold for example in corpus])
    models = [fit(np.flatnonzero(folds != fold)) for fold in range(settings.folds)]
    scores = [
        fold_all(models[fold], read_people(models[fold], [person]))[0]
        for person, fold in zip(
            data.people, deal(labels_of(data.people), settings.folds, job.recipe.seed), strict=True
        )
    ]
    policy = best_policy([parse_policy(job.recipe.policy)], scores, labels_of(data.people), settings.measure)
    job.seal("hashed", fit(np.arange(len(corpus))).save(job.out), str(policy))
    design = {"Weights": f"{2**settings.ngram_bits:,}, for hashed words and word pairs"}
    return report(job, settings, data, load_bundle(job.out), scores, design)
