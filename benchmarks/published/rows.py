"""The rows of the reproduction table, as rows.toml lists them."""

import shlex
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

FIGURES = Path(__file__).with_name("figures.jsonl")


class Row(Struct, frozen=True, forbid_unknown_fields=True):
    recipe: str
    data: str  # a key of `Plan.data`
    encoder: str | None = None
    shorter: str | None = None  # a key of `Plan.shorter`
    set: list[str] = []
    members: list[str] = []  # other rows
    paper: dict[str, float] = {}  # by signal


class Plan(Struct, frozen=True, forbid_unknown_fields=True):
    data: dict[str, list[str]]
    shorter: dict[str, list[str]]
    rows: dict[str, Row]

    def sources(self, row: Row, data: Path, bundles: Path) -> list[str]:
        parts = (source.rpartition("=") for source in self.data[row.data])
        files = [f"{role}{sign}{data / path}" for role, sign, path in parts]
        return files + [f"member={bundles / member}" for member in row.members]

    def changes(self, row: Row) -> list[str]:
        return [*self.shorter.get(row.shorter, []), *row.set]

    def command(self, name: str, data: Path, bundles: Path) -> str:
        row = self.rows[name]
        words = ["earlyrisk", "train", row.recipe, "--data", *self.sources(row, data, bundles)]
        words += ["--encoder", row.encoder] if row.encoder else []
        words += [word for change in self.changes(row) for word in ("--set", change)]
        return shlex.join([*words, "--out", str(bundles / name)])


def read_plan() -> Plan:
    return msgspec.convert(tomllib.loads(Path(__file__).with_name("rows.toml").read_text()), Plan)
