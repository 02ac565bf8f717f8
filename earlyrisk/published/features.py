"""Texts as features for an estimator: n-grams, paragraph vectors, or a frozen encoder's embeddings."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors.numpy import load_file, save_file
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.encoder import Embedded, EncoderSpec, load_encoder
from earlyrisk.records import Count
from earlyrisk.text.clean import clean
from earlyrisk.training.embedding_cache import embed_cached

_WORDS = "doc2vec.json"
_WEIGHTS = "doc2vec.safetensors"
_MOST_WORDS = 10_000  # gensim ignores the rest of a longer document

Embed = Callable[[Sequence[str]], np.ndarray]


class NgramSettings(Struct, frozen=True, forbid_unknown_fields=True):
    unit: Literal["word", "character"] = "word"
    sizes: tuple[Count, Count] = (1, 1)
    weighting: Literal["counts", "tfidf", "sublinear"] = "tfidf"
    min_documents: Count = 1  # never more than a tenth of the documents

    def analysis(self) -> dict[str, Any]:
        """Return the arguments that make a scikit-learn vectorizer find these n-grams."""
        return {
            "analyzer": "word" if self.unit == "word" else "char_wb",
            "token_pattern": r"\S+" if self.unit == "word" else None,
            "lowercase": False,
            "ngram_range": self.sizes,
            "dtype": np.float64,
        }

    def least_documents(self, documents: int) -> int:
        return min(self.min_documents, max(1, documents // 10))


class Ngrams(Struct, dict=True):
    """A document is its words, joined by spaces."""

    settings: NgramSettings
    terms: list[str]
    idf: list[float]

    @classmethod
    def fit(cls, settings: NgramSettings, documents: Sequence[str]) -> "Ngrams":
        counter = CountVectorizer(**settings.analysis(), min_df=settings.least_documents(len(documents)))
        try:
            counts = counter.fit_transform(documents)
        except ValueError:
            raise InputError("the training texts hold no words that this recipe keeps") from None
        idf = TfidfTransformer().fit(counts).idf_
        return cls(settings, counter.get_feature_names_out().tolist(), idf.round(6).tolist())

    def count(self, documents: Sequence[str]) -> csr_matrix:
        return self._counter.transform(documents)

    def weigh(self, counts: csr_matrix) -> csr_matrix:
        if self.settings.weighting == "counts":
            return counts
        weighed = counts.copy()
        if self.settings.weighting == "sublinear":
            weighed.data = 1 + np.log(weighed.data)
        weighed.data *= self._weights[weighed.indices]
        return normalize(weighed, copy=False)

    def transform(self, documents: Sequence[str]) -> csr_matrix:
        return self.weigh(self.count(documents))

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(**self.settings.analysis(), vocabulary=self.terms)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array(self.idf)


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


def embedder(spec: EncoderSpec, device: str | None) -> Embed:
    encoder = load_encoder(spec, device)
    return lambda texts: per_text(encoder.embed([clean(text) for text in texts]))


def per_text(embedded: Embedded) -> np.ndarray:
    """Average each text's segments, by their length."""
    lengths = np.maximum(np.diff(embedded.spans, axis=1), 1).astype(np.float32)
    firsts = np.flatnonzero(np.diff(embedded.owners, prepend=-1))
    return np.add.reduceat(embedded.vectors * lengths, firsts) / np.add.reduceat(lengths, firsts)


def training_embedder(spec: EncoderSpec, device: str | None) -> tuple[EncoderSpec, Embed]:
    """Return the spec as a manifest should hold it, and the function that embeds."""
    encoder = load_encoder(spec, device)
    return encoder.spec, lambda texts: per_text(embed_cached(encoder, [clean(text) for text in texts]))
