"""`check_model`: the contract of a `Model`, as checks that anyone can run on theirs."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.model import History, Model, Reading, read_rounds
from earlyrisk.records import Post, Round
from earlyrisk.user_code import failure

TEXTS = (
    "Zanzibar had lovely weather, so we walked along the shore.",
    "I feel hopeless and I do not want to be here any more.",
    "Work was fine today.",
    "I cannot sleep, and everything hurts.",
)
_AWKWARD = ("", " \n", "🙂", "আজ আকাশ মেঘলা", "[SEP] <b>&amp;</b> \x00", "The day went on. " * 300)
_OPENING = (Post("someone-else", "How was your week?"),)
_LONG_HISTORY = 500
_SPARE_BYTES = 1024
_TRIES = 20


def check_model(
    model: Any, texts: Sequence[str] = TEXTS, *, tolerance: float = 0.01, device: str | None = None
) -> None:
    """Raise `InputError` at the first rule that the model breaks. It takes whatever `Monitor` takes.

    `texts` should be a few posts that the model scores differently. Scores may differ by `tolerance`.
    """
    loaded = load_bundle(model, device).model
    texts = [*texts, *_AWKWARD]

    def same(first: Sequence[float], second: Sequence[float], rule: str) -> None:
        gap = np.abs(np.subtract(first, second)).max()
        _require(gap <= tolerance, f"{rule} (they differ by {gap:.3g})")

    together = _read(loaded, texts)
    rounds = [*([reading] for reading in together), [], together[:2]]
    memory, whole = _fold(loaded, b"", rounds)
    alone = [_read(loaded, [text])[0] for text in reversed(texts)][::-1]
    batched, single = ([reading.weight for reading in readings] for readings in (together, alone))
    same(batched, single, "a post must read the same every time, alone or in a batch")

    kept, stepwise = b"", []
    for round in rounds:
        kept, scores = _fold(loaded, kept, [round])
        stepwise += scores
    same(whole, stepwise, "a score must follow from the memory and the rounds so far, however calls are cut")
    _, (_, beside) = loaded.fold([History(b"", rounds[::-1]), History(b"", rounds)])
    same(whole, beside, "a subject's scores must not depend on the others in the batch")

    words = [word for text in texts for word in text.split() if len(word) > 7 and word.isalpha()]
    leaked = any(word.lower().encode() in memory.lower() for word in words)
    _require(loaded.holds_text or not leaked, "its memory holds a post's words, so holds_text must be true")
    long = list(islice(cycle(rounds), _LONG_HISTORY))
    early, _ = _fold(loaded, b"", long * 2)
    late, _ = _fold(loaded, early, long * 6)
    _require(
        len(late) <= 2 * len(early) + _SPARE_BYTES,
        f"its memory must be bounded, and grew from {len(early):,} to {len(late):,} bytes "
        f"between rounds {2 * _LONG_HISTORY:,} and {8 * _LONG_HISTORY:,}",
    )


def _read(model: Model, texts: Sequence[str]) -> list[Reading]:
    readings = _patiently(model, [Round("a", "1", (Post("a", text),), _OPENING) for text in texts])
    _require(len(readings) == len(texts), "it must give one reading for each text")
    _require(all(0 <= reading.weight <= 1 for reading in readings), "a weight must lie from 0 to 1")
    return readings


def _patiently(model: Model, rounds: Sequence[Round]) -> list[Reading]:
    """A user's model may fail now and then."""
    for _ in range(_TRIES):
        try:
            return read_rounds(model, rounds)
        except InputError:
            raise
        except Exception as error:
            last = error
    raise InputError(
        f"the model failed {_TRIES} times in a row on the test posts ({failure(last)})"
    ) from last


def _fold(model: Model, memory: bytes, rounds: Sequence[Sequence[Reading]]) -> tuple[bytes, list[float]]:
    ((memory, scores),) = model.fold([History(memory, rounds)])
    _require(len(scores) == len(rounds), "it must give one score for each round, empty ones too")
    _require(all(0 <= score <= 1 for score in scores), "a score must lie from 0 to 1")
    return memory, scores


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise InputError(f"the model breaks its contract: {rule}")
