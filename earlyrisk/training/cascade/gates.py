"""Fits what stands before the reader: n-grams for the first gate and for quiet posts, and the second gate."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from earlyrisk.models.cascade import TOLD
from earlyrisk.models.screening.heads import unit_scale
from earlyrisk.models.screening.model import Embedder
from earlyrisk.text.own_words import own_words
from earlyrisk.text.passages import passages, tidy
from earlyrisk.training.cascade.lessons import Passage
from earlyrisk.training.screening.calibration import NGRAM_C, NgramFits
from earlyrisk.training.splits import Examples

MOST_EVERYDAY = 20_000  # posts
_PROBE_C = 0.01
_MISS = 3.0  # a sign's weight for the n-grams: what they stop, nobody reads
_NEAR = 0.3  # a look-alike's weight: telling those apart is the reader's job


def fit_gates(
    labelled: Sequence[Passage],
    everyday: Sequence[str],
    tables: Mapping[str, Examples],
    encoder: Embedder,
    bits: int,
    presumed: float,
    seed: int,
) -> dict[str, np.ndarray]:
    """`everyday` posts are presumed to hold no sign, and no signal."""
    random = np.random.default_rng(seed)
    quiet = [own_words(everyday[place]) for place in random.permutation(len(everyday))[:MOST_EVERYDAY]]
    parts = [tidy(post[slice(*random.choice(passages(post)))]) for post in quiet]

    texts = [tidy(passage.text) for passage in labelled]
    told = np.array([passage.label in TOLD for passage in labelled])
    weights = np.where(told | np.array([passage.label == "N" for passage in labelled]), 1, _NEAR)
    fitted = _ngrams("gate", texts, told, np.where(told, _MISS, weights), parts, 1.0, bits)
    for signal, (posts, labels) in tables.items():
        owns = list(map(own_words, posts))
        fitted |= _ngrams(signal, owns, labels, np.ones(len(owns)), quiet, presumed, bits)

    vectors, owners, _ = encoder.embed(texts)
    probe = LogisticRegression(C=_PROBE_C, max_iter=1000).fit(
        unit_scale(vectors), told[owners], weights[owners]
    )
    return fitted | {"probe/weight": probe.coef_[0].astype(np.float32), "probe/bias": probe.intercept_}


def _ngrams(
    name: str,
    texts: list[str],
    labels: np.ndarray,
    weights: np.ndarray,
    quiet: list[str],
    weight: float,
    bits: int,
) -> dict[str, np.ndarray]:
    labels, weights = np.append(labels, np.zeros(len(quiet), int)), np.append(weights, [weight] * len(quiet))
    table, bias = NgramFits(texts + quiet, labels, weights, bits, NGRAM_C).fit()
    return {f"{name}/ngrams": np.ascontiguousarray(table, np.float16), f"{name}/bias": bias}
