"""The reader's labelled passages: from tables, invented, and found in forums by a hash of the post."""

import csv
import logging
from collections.abc import Sequence
from pathlib import Path

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.labels.labelled_posts import read_labelled
from earlyrisk.errors import InputError
from earlyrisk.models.cascade import CLASSES
from earlyrisk.records import digest
from earlyrisk.text.own_words import own_words
from earlyrisk.training.cascade.lessons import Passage
from earlyrisk.training.recipe import find_examples

log = logging.getLogger(__name__)


def read_passages(paths: Sequence[Path], columns: Columns) -> list[Passage]:
    found = []
    for path in paths:
        table = read_labelled(path, columns)
        found += [_passage(path, text, label) for text, label in zip(table.texts, table.labels, strict=True)]
    return found


def invented_passages(name: str) -> list[Passage]:
    """Read a table of `stage`, `label` and `text`."""
    path, rows = _rows(name, "stage", "label", "text")
    return [_passage(path, text, label, stage)._replace(invented=True) for stage, label, text in rows]


def mined_passages(name: str, posts: Sequence[str]) -> list[Passage]:
    """Read a table of `stage`, `label`, `post`, `start` and `end`, which holds no word of the posts."""
    path, rows = _rows(name, "stage", "label", "post", "start", "end")
    known = {post_key(post): post for post in posts}
    found = [
        _passage(path, known[post][int(start) : int(end)], label, stage)
        for stage, label, post, start, end in rows
        if post in known
    ]
    if len(found) < len(rows):
        log.warning("%s: %d labels are for posts that --data forums= lacks", path, len(rows) - len(found))
    return found


def post_key(post: str) -> str:
    return digest(post)[:12]


def _rows(name: str, *columns: str) -> tuple[Path, list[list[str]]]:
    path = find_examples(name, ".csv")
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = [*csv.reader(file)] or [[]]
    if header != list(columns) or any(len(row) != len(columns) or not row[0].isdecimal() for row in rows):
        raise InputError(f"{path} needs the columns {', '.join(columns)}, and a number for each stage")
    return path, rows


def _passage(path: Path, text: str, label: str, stage: str = "1") -> Passage:
    if len(label) != 1 or label.upper() not in CLASSES:
        raise InputError(f"{path}: each label must be one of the letters {', '.join(CLASSES)}")
    return Passage(own_words(text), label.upper(), int(stage))
