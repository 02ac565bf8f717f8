"""The word networks of Kabir et al. (2022) on FastText vectors: their design, bundle and trainer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import torch
from msgspec import Meta, Struct
from torch import nn
from torch.nn.functional import max_pool1d

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.layers import Bidirectional, SelfAttention, max_pool
from earlyrisk.published.neural import Neural, NeuralSettings, fit_neural
from earlyrisk.published.posts_training import Family, OneSignal, Trial, train_posts
from earlyrisk.published.windows import Window, cut
from earlyrisk.records import Count
from earlyrisk.text.words import Lexicon, Wording, normal
from earlyrisk.training.job import Job

LEXICON = "lexicon.json"
RESERVED = 2  # rows before the first word's
_PADDING, _UNKNOWN = range(RESERVED)

_SPREAD = 0.3


class WordDesign(Struct, frozen=True, forbid_unknown_fields=True):
    pools: list[Count] = []  # a convolution of width 3 before each
    filters: Count = 128
    cell: Literal["none", "gru", "lstm"] = "none"
    hidden: Count = 128
    layers: Count = 1
    attention: bool = False
    dense: Count = 512
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.3


class WordNetwork(nn.Module):
    def __init__(self, design: WordDesign, vectors: torch.Tensor, classes: int) -> None:
        super().__init__()
        self.pools = design.pools
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False, padding_idx=0)
        self.spatial_dropout = nn.Dropout1d(design.dropout)
        self.convolutions = nn.ModuleList()
        width = vectors.shape[1]
        for _ in design.pools:
            self.convolutions.append(nn.Conv1d(width, design.filters, 3, padding=1))
            width = design.filters
        self.recurrence = None
        if design.cell != "none":
            self.recurrence = Bidirectional(design.cell, width, design.hidden, design.layers)
            width = 2 * design.hidden
        self.attention = SelfAttention(width) if design.attention else None
        self.head = nn.Sequential(
            nn.Linear(width, design.dense),
            nn.ReLU(),
            nn.Dropout(design.dropout),
            nn.Linear(design.dense, classes),
        )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, signals: Sequence[str]) -> list[torch.Tensor]:
        channels = self.spatial_dropout((self.embedding(ids) * mask[..., None]).transpose(1, 2))
        for convolution, pool in zip(self.convolutions, self.pools, strict=True):
            channels = max_pool1d(convolution(channels).relu() * mask[:, None], pool, ceil_mode=True)
            mask = mask[:, ::pool]
        sequence, last = channels.transpose(1, 2), None
        if self.recurrence:
            sequence, last = self.recurrence(sequence, mask)
        if self.attention:
            sequence, last = self.attention(sequence, mask), None
        return [self.head(max_pool(sequence, mask) if last is None else last)]


class Config(Struct, frozen=True, tag_field="family", tag="recurrent"):
    classes: dict[str, int]
    words: Wording
    window: int
    width: int
    network: WordDesign


def assemble(config: Config, lexicon: Lexicon, vectors: torch.Tensor, device: str | None) -> Neural:
    numbers = {word: RESERVED + rank for word, rank in lexicon.ranks.items()}

    def windows(texts: Sequence[str]) -> list[list[Window]]:
        ids = ([numbers.get(word, _UNKNOWN) for word in config.words.split(text, lexicon)] for text in texts)
        return [cut(post or [_UNKNOWN], config.window) for post in ids]

    (classes,) = config.classes.values()
    network = WordNetwork(config.network, vectors, classes).to(choose_device(device))
    return Neural(network, windows, _PADDING, config.classes)


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Neural:
    parsed = msgspec.convert(config, Config)
    lexicon = Lexicon(msgspec.json.decode((folder / LEXICON).read_bytes()))
    vectors = torch.zeros(RESERVED + len(lexicon.words), parsed.width)
    return assemble(parsed, lexicon, vectors, device).restore(folder)


class FastTextSettings(Struct, frozen=True, forbid_unknown_fields=True):
    file: str | None = None  # a .vec file, such as cc.bn.300.vec.gz
    most_words: Count = 100_000  # of the file's
    width: Count = 300
    epochs: Count = 10


def word_vectors(
    settings: FastTextSettings, documents: Sequence[list[str]], seed: int
) -> tuple[Lexicon, np.ndarray]:
    """Return the words, commonest first, and their vectors, centred and scaled."""
    keyed = (
        _read(Path(settings.file), settings.most_words)
        if settings.file
        else _train(settings, documents, seed)
    )
    rows: dict[str, int] = {}
    for row, word in enumerate(keyed.index_to_key):
        rows.setdefault(normal(word), row)
    vectors = keyed.vectors[list(rows.values())]
    vectors -= vectors.mean(axis=0)  # a small corpus leaves them all pointing much the same way
    return Lexicon(list(rows)), vectors * _SPREAD / max(vectors.std(), 1e-9)


def _read(path: Path, limit: int) -> Any:
    keyed = import_extra("gensim.models").KeyedVectors
    try:
        return keyed.load_word2vec_format(str(path.expanduser().resolve()), limit=limit)
    except (ValueError, EOFError):
        raise InputError(f"{path} is not a file of word vectors in FastText's .vec format") from None


def _train(settings: FastTextSettings, documents: Sequence[list[str]], seed: int) -> Any:
    # One worker, since more would make the vectors differ from run to run.
    model = import_extra("gensim.models").FastText(
        vector_size=settings.width, sg=1, min_count=2, bucket=50_000, workers=1, seed=seed
    )
    model.build_vocab(documents)
    if not len(model.wv):
        raise InputError("no word that this recipe keeps occurs twice in the training texts")
    model.train(documents, total_examples=len(documents), epochs=settings.epochs)
    return model.wv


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


FAMILY = Family(Settings, fit)
