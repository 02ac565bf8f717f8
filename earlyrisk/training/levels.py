"""Putting a table's labels in order, from the least severe to the most."""

import re
from collections import Counter
from collections.abc import Sequence

from earlyrisk.errors import InputError

Level = str | int | list[str | int]  # a list merges its labels into one level

MOST_LEVELS = 20
_RANKS = (
    r"no|false|negative|none|normal|control|healthy|minimum|minimal"
    r"|(not?|non) ?(depress|stress|suicid|at risk)\w*",
    r"mild|low",
    r"moderate|medium|yes|true|positive|(depress|stress|suicid)\w*|(at )?risk|self harm",
    r"moderately severe",
    r"severe|high",
)


def number_labels(labels: Sequence[str], levels: Sequence[Level], where: str) -> tuple[list[str], list[int]]:
    """Return the names of the levels, and each label's place among them."""
    keys = [_key(label) for label in labels]
    if len(found := Counter(keys)) > MOST_LEVELS:
        raise InputError(
            f"{where}: the label column has {len(found)} values: name another with --columns label=NAME"
        )
    groups = [[_key(name) for name in (level if isinstance(level, list) else [level])] for level in levels]
    groups = groups or [[key] for key in _ordered(list(found), where)]
    places = {key: place for place, group in enumerate(groups) for key in group}
    if unknown := sorted(found.keys() - places.keys()):
        raise InputError(f"{where}: data.levels does not list the label {_shown(unknown)}")
    if len(groups) < 2:
        raise InputError(f"{where}: every text has the same label, so there is nothing to learn")
    names = [" + ".join([key for key in group if key in found] or group) for group in groups]
    return names, [places[key] for key in keys]


def _key(label: str | int) -> str:
    try:
        return f"{float(label):g}"
    except ValueError:
        return re.sub(r"[\s_-]+", " ", str(label).casefold()).strip()


def _ordered(keys: list[str], where: str) -> list[str]:
    if all(numbers := [re.fullmatch(r"(?:level ?)?(-?\d+(?:\.\d+)?)", key) for key in keys]):
        ranks = [float(number[1]) for number in numbers if number]
    else:
        ranks = [rank for key in keys for rank, names in enumerate(_RANKS) if re.fullmatch(names, key)]
    if len(set(ranks)) != len(keys):
        raise InputError(
            f"{where}: the order of the labels {_shown(keys)} is not plain: "
            """list them, least severe first, as --set 'data.levels=["a","b"]'"""
        )
    return [key for _, key in sorted(zip(ranks, keys, strict=True))]


def _shown(keys: Sequence[str]) -> str:
    # A long label is most likely a post in the wrong column.
    return ", ".join(f'"{key}"' if len(key) <= 24 else f"({len(key)} characters)" for key in keys)
