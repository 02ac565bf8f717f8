"""Another system's scores: a table with a row for each subject and round."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from earlyrisk.collections.columns import plain
from earlyrisk.collections.labels.gold import SUBJECT_NAMES
from earlyrisk.collections.labels.subject_lists import open_file
from earlyrisk.collections.syntax.documents import open_document
from earlyrisk.collections.values import BadValue, as_count, as_id, as_string, quoted
from earlyrisk.errors import InputError

_FIELDS = {"subject": SUBJECT_NAMES, "k": ("k", "round"), "score": ("score",)}


def read_scores(path: Path) -> dict[str, list[float]]:
    """Return each subject's score after each round. The rows may come in any order."""
    rounds: dict[str, dict[int, float]] = defaultdict(dict)
    for source in open_file(path):
        document = open_document(source, {})
        names = {plain(name): name for name in document.keys}
        found = [next((names[name] for name in usual if name in names), "") for usual in _FIELDS.values()]
        if not all(found):
            raise InputError(f"{path} needs a header with the columns subject, k and score")
        with document.placing_errors():
            for record in document:
                subject, k, score = map(record.get, found)
                own, k, score = rounds[as_id(subject, "the subject")], as_count(k, "k"), _score(score)
                if not k:
                    raise BadValue("k is 0, but it counts the rounds seen, from 1")
                if own.setdefault(k, score) != score:
                    raise BadValue(f"{quoted(subject)} has another score for round {k} in an earlier row")
    if not rounds:
        raise InputError(f"{path} holds no scores")
    for name, own in rounds.items():
        if max(own) > len(own):
            gap = next(k for k in range(1, len(own) + 1) if k not in own)
            raise InputError(
                f"{path}: {quoted(name)} has a score for round {max(own)}, but none for round {gap}"
            )
    return {name: [own[k] for k in sorted(own)] for name, own in rounds.items()}


def _score(value: Any) -> float:
    try:
        score = value if type(value) is float else float(as_string(value, "the score").replace(",", "."))
    except ValueError:
        score = math.nan
    if not 0 <= score <= 1:
        raise BadValue(f"the score is {quoted(value)}, not a number from 0 to 1")
    return score
