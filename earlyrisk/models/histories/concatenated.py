"""An estimator on chosen columns of a subject's concatenated segment embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from safetensors.numpy import load_file

from earlyrisk.models.cleaning import check_cleaning
from earlyrisk.models.embedding import Embed, embedder
from earlyrisk.models.encoder import EncoderSpec
from earlyrisk.models.estimator import load_estimator, probabilities
from earlyrisk.models.histories.segmented import Placed, Segmented

COLUMNS = "columns.safetensors"


class Config(Struct, frozen=True):
    encoder: EncoderSpec
    segment_words: int
    cleaning: int


@dataclass(frozen=True)
class Concatenated:
    """Column i is dimension `dimensions[i]` of the segment at `positions[i]`, and 0 until there is one."""

    embed: Embed
    positions: np.ndarray
    dimensions: np.ndarray
    estimator: Any

    @property
    def width(self) -> int:
        return len(self.positions)

    def terms(self, segments: Sequence[Placed]) -> np.ndarray:
        fills = np.array([position for _, position in segments])[:, None] == self.positions
        terms = np.zeros(fills.shape)
        if (needed := np.flatnonzero(fills.any(axis=1))).size:
            terms[needed] = self.embed([segments[place][0] for place in needed.tolist()])[:, self.dimensions]
        return terms * fills

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return probabilities(self.estimator, sums)[:, 1]


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Segmented:
    check_cleaning(folder, config["cleaning"])
    parsed = msgspec.convert(config, Config)
    columns = load_file(folder / COLUMNS)
    embed = embedder(parsed.encoder, device)
    scorer = Concatenated(embed, columns["positions"], columns["dimensions"], load_estimator(folder))
    return Segmented(scorer, parsed.segment_words)
