"""Counts and TF-IDF of word or character n-grams, stored as a list of terms and their weights."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from earlyrisk.errors import InputError
from earlyrisk.records import Count


class NgramSettings(Struct, frozen=True, forbid_unknown_fields=True):
    unit: Literal["word", "character"] = "word"
    sizes: tuple[Count, Count] = (1, 1)
    weighting: Literal["counts", "tfidf", "sublinear"] = "tfidf"
    min_documents: Count = 1  # never more than a tenth of the documents

    def counter(self, terms: Sequence[str] | None = None, min_df: int = 1) -> CountVectorizer:
        return CountVectorizer(
            analyzer="word" if self.unit == "word" else "char_wb",
            token_pattern=r"\S+" if self.unit == "word" else None,
            lowercase=False,
            ngram_range=self.sizes,
            vocabulary=terms,
            min_df=min_df,
            dtype=np.float64,
        )


class Ngrams(Struct, dict=True):
    """A document is its words, joined by spaces."""

    settings: NgramSettings
    terms: list[str]
    idf: list[float]

    @classmethod
    def fit(cls, settings: NgramSettings, documents: Sequence[str]) -> "Ngrams":
        counter = settings.counter(min_df=min(settings.min_documents, max(1, len(documents) // 10)))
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
        return self.settings.counter(self.terms)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array(self.idf)
