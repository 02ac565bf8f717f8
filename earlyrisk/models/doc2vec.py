"""Paragraph vectors (distributed bag of words), inferred the same way in every process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors.numpy import load_file, save_file

from earlyrisk.extras import import_extra

_WORDS = "doc2vec.json"
_WEIGHTS = "doc2vec.safetensors"
_MOST_WORDS = 10_000  # gensim ignores the rest of a longer document


class Doc2VecSettings(Struct, frozen=True, forbid_unknown_fields=True):
    width: Annotated[int, Meta(ge=1)] = 300
    epochs: Annotated[int, Meta(ge=1)] = 20

    def model(self, seed: int = 0) -> Any:
        return import_extra("gensim.models.doc2vec").Doc2Vec(
            dm=0, vector_size=self.width, epochs=self.epochs, min_count=1, workers=1, seed=seed
        )


class Doc2Vec:
    def __init__(self, settings: Doc2VecSettings, counts: dict[str, int], weights: np.ndarray) -> None:
        self.counts, self.weights = counts, weights
        self.model = settings.model()
        self.model.build_vocab_from_freq(counts)
        self.model.syn1neg[[self.model.wv.key_to_index[word] for word in counts]] = weights

    @classmethod
    def fit(cls, settings: Doc2VecSettings, documents: Sequence[str], seed: int) -> "Doc2Vec":
        tagged = import_extra("gensim.models.doc2vec").TaggedDocument
        corpus = [tagged(document.split(), [place]) for place, document in enumerate(documents)]
        model = settings.model(seed)
        model.build_vocab(corpus)
        model.train(corpus, total_examples=len(corpus), epochs=settings.epochs)
        counts = {word: int(model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key}
        return cls(settings, counts, model.syn1neg)

    @classmethod
    def load(cls, settings: Doc2VecSettings, folder: Path) -> "Doc2Vec":
        counts = msgspec.json.decode((folder / _WORDS).read_bytes())
        return cls(settings, counts, load_file(folder / _WEIGHTS)["weights"])

    def save(self, folder: Path) -> None:
        (folder / _WORDS).write_bytes(msgspec.json.encode(self.counts))
        save_file({"weights": self.weights}, folder / _WEIGHTS)

    def transform(self, documents: Sequence[str]) -> np.ndarray:
        return np.vstack([self._infer(document.split()) for document in documents])

    def _infer(self, words: list[str]) -> np.ndarray:
        # gensim's own inference starts from Python's salted hash and draws on from the previous document.
        step = import_extra("gensim.models.doc2vec_inner").train_document_dbow
        model = self.model
        model.random.seed(0)
        vector = np.zeros((1, model.vector_size), np.float32)
        work = np.zeros(model.vector_size, np.float32)  # gensim would free its own before using it
        frozen = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, np.float32)}
        for rate in np.linspace(model.alpha, model.min_alpha, model.epochs):
            for start in range(0, len(words), _MOST_WORDS):
                step(
                    model,
                    words[start : start + _MOST_WORDS],
                    [0],
                    rate,
                    work,
                    doctag_vectors=vector,
                    **frozen,
                )
        return vector
