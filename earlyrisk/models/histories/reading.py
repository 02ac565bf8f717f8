"""What a model of histories makes of one post: the score of a history that holds nothing else."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from earlyrisk.models.scripts import scripts_in
from earlyrisk.monitor.model import History, Model, Reading
from earlyrisk.records import Signals


def read_alone(model: Model, texts: Sequence[str], features: Sequence[Any]) -> list[Reading]:
    unscored = [
        Reading(Signals(), (0, len(text)), 0.0, bool(scripts_in(text)), own)
        for text, own in zip(texts, features, strict=True)
    ]
    folded = model.fold([History(b"", [[reading]]) for reading in unscored])
    return [
        replace(reading, signals=Signals(risk), weight=risk) if reading.judged else reading
        for reading, (_, (risk,)) in zip(unscored, folded, strict=True)
    ]
