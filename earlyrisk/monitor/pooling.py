"""A fold that any model of single posts can use: a subject is as much at risk as their worst post."""

from collections.abc import Sequence
from struct import Struct

from earlyrisk.monitor.model import History

_MEMORY = Struct("<d")


def fold_peak(histories: Sequence[History], decay: float = 1.0) -> list[tuple[bytes, list[float]]]:
    """Score each round by the highest `Reading.weight` so far, which fades by `decay` with each round."""
    folded = []
    for history in histories:
        (peak,) = _MEMORY.unpack(history.memory) if history.memory else (0.0,)
        scores = []
        for readings in history.rounds:
            peak *= decay
            for reading in readings:
                if reading.judged and reading.weight > peak:
                    peak = reading.weight
            scores.append(peak)
        folded.append((_MEMORY.pack(peak), scores))
    return folded
