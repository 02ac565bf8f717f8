"""FastText word vectors: a published file's, or trained on the training texts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.spelling import Lexicon
from earlyrisk.models.words import normal
from earlyrisk.records import Count

_SPREAD = 0.3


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
