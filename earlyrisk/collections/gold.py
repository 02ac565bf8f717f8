"""Gold labels: 1 for a subject at risk, 0 for any other."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from earlyrisk.collections.columns import usual_names
from earlyrisk.collections.lists import open_file, open_list
from earlyrisk.collections.sources import Source
from earlyrisk.collections.values import BadValue, as_id, quoted
from earlyrisk.errors import InputError

SUBJECT_NAMES = (*usual_names("subject"), "id")

_FIELDS = {"subject": SUBJECT_NAMES, "label": (*usual_names("label"), "risk")}
_BINARY = dict.fromkeys(("1", "true", "yes", "pos", "positive"), "1")
_BINARY |= dict.fromkeys(("0", "false", "no", "neg", "negative"), "0")
_NO_DISORDER = {"none", "control"}
_UNKNOWN = {"na", "nan", "null", "unknown", "inf", "infinity"}


class Labels:
    """Labels as they are spelt, gathered one by one."""

    def __init__(self, advice: str = "") -> None:
        self._advice = advice
        self._words: dict[str, str] = {}
        self._places: dict[str, str] = {}

    def add(self, subject: str, label: str, place: str) -> None:
        word = _word(label)
        self._places.setdefault(word, place)
        if self._words.setdefault(subject, word) != word:
            labels = f"{quoted(label)} here and {quoted(self._words[subject])} before"
            raise BadValue(f"{quoted(subject)} has the label {labels}{self._advice}")

    def binary(self) -> dict[str, int]:
        """Return 0 or 1 for each subject. Names of disorders are 1 only beside "none" or "control"."""
        named = bool(_NO_DISORDER & self._places.keys()) and not {"0", "1"} & self._places.keys()
        values: Mapping[str, int] = {"0": 0, "1": 1} | dict.fromkeys(_NO_DISORDER, 0)
        for word, place in self._places.items():
            disorder = named and word not in _UNKNOWN and re.fullmatch(r"[^\W\d][\w +-]*", word)
            if word not in values and not disorder:
                raise InputError(f"{place}: the label {quoted(word)} is not 0 or 1{self._advice}")
        return {subject: values.get(word, 1) for subject, word in self._words.items()}


@lru_cache(256)
def _word(label: str) -> str:
    word = label.strip().casefold()
    with suppress(ValueError):
        word = {0.0: "0", 1.0: "1"}.get(float(word), word)
    return _BINARY.get(word, word)


def read_gold(path: str | Path) -> dict[str, int]:
    """Read lines of `<subject> <0|1>`, or a table with a subject and a label column."""
    (gold,) = map(parse_gold, open_file(Path(path)))
    return gold


def parse_gold(source: Source) -> dict[str, int]:
    document = open_list(source, _FIELDS)
    labels = Labels()
    with document.placing_errors():
        for record in document:
            labels.add(as_id(record["subject"], "the subject"), record["label"], document.place)
    if not document.sample:
        raise InputError(f"{source.name} holds no labels")
    if not document.header and _could_be_header([_word(record["label"]) for record in document.sample]):
        raise InputError(
            f"{source.name}: the first line could be a header or a subject; begin the file with subject,label"
        )
    return labels.binary()


def _could_be_header(words: list[str]) -> bool:
    """Among names of disorders, a heading such as "diagnosis" would pass for one more."""
    first, *rest = words
    others = set(rest) - _NO_DISORDER - {"0", "1"}
    return bool(others and _NO_DISORDER & set(rest)) and first not in {*rest, *_NO_DISORDER}
