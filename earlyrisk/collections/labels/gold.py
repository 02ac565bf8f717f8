"""Gold labels, 1 for a subject at risk and 0 for any other: reading them, and finding their file."""

import re
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath

from earlyrisk.collections.columns import roles_among, usual_names
from earlyrisk.collections.files.source import Source
from earlyrisk.collections.labels.subject_lists import open_file, open_list
from earlyrisk.collections.report import Report
from earlyrisk.collections.values import BadValue, Rounded, as_id, is_rounded, quoted
from earlyrisk.errors import InputError

SUBJECT_NAMES = (*usual_names("subject"), "id")

_FIELDS = {"subject": SUBJECT_NAMES, "label": (*usual_names("label"), "risk")}
_BINARY = dict.fromkeys(("1", "true", "yes", "pos", "positive"), "1")
_BINARY |= dict.fromkeys(("0", "false", "no", "neg", "negative"), "0")
_NO_DISORDER = {"none", "control"}
_UNKNOWN = {"na", "nan", "null", "unknown", "inf", "infinity"}

Found = tuple[str, dict[str, int]]  # where the labels are, and the labels

_GOLD_NAME = re.compile(r"gold|truth|labels?(?![a-z])", re.IGNORECASE)
_FOLDER_LABEL = re.compile(r"(pos|neg)(?:itives?|atives?)?(?:[_ -]examples.*)?", re.IGNORECASE)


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
            subject = as_id(record["subject"], "the subject")
            if is_rounded(subject):
                raise Rounded
            labels.add(subject, record["label"], document.place)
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


def looks_like_gold(path: PurePath) -> bool:
    named = _GOLD_NAME.search(path.stem) or path.parent.name.lower() in ("gold", "golden-data")
    return (
        bool(named)
        and path.suffix.lower() in ("", ".txt", ".csv", ".tsv")
        and "readme" not in path.stem.lower()
    )


def is_gold(source: Source) -> bool:
    """Whether a file among others is named like a gold file, and is not a table of posts."""
    if source.alone or not looks_like_gold(source.path):
        return False
    head = source.head()
    return not head.startswith("{") and "text" not in roles_among(re.split(r'[,;\t\n"]', head), {})


def folder_label(path: PurePath) -> str | None:
    """Return the label that a folder such as `pos` or `negative_examples` gives the files below it."""
    matches = filter(None, map(_FOLDER_LABEL.fullmatch, reversed(path.parent.parts)))
    return next((match[1] for match in matches), None)


class GoldFiles:
    """The gold files inside a collection."""

    def __init__(self) -> None:
        self._labels: dict[str, dict[str, int]] = {}
        self._faults: dict[str, InputError] = {}

    def add(self, source: Source) -> None:
        try:
            self._labels[source.name] = parse_gold(source)
        except InputError as error:
            self._faults[source.name] = error

    def only(self) -> Found | None:
        """Return the one gold file's name and labels."""
        _refuse_several([*self._labels, *self._faults])
        for error in self._faults.values():
            raise error
        return next(iter(self._labels.items()), None)


def gold_beside(path: Path, subjects: Container[str], report: Report) -> Found | None:
    """Find `test.gold.txt` beside `test.jsonl`, or else a neighbour that is mostly about these subjects."""
    folder = path.parent if path.name not in ("", "..") else path.resolve().parent
    neighbours = sorted(
        file
        for file in (*folder.glob("[!.]*"), *folder.glob("gold*/[!.]*"))
        if looks_like_gold(file) and file.is_file() and not file.resolve().is_relative_to(path.resolve())
    )
    found = {str(file): read_gold(file) for file in neighbours if _named_after(file) == _stem(path)}
    others = {_stem(entry) for entry in folder.glob("[!.]*") if not looks_like_gold(entry)}
    for file in () if found else [file for file in neighbours if _named_after(file) not in others]:
        try:
            labels = read_gold(file)
        except (InputError, OSError):
            report.skip("a neighbour that is not a readable gold file; --gold would say why", str(file))
            continue
        if 2 * sum(subject in subjects for subject in labels) > len(labels):
            found[str(file)] = labels
    _refuse_several(list(found))
    return next(iter(found.items()), None)


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()


def _named_after(gold: Path) -> str | None:
    """Return `test` for `test.gold.txt`."""
    match = re.match(r"(.+?)[._-](gold|truth|label)", gold.name.lower())
    return match[1] if match else None


def _refuse_several(names: list[str]) -> None:
    if len(names) > 1:
        choices = "".join(f"\n  {name}" for name in sorted(names))
        raise InputError(
            f"{len(names)} files could hold the labels; choose with --gold, or give a narrower path:{choices}"
        )
