"""A recipe: the TOML file that says how to train a bundle."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from earlyrisk import shipped
from earlyrisk.errors import InputError
from earlyrisk.monitor.policies import built_in_policy
from earlyrisk.training.sources import DATA_SUFFIXES

SYSTEMS = {
    "hashed": "earlyrisk.training.hashed",
    "screening": "earlyrisk.training.screening.trainer",
    "cascade": "earlyrisk.training.cascade.trainer",
    "classical": "earlyrisk.published.classical_training",
    "hashed-posts": "earlyrisk.published.hashed_posts",
    "recurrent": "earlyrisk.published.recurrent",
    "transformer": "earlyrisk.published.transformer_training",
    "ensemble": "earlyrisk.published.ensemble_training",
    "concatenated": "earlyrisk.published.concatenated",
    "averaged": "earlyrisk.published.averaged",
    "counted": "earlyrisk.published.counted_training",
}

Grid = dict[str, Annotated[list[Any], Meta(min_length=1)]]

T = TypeVar("T")

RECIPES = shipped.MODELS / "recipes"


def points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Return every combination. An empty grid has one, which changes nothing."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value:g}" if isinstance(value, float) else f"{key} = {value}"
        for key, value in point.items()
    )


def find_examples(name: str, suffix: str) -> Path:
    """Find a file by its path, or a shipped one by its name."""
    path = Path(name) if Path(name).is_file() else shipped.MODELS / "examples" / f"{name}{suffix}"
    if not path.is_file():
        raise InputError(f"{name} is neither a file nor the name of shipped examples")
    return path


def load_examples(name: str, kind: type[T]) -> T:
    path = find_examples(name, ".toml")
    try:
        return msgspec.toml.decode(path.read_bytes(), type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None


class Recipe(Struct, frozen=True):
    name: str
    system: str
    about: str = ""
    source: str = ""  # the paper that it follows
    departures: list[str] = []  # where it differs from the paper, or guesses
    policy: str = "threshold:0.5"
    seed: int = 13
    changes: list[str] = []  # what the command line changed
    values: dict[str, Any] = {}  # every other key: the system's own settings

    def settings(self, kind: type[T]) -> T:
        """Check the system's own settings against a struct."""
        try:
            return msgspec.convert(self.values, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"recipe {self.name}: {error}") from None

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """Return the recipe with other values at dotted keys, such as `schedule.epochs`."""
        values = self.values
        for key, value in changes.items():
            values = _merge(values, _nest(key, value))
        return msgspec.structs.replace(self, values=values)


_HEADER = set(Recipe.__struct_fields__) - {"changes", "values"}


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(RECIPES.rglob("*.toml"))}


def load_recipe(source: str | Path, changes: Iterable[str] = (), encoder: str | None = None) -> Recipe:
    """Read a file or a shipped recipe by name, then apply changes written as `key=value`."""
    path = _find(str(source), Path())
    table = {"name": path.stem} | _read(path, ())
    changes = list(changes)
    for change in changes:
        table = _apply(table, *_parse_change(change))
    if table.get("trials") and (
        moot := [each for each in changes if each.startswith(("grid.", "estimator"))]
    ):
        raise InputError(f"--set {moot[0]} has no effect on the automatic search: also --set trials=0")
    if encoder is not None:
        table = _with_encoder(table, encoder)
        changes.append(f"encoder={encoder}")
    header = {key: table.pop(key) for key in _HEADER & table.keys()}
    try:
        recipe = msgspec.convert(header | {"changes": changes, "values": table}, Recipe)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}") from None
    if recipe.system not in SYSTEMS:
        raise InputError(f'{path}: system "{recipe.system}" is not one of: {", ".join(SYSTEMS)}')
    built_in_policy(recipe.policy)
    return recipe


def _find(source: str, beside: Path) -> Path:
    if (beside / source).is_file():
        return beside / source
    if found := shipped_recipes().get(source.removesuffix(".toml")):
        return found
    raise InputError(f"{source} is neither a file nor a shipped recipe: see earlyrisk train --list")


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """Read a file on top of the one that it `extends`. Departures add up; a grid is replaced whole."""
    if path.resolve() in children:
        raise InputError(f"{path} extends itself")
    if path.suffix.lower() in DATA_SUFFIXES:
        raise InputError(
            f"{path} is data, not a recipe: name the recipe first, as in train ngrams --data ..."
        )
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML recipe: {error}") from None
    if "extends" not in table:
        return table
    parent = _read(_find(str(table.pop("extends")), path.parent), (*children, path.resolve()))
    parent.pop("name", None)
    if isinstance(own := table.get("departures", []), list):
        table["departures"] = [*parent.get("departures", []), *own]
    return _merge(parent, table)


def _merge(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        both_tables = isinstance(value, dict) and isinstance(old.get(key), dict)
        merged[key] = _merge(old[key], value) if both_tables and key != "grid" else value
    return merged


def _nest(key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    return {first: _nest(rest, value) if rest else value}


def _apply(table: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """`grid.KEY` changes one key of the grid. Any other setting leaves the grid, which would override it."""
    grid = table["grid"] if isinstance(table.get("grid"), dict) else {}
    if key.startswith("grid."):
        return table | {"grid": grid | {key.removeprefix("grid.").strip("\"'"): value}}
    change = _nest(key, value)
    # A grid over histories names the estimator's arguments alone.
    kept = {
        searched: values
        for searched, values in grid.items()
        if not (_holds(change, searched) or _holds(change, f"estimator.{searched}"))
    }
    return _merge(table | {"grid": kept} if grid else table, change)


def _holds(table: Any, key: str) -> bool:
    first, _, rest = key.partition(".")
    return isinstance(table, dict) and first in table and (not rest or _holds(table[first], rest))


def _parse_change(change: str) -> tuple[str, Any]:
    key, equals, text = change.partition("=")
    if not equals:
        raise InputError(f'--set "{change}": write it as key=value, such as schedule.epochs=3')
    try:
        value = tomllib.loads(f"value={text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # a word needs no quotes
    return key.strip(), value


def _with_encoder(table: dict[str, Any], name: str) -> dict[str, Any]:
    if "encoder" not in table:
        raise InputError(f"--encoder: recipe {table['name']} uses no encoder")
    if not isinstance(table["encoder"], dict):
        return table | {"encoder": name}
    # A revision belongs to the encoder that it was written for.
    kept = {key: value for key, value in table["encoder"].items() if key != "revision"}
    return table | {"encoder": kept | {"name": name}}
