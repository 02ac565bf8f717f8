"""The default model: two cheap gates choose the passages that a large reader then reads for signs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from safetensors.numpy import load_file

from earlyrisk.models.bundle import check_cleaning
from earlyrisk.models.encoder import Embedded, EncoderSpec
from earlyrisk.models.encoder.graph import has_bfloat16
from earlyrisk.models.hashed import features, ngram_logits
from earlyrisk.models.screening import model as screening
from earlyrisk.models.screening.heads import (
    CURRENT,
    FOCUS,
    OWN,
    SIGNALS,
    level_probabilities,
    segment_logits,
    strongest,
    unit_scale,
)
from earlyrisk.models.screening.history import HistoryRule
from earlyrisk.models.screening.language import can_judge
from earlyrisk.monitor.model import History, Reading
from earlyrisk.records import Signals, Signs
from earlyrisk.text.own_words import OWN_WORDS, locate_own, own_words
from earlyrisk.text.passages import passages, runs_on, sentences, tidy

READER = "reader.safetensors"
GATES = "gates.safetensors"

SIGN = "sign"  # the reader's head
# Its classes: active thought, self-harm, passive thought, history; denial, others, figure of speech,
# distress, nothing.
CLASSES = "ASPHXOFDN"
PRESENT, TOLD = "ASP", "ASPH"  # those that tell of the writer's risk now, and at any time

UNREAD = -6.0  # the logit of a passage that the gates stop, and the least that the reader gives
ORDINARY = -5.0  # what stands for the small network's logits on a post that it does not read


class Gates(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    words: float = -3.2  # a passage goes on to the small network from this logit of its n-grams
    both: float = -4.0  # and to the reader from this sum of both gates' logits
    sentence: float = 0.0  # from this logit a sentence takes its passage through, and is also read alone
    signals: float = 0.05  # a post goes to the small network too if its n-grams give a signal this likely


class Context(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the whole post adds to the logit of its strongest passage."""

    # On the small network's logits, on `words` (the first gate's mean logit) and on `length` (the logarithm
    # of the number of passages).
    weights: dict[str, float] = {}
    bias: float = 0.0
    least: float = -4.0
    most: float = 6.0
    alone: float = -0.5  # what is added to a sentence that is read alone, wherever it stands
    most_doubt: float = -2.0  # these two hold in a passage with no punctuation
    words_alone: float = -3.5

    def add(self, classes: np.ndarray, post: Mapping[str, np.ndarray]) -> np.ndarray:
        """A dark post lifts a passage only as far as it tells of present trouble, not a denial or a past."""
        terms = [weight * post[name][:, 0] for name, weight in self.weights.items() if name in post]
        around = np.clip(self.bias + sum(terms), self.least, self.most)
        return _logit(classes, PRESENT) + np.minimum(around, around * _chance(classes, "ASPD"))

    def stated(
        self, sentence: np.ndarray, passage: np.ndarray, words: np.ndarray, run_on: np.ndarray
    ) -> np.ndarray:
        """A sentence counts by itself, unless its passage shows it to be past, denied or another's."""
        alone = _logit(sentence, PRESENT) + self.alone
        doubt = 2 * np.log1p(
            1e-9 - _chance(passage, "HXO")
        )  # among small talk, any of them looks like a joke
        # The reader takes much unpunctuated text for lyrics, so there the very words count too.
        wary = np.maximum(alone + doubt.clip(min=self.most_doubt), words + self.words_alone)
        return np.where(run_on, wary, alone + doubt)


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    base: dict[str, Any]  # of the screening bundle whose network is the small one
    reader: EncoderSpec
    gates: Gates
    context: Context
    history: HistoryRule
    own_words: int


class _Passages(NamedTuple):
    texts: list[str]
    owners: np.ndarray
    spans: np.ndarray

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Return each post's highest value among its passages."""
        return np.maximum.reduceat(values, np.flatnonzero(np.diff(self.owners, prepend=-1)))


@dataclass(frozen=True)
class Cascade:
    """Each post's way through the gates follows from its text alone."""

    base: screening.Screening
    reader: screening.Embedder
    weights: Mapping[str, np.ndarray]
    config: Config
    holds_text = False

    def read(self, texts: Sequence[str]) -> list[Reading]:
        languages = self.base.config.languages
        return screening.read_judged(texts, own_words, lambda own: can_judge(own, languages), self._read)

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        return self.config.history.fold(histories)

    def _read(self, texts: Sequence[str], owns: Sequence[str]) -> list[Reading]:
        gates, context, cut = self.config.gates, self.config.context, _cut(owns)
        # 1. N-grams read every word. They also give the signals of a post in which they find nothing.
        heard = self._ngrams(cut.texts, ["gate"])["gate"][:, 0]
        keys, words = self._key_sentences(cut.texts)
        plain = words >= gates.sentence
        guesses = self._ngrams(owns, [signal for signal in SIGNALS if f"{signal}/ngrams" in self.weights])
        levels = {signal: level_probabilities(logits) for signal, logits in guesses.items()}
        woken = cut.highest((heard >= gates.words) | plain)
        for found in levels.values():
            woken |= 1 - found[:, 0] >= gates.signals
        # 2. The small network reads the other posts whole, for their signals, and as the second gate.
        post, second = self._read_whole(owns, woken, cut, levels)
        counts = np.bincount(cut.owners)
        post |= {
            "words": (np.bincount(cut.owners, heard) / counts)[:, None],
            "length": np.log(counts)[:, None],
        }
        # 3. The reader takes the passages that pass, and their key sentences.
        passed = plain | ((heard >= gates.words) & (heard + second >= gates.both))
        classes, alone = np.split(self._classes([*cut.texts, *keys], np.append(passed, plain)), 2)
        # 4. A post is as grave as its strongest passage, in the light of the rest, or as a plain statement.
        within = context.add(classes, {name: values[cut.owners] for name, values in post.items()})
        run_on = np.array(list(map(runs_on, cut.texts)))
        stated = np.where(plain, context.stated(alone, classes, words, run_on), -np.inf)
        logits = np.maximum(within, stated)
        classes = np.where((stated > within)[:, None], alone, classes)
        best = strongest(logits, cut.owners)
        post |= {CURRENT: logits[best, None], OWN: cut.highest(_logit(classes, TOLD))[:, None]}

        terms = self.config.history.terms(post)
        risks, signals = self.config.history.scores(terms).tolist(), self.base.signals(levels)
        signs = cut.highest(classes[:, : len(TOLD)]).clip(max=1).tolist()
        # Finding a passage again in the raw post is slow, and only one that was read can be evidence.
        partial = (counts > 1) & passed[best]
        return [
            Reading(
                Signals(
                    risks[place],
                    **{signal: values[place] for signal, values in signals.items()},
                    signs=Signs(active=active, passive=passive, self_harm=self_harm, past=past),
                ),
                locate_own(text, *cut.spans[best[place]].tolist()) if partial[place] else (0, len(text)),
                risks[place],
                features=terms[place],
            )
            for place, (text, (active, self_harm, passive, past)) in enumerate(zip(texts, signs, strict=True))
        ]

    def _key_sentences(self, texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """Return each passage's most alarming sentence, and the logit of its n-grams."""
        owners, found = zip(
            *[(at, each) for at, text in enumerate(texts) for each in sentences(text)], strict=True
        )
        logits = self._ngrams(found, ["gate"])["gate"][:, 0]
        best = strongest(logits, np.array(owners))
        return [found[place] for place in best], logits[best]

    def _read_whole(
        self, owns: Sequence[str], woken: np.ndarray, cut: _Passages, levels: dict[str, np.ndarray]
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return each post's logits and each passage's second gate. Better signals go into `levels`."""
        heads = [head for head in self.base.config.heads if head != "severity"]
        post = {head: np.full((len(owns), 1), 0.0 if head == FOCUS else ORDINARY) for head in heads}
        second = np.full(len(cut.texts), -np.inf)
        if (awake := np.flatnonzero(woken)).size:
            texts = [owns[place] for place in awake.tolist()]
            embedded, _, logits = self.base.run(texts)
            for signal, found in self.base.levels(texts, {name: logits[name] for name in levels}).items():
                levels[signal][awake] = found
            for head in heads:
                post[head][awake] = logits[head]
            second[woken[cut.owners]] = self._second_gate(embedded, awake, cut, woken[cut.owners])
        return post, second

    def _ngrams(self, texts: Sequence[str], names: Sequence[str]) -> dict[str, np.ndarray]:
        hashed = features(texts, len(self.weights["gate/ngrams"]))
        return {
            name: ngram_logits(hashed, self.weights[f"{name}/ngrams"], len(texts))
            + self.weights[f"{name}/bias"]
            for name in names
        }

    def _second_gate(
        self, embedded: Embedded, awake: np.ndarray, cut: _Passages, chosen: np.ndarray
    ) -> np.ndarray:
        """Return, for each chosen passage, the highest logit among the segments that overlap it."""
        logits = unit_scale(embedded.vectors) @ self.weights["probe/weight"] + self.weights["probe/bias"]
        # One line of characters runs through all the posts, and the segments tile each post's part of it.
        starts = (awake[embedded.owners] << 32) + embedded.spans[:, 0]
        spans = (cut.owners[chosen, None] << 32) + cut.spans[chosen]
        firsts, lasts = np.searchsorted(starts, spans[:, 0], "right"), np.searchsorted(starts, spans[:, 1])
        return np.array([logits[first - 1 : last].max() for first, last in zip(firsts, lasts, strict=True)])

    def _classes(self, texts: Sequence[str], passed: np.ndarray) -> np.ndarray:
        """Return each passage's probabilities of `CLASSES`, all 0 where it is not read."""
        classes = np.zeros((len(texts), len(CLASSES)))
        if (places := np.flatnonzero(passed)).size:
            distinct: dict[str, int] = {}  # a short post is its own key sentence
            rows = [distinct.setdefault(texts[place], len(distinct)) for place in places.tolist()]
            vectors, owners, _ = self.reader.embed(list(distinct))
            found = level_probabilities(segment_logits(vectors, self.weights, SIGN).astype(float))
            classes[places] = found[strongest(_chance(found, PRESENT), owners)][rows]
        return classes


def _cut(owns: Sequence[str]) -> _Passages:
    places = [(owner, *span) for owner, own in enumerate(owns) for span in passages(own)]
    table = np.array(places, np.int64)
    return _Passages(
        [tidy(owns[owner][start:end]) for owner, start, end in places], table[:, 0], table[:, 1:]
    )


def _chance(classes: np.ndarray, letters: str) -> np.ndarray:
    return classes[:, [CLASSES.index(letter) for letter in letters]].sum(axis=1)


def _logit(classes: np.ndarray, letters: str) -> np.ndarray:
    chance = _chance(classes, letters).clip(1e-9, 1 - 1e-9)
    return np.log(chance / (1 - chance)).clip(min=UNREAD)


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Cascade:
    parsed = msgspec.convert(config, Config)
    check_cleaning(folder, parsed.own_words, OWN_WORDS)
    # In int8 the reader moves scores twice as far as in bfloat16. In float32 it would be far slower.
    reader, head = screening.load_tuned(folder / READER, parsed.reader, device, int8=not has_bfloat16())
    gates = {name: array.astype(np.float32) for name, array in load_file(folder / GATES).items()}
    return Cascade(screening.load(folder, parsed.base, device), reader, head | gates, parsed)
