"""The `screening` kind of bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np
from safetensors.numpy import load_file
from threadpoolctl import ThreadpoolController

from earlyrisk.models.bundle import check_cleaning
from earlyrisk.models.encoder import Embedded, Encoder, EncoderSpec, load_encoder
from earlyrisk.models.encoder.weights import steady_product
from earlyrisk.models.screening.heads import (
    SIGNALS,
    post_logits,
    segment_logits,
    signal_probabilities,
    strongest,
)
from earlyrisk.models.screening.history import HistoryRule
from earlyrisk.models.screening.language import can_judge
from earlyrisk.monitor.model import History, Reading
from earlyrisk.records import Signals
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.normalise import PLAIN, locate, plain

WEIGHTS = "weights.safetensors"

_NATIVE_THREADS = ThreadpoolController()

Logits = dict[str, np.ndarray]  # by head


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    encoder: EncoderSpec
    heads: list[str]
    history: HistoryRule
    languages: list[str]  # that it judges; all, if there are none
    severity_weights: list[float]  # on the levels' probabilities, so that rare levels are named too
    cleaning: tuple[int, int]


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Embedded: ...


@dataclass
class Screening:
    """A post's `risk` is the score of a subject who wrote nothing else."""

    encoder: Embedder
    weights: Mapping[str, np.ndarray]
    config: Config
    holds_text = False

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return read_judged(texts, plain, lambda text: can_judge(text, self.config.languages), self._read)

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return self.config.history.fold(histories)

    def run(self, plains: Sequence[str]) -> tuple[Embedded, Logits, Logits]:
        """Return the segments, and each head's logits for every segment and for every post."""
        embedded = self.encoder.embed(plains)
        segments = {head: segment_logits(embedded.vectors, self.weights, head) for head in self.config.heads}
        posts = {head: post_logits(logits, embedded.owners, head) for head, logits in segments.items()}
        return embedded, segments, posts

    def levels(self, plains: Sequence[str], posts: Logits) -> dict[str, np.ndarray]:
        """Return each signal's calibrated probabilities, [posts, levels]."""
        return signal_probabilities(
            plains, {name: posts[name] for name in SIGNALS if name in posts}, self.weights
        )

    def signals(self, levels: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
        return {
            signal: (
                (found * self.config.severity_weights).argmax(axis=1)
                if signal == "severity"
                else 1 - found[:, 0]
            ).tolist()
            for signal, found in levels.items()
        }

    def _read(self, texts: Sequence[str], plains: Sequence[str]) -> list[Reading]:
        (_, owners, spans), segments, posts = self.run(plains)
        rule = self.config.history
        terms, counts = rule.terms(posts), np.bincount(owners)
        best = strongest(rule.logits(rule.terms(segments)), owners)
        risks, others = rule.scores(terms).tolist(), self.signals(self.levels(plains, posts))
        return [
            Reading(
                Signals(risks[place], **{signal: values[place] for signal, values in others.items()}),
                locate(text, *spans[best[place]].tolist()) if counts[place] > 1 else (0, len(text)),
                risks[place],
                features=terms[place],
            )
            for place, text in enumerate(texts)
        ]


def read_judged(
    texts: Sequence[str],
    normalise: Callable[[str], str],
    judges: Callable[[str], bool],
    read: Callable[[Sequence[str], Sequence[str]], list[Reading]],
) -> list[Reading]:
    """Give `read` the raw and the normalised form of the posts that can be judged, and set the rest aside."""
    readings = [Reading(Signals(), (0, len(text)), 0.0, judged=False) for text in texts]
    plains = list(map(normalise, texts))
    if places := [place for place, text in enumerate(plains) if judges(text)]:
        # After a product, BLAS's other threads would spin for 0.1 s on the cores that the encoder needs.
        with _NATIVE_THREADS.limit(limits=1, user_api="blas"):
            judged = read([texts[place] for place in places], [plains[place] for place in places])
        for place, reading in zip(places, judged, strict=True):
            readings[place] = reading
    return readings


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Screening:
    parsed = msgspec.convert(config, Config)
    check_cleaning(folder, parsed.cleaning, (CLEANING, PLAIN))
    return Screening(*load_tuned(folder / WEIGHTS, parsed.encoder, device), parsed)


def load_tuned(
    path: Path, spec: EncoderSpec, device: str | None, int8: bool = True
) -> tuple[Encoder, dict[str, np.ndarray]]:
    """Return the encoder with the file's changes merged in, and the file's other weights."""
    weights = {name: array.astype(np.float32) for name, array in load_file(path).items()}
    heads = {name: array for name, array in weights.items() if not name.startswith("encoder/")}
    return load_encoder(spec, device, encoder_deltas(weights), int8), heads


def encoder_deltas(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Multiply out the low-rank factors of each matrix that was fine-tuned."""
    changed = [name.split("/")[1] for name in weights if name.endswith("/up")]
    return {
        name: steady_product(weights[f"encoder/{name}/up"], weights[f"encoder/{name}/down"])
        for name in changed
    }
