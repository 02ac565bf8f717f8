"""Fitting a scikit-learn estimator on n-grams, paragraph vectors or frozen embeddings."""

from typing import Any

import msgspec

from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.published.classical import VOCABULARY, Config, Features, Vocabulary
from earlyrisk.published.estimators import fit_estimator, save_estimator
from earlyrisk.published.features import Doc2Vec, Doc2VecSettings, Ngrams, NgramSettings, training_embedder
from earlyrisk.published.posts_training import Family, OneSignal, PostSettings, Trial, train_posts
from earlyrisk.text.words import Lexicon, Wording
from earlyrisk.training.job import Job


class Settings(PostSettings, frozen=True, kw_only=True):
    signals: OneSignal = ()
    estimator: dict[str, Any]
    words: Wording = Wording()
    ngrams: dict[str, NgramSettings] = msgspec.field(default_factory=dict)
    doc2vec: Doc2VecSettings | None = None
    encoder: EncoderSpec | None = None


def train(job: Job) -> dict[str, Any]:
    return train_posts(job, Settings, fit)


def fit(settings: Settings, trial: Trial) -> Config:
    ((signal, task),) = trial.tasks.items()
    words, texts = settings.words, task.train.texts
    lexicon = Lexicon.of(map(words.split, texts)) if words.spelling else Lexicon([])
    documents = words.documents(texts, lexicon)
    ngrams = [Ngrams.fit(view, documents) for view in settings.ngrams.values()]
    (trial.folder / VOCABULARY).write_bytes(msgspec.json.encode(Vocabulary(lexicon.words, ngrams)))
    views: list[Ngrams | Doc2Vec] = [*ngrams]
    if settings.doc2vec:
        views.append(paragraphs := Doc2Vec.fit(settings.doc2vec, documents, trial.seed))
        paragraphs.save(trial.folder)
    encoder, embed = training_embedder(settings.encoder, trial.device) if settings.encoder else (None, None)
    features = Features(words, lexicon, views, embed).transform(texts)
    save_estimator(trial.folder, fit_estimator(settings.estimator, features, task.train.labels, trial.seed))
    return Config(signal, words, settings.doc2vec, encoder)


FAMILY = Family(Settings, fit)
