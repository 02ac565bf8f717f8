"""Training a word network on FastText vectors."""

from typing import Any

import msgspec
import torch

from earlyrisk.models.networks.word_network import WordDesign
from earlyrisk.models.posts.recurrent import LEXICON, RESERVED, Config, assemble
from earlyrisk.models.words import Wording
from earlyrisk.training.job import Job
from earlyrisk.training.posts.fasttext import FastTextSettings, word_vectors
from earlyrisk.training.posts.neural import NeuralSettings, fit_neural
from earlyrisk.training.posts.search import train_posts
from earlyrisk.training.posts.trial import OneSignal, Trial


class Settings(NeuralSettings, frozen=True, kw_only=True):
    signals: OneSignal = ()
    words: Wording = Wording()
    fasttext: FastTextSettings = FastTextSettings()
    network: WordDesign = WordDesign()


def train(job: Job) -> dict[str, Any]:
    return train_posts(job, Settings, fit)


def fit(settings: Settings, trial: Trial) -> Config:
    (task,) = trial.tasks.values()
    documents = [settings.words.split(text) for text in task.train.texts]
    lexicon, vectors = word_vectors(settings.fasttext, documents, trial.seed)
    config = Config(trial.classes, settings.words, settings.window, vectors.shape[1], settings.network)
    torch.manual_seed(trial.seed)
    rows = torch.cat([torch.zeros(RESERVED, config.width), torch.from_numpy(vectors)])
    neural = assemble(config, lexicon, rows, trial.device)
    fit_neural(neural, trial.tasks, settings, trial)
    neural.save(trial.folder)
    (trial.folder / LEXICON).write_bytes(msgspec.json.encode(lexicon.words))
    return config
