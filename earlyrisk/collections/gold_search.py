"""Finding a collection's labels when no gold file is named."""

import re
from collections.abc import Container
from pathlib import Path, PurePath

from earlyrisk.collections.columns import roles_among
from earlyrisk.collections.entries import Tally
from earlyrisk.collections.gold import parse_gold, read_gold
from earlyrisk.collections.sources import Source
from earlyrisk.errors import InputError

Found = tuple[str, dict[str, int]]  # where the labels are, and the labels

_GOLD_NAME = re.compile(r"gold|truth|labels?(?![a-z])", re.IGNORECASE)
_FOLDER_LABEL = re.compile(r"(pos|neg)(?:itives?|atives?)?(?:[_ -]examples.*)?", re.IGNORECASE)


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


def gold_beside(path: Path, subjects: Container[str], skipped: Tally) -> Found | None:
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
            skipped.add("a neighbour that is not a readable gold file; --gold would say why", str(file))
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
