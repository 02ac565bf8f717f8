"""A recipe's grid: dotted keys, each with the values to try."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Annotated, Any

from msgspec import Meta

Grid = dict[str, Annotated[list[Any], Meta(min_length=1)]]


def points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return every combination. An empty grid has one, which changes nothing."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in point.items()
    )
