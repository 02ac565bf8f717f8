"""A scikit-learn estimator on n-grams, paragraph vectors or frozen embeddings, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from scipy import sparse

from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.published.estimators import load_estimator, probabilities
from earlyrisk.published.features import Doc2Vec, Doc2VecSettings, Embed, Ngrams, embedder
from earlyrisk.text.words import Lexicon, Wording

VOCABULARY = "vocabulary.json"


class Config(Struct, frozen=True, tag_field="family", tag="classical"):
    signal: str
    words: Wording
    doc2vec: Doc2VecSettings | None
    encoder: EncoderSpec | None


class Vocabulary(Struct, frozen=True):
    lexicon: list[str]
    ngrams: list[Ngrams]


@dataclass(frozen=True)
class Features:
    words: Wording
    lexicon: Lexicon
    views: Sequence[Ngrams | Doc2Vec]
    embed: Embed | None = None

    def transform(self, texts: Sequence[str]) -> Any:
        documents = self.words.documents(texts, self.lexicon) if self.views else []
        blocks = [view.transform(documents) for view in self.views]
        if self.embed:
            blocks.append(self.embed(texts))
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
        return np.hstack([np.zeros((len(texts), 0 if blocks else 1)), *blocks])


@dataclass(frozen=True)
class Classical:
    signal: str
    features: Features
    estimator: Any

    def predict(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        return {self.signal: probabilities(self.estimator, self.features.transform(texts))}


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Classical:
    parsed = msgspec.convert(config, Config)
    vocabulary = msgspec.json.decode((folder / VOCABULARY).read_bytes(), type=Vocabulary)
    views: list[Ngrams | Doc2Vec] = [*vocabulary.ngrams]
    if parsed.doc2vec:
        views.append(Doc2Vec.load(parsed.doc2vec, folder))
    embed = embedder(parsed.encoder, device) if parsed.encoder else None
    features = Features(parsed.words, Lexicon(vocabulary.lexicon), views, embed)
    return Classical(parsed.signal, features, load_estimator(folder))
