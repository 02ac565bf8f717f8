"""The `screening` kind of bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np
from safetensors.numpy import load_file

from earlyrisk.models.bundle import check_cleaning
from earlyrisk.models.encoder import Embedded, EncoderSpec, load_encoder
from earlyrisk.models.encoder.weights import steady_product
from earlyrisk.models.screening.heads import SIGNALS, post_logits, segment_logits, signal_probabilities
from earlyrisk.models.screening.history import HistoryRule
from earlyrisk.models.screening.language import can_judge
from earlyrisk.monitor.model import History, Reading
from earlyrisk.records import Signals
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.normalise import PLAIN, locate, plain

WEIGHTS = "weights.safetensors"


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
        readings = [Reading(Signals(), (0, len(text)), 0.0, judged=False) for text in texts]
        plains = list(map(plain, texts))
        places = [place for place, text in enumerate(plains) if can_judge(text, self.config.languages)]
        if places:
            judged = self._read([texts[place] for place in places], [plains[place] for place in places])
            for place, reading in zip(places, judged, strict=True):
                readings[place] = reading
        return readings

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        rule, folded = self.config.history, []
        for history in histories:
            rounds = [[post.features for post in posts if post.judged] for posts in history.rounds]
            sums = rule.sums(history.memory, rounds)
            folded.append((sums[-1].tobytes() if rounds else history.memory, rule.scores(sums).tolist()))
        return folded

    def _read(self, texts: Sequence[str], plains: Sequence[str]) -> list[Reading]:
        vectors, owners, spans = self.encoder.embed(plains)
        segments = {head: segment_logits(vectors, self.weights, head) for head in self.config.heads}
        posts = {head: post_logits(logits, owners, head) for head, logits in segments.items()}
        rule = self.config.history
        terms, alone = rule.terms(posts), rule.terms(segments)
        counts = np.bincount(owners)
        strongest = np.lexsort((-rule.logits(alone), owners))[counts.cumsum() - counts]
        risks, others = rule.scores(terms).tolist(), self._signals(plains, posts)
        return [
            Reading(
                Signals(risks[place], **{signal: values[place] for signal, values in others.items()}),
                locate(text, *spans[strongest[place]].tolist()) if counts[place] > 1 else (0, len(text)),
                risks[place],
                features=terms[place],
            )
            for place, text in enumerate(texts)
        ]

    def _signals(self, plains: Sequence[str], logits: Mapping[str, np.ndarray]) -> dict[str, list[Any]]:
        own = {signal: logits[signal] for signal in SIGNALS if signal in logits}
        return {
            signal: (
                (levels * self.config.severity_weights).argmax(axis=1)
                if signal == "severity"
                else 1 - levels[:, 0]
            ).tolist()
            for signal, levels in signal_probabilities(plains, own, self.weights).items()
        }


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Screening:
    parsed = msgspec.convert(config, Config)
    check_cleaning(folder, parsed.cleaning, (CLEANING, PLAIN))
    weights = {name: array.astype(np.float32) for name, array in load_file(folder / WEIGHTS).items()}
    heads = {name: array for name, array in weights.items() if not name.startswith("encoder/")}
    return Screening(load_encoder(parsed.encoder, device, encoder_deltas(weights)), heads, parsed)


def encoder_deltas(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Multiply out the low-rank factors of each matrix that was fine-tuned."""
    changed = [name.split("/")[1] for name in weights if name.endswith("/up")]
    return {
        name: steady_product(weights[f"encoder/{name}/up"], weights[f"encoder/{name}/down"])
        for name in changed
    }
