"""A logistic regression on hashed words and word pairs. It needs no encoder, and stores no vocabulary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file, save

from earlyrisk.monitor.model import History, Reading, fold_peak
from earlyrisk.records import Signals

WEIGHTS = "weights.safetensors"

Features = tuple[np.ndarray, np.ndarray, np.ndarray]

# ASCII that is no letter or digit separates words; every other script passes through.
_SEPARATE = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def features(texts: Sequence[str], size: int) -> Features:
    """Return the rows, columns and values of a sparse matrix, a row a text. Repeats add up."""
    plain = (normalize("NFKC", text).lower().replace("’", "") for text in texts)
    words = [text.encode(errors="replace").translate(_SEPARATE, b"'").split() for text in plain]
    counts = np.fromiter(map(len, words), np.int64, len(words))
    hashes = np.fromiter(map(crc32, chain.from_iterable(words)), np.uint32, counts.sum())
    owners = np.repeat(np.arange(len(texts)), counts)
    paired = owners[1:] == owners[:-1]
    pairs = (hashes[:-1] * np.uint32(0x9E3779B1) + hashes[1:])[paired]
    rows = np.concatenate([owners, owners[1:][paired]])
    return rows, np.concatenate([hashes, pairs]) % size, 1 / np.sqrt(2 * counts[rows] - 1)


def ngram_logits(hashed: Features, weights: np.ndarray, count: int) -> np.ndarray:
    """Multiply the features of `count` texts by weights [buckets, logits]."""
    rows, columns, values = hashed
    return np.column_stack([np.bincount(rows, column, count) for column in weights[columns].T * values])


@dataclass(frozen=True)
class Hashed:
    weights: np.ndarray
    bias: float
    decay: float = 1.0
    holds_text = False

    def read(self, texts: Sequence[str]) -> list[Reading]:
        rows, columns, values = features(texts, len(self.weights))
        logits = np.bincount(rows, self.weights[columns] * values, len(texts)) + self.bias
        worded = np.bincount(rows, minlength=len(texts)) > 0
        readings = []
        for text, logit, judged in zip(texts, logits.tolist(), worded.tolist(), strict=True):
            risk = (1 + math.tanh(logit / 2)) / 2 if judged else 0.0
            readings.append(Reading(Signals(risk), (0, len(text)), risk, judged))
        return readings

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return fold_peak(histories, self.decay)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights, and return the manifest's config."""
        (folder / WEIGHTS).write_bytes(save({"weights": self.weights}))
        return {"bias": self.bias, "decay": self.decay}


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Hashed:
    return Hashed(load_file(folder / WEIGHTS)["weights"].astype(np.float32), config["bias"], config["decay"])
