"""Which file plays which part in training: its role and its split, as given or as its name says."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from earlyrisk.errors import InputError

SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "dev": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
ROLE_WORDS = {
    "risk": {"screening", "cssrs", "erisk", "suicide", "harm", "histories"},
    "depression": {"pirina", "depressed"},
    "stress": {"dreaddit"},
    "severity": {"ltedi", "depsign", "bengali", "levels"},
}
DATA_SUFFIXES = {".csv", ".tsv", ".xlsx", ".jsonl"}


class Source(NamedTuple):
    role: str | None
    split: str | None
    path: Path


class Files(NamedTuple):
    """One role's files. Where a split has none, the trainer cuts it from `train`."""

    train: list[Path]
    validation: list[Path]
    test: list[Path]


def parse_sources(arguments: Iterable[str]) -> list[Source]:
    """Read `PATH`, `role=PATH`, `split=PATH` and `role.split=PATH`."""
    sources = []
    for argument in arguments:
        tagged = None if Path(argument).exists() else re.fullmatch(r"(\w+)(?:\.(\w+))?=(.+)", argument)
        role, split, name = tagged.groups() if tagged else (None, None, argument)
        if split is None and role in SPLIT_WORDS:
            role, split = None, role
        if split is not None and split not in SPLIT_WORDS:
            raise InputError(f'--data {argument}: "{split}" is not train, validation or test')
        path = Path(name).expanduser()
        if not path.exists():
            raise InputError(f"--data {argument}: no such file or folder")
        if split is not None:
            sources.append(Source(role, SPLIT_WORDS[split], path))
        else:
            sources += [Source(role, None, part) for part in _split_files(path) or [path]]
    return sources


def assign(sources: Sequence[Source], required: Sequence[str], optional: Sequence[str]) -> dict[str, Files]:
    """Give each source one of the roles. A bare path takes the role that it names, or the only one open."""
    roles = [*required, *optional]
    for source in sources:
        if source.role not in (None, *roles):
            raise InputError(f'--data: this recipe has no role "{source.role}", only {", ".join(roles)}')
    chosen = [source.role or named_role(source.path, roles) for source in sources]
    open_roles = [role for role in required if role not in chosen] or (required if len(required) == 1 else [])
    by_role: dict[str, list[Source]] = {}
    for source, role in zip(sources, chosen, strict=True):
        if role is None and len(open_roles) != 1:
            raise InputError(f"--data {source.path}: write it as ROLE=PATH, with one of {', '.join(roles)}")
        by_role.setdefault(role or open_roles[0], []).append(source)
    if missing := [role for role in required if role not in by_role]:
        raise InputError(f"this recipe also needs --data {' '.join(f'{role}=PATH' for role in missing)}")
    return {role: by_split(by_role[role]) for role in roles if role in by_role}


def by_split(sources: Sequence[Source]) -> Files:
    """Sort one role's files. A name alone never leaves the role with nothing to train on."""
    named = [source.split or _named_split(source.path) or "train" for source in sources]
    for spare in ("validation", "test"):
        if "train" not in named:
            named = [
                "train" if split == spare and source.split is None else split
                for source, split in zip(sources, named, strict=True)
            ]
    if "train" not in named:
        raise InputError("--data holds no file to train on")
    paths: Mapping[str, list[Path]] = {split: [] for split in Files._fields}
    for source, split in zip(sources, named, strict=True):
        paths[split].append(source.path)
    return Files(**paths)


def named_role(path: Path, roles: Sequence[str]) -> str | None:
    """Return the one role that the path's folder or name points to."""
    words = _words(f"{path.parent.name} {path.stem}")
    named = [role for role in roles if words & {role, *ROLE_WORDS.get(role, ())}]
    if "severity" in named and "depression" in named:
        named.remove("depression")  # as in "depression severity"
    return named[0] if len(named) == 1 else None


def unsplit(path: Path) -> Path:
    """Return one name for files that are splits of one collection, such as a/train.csv and a/test.csv."""
    if not (path.is_file() and _named_split(path)):
        return path
    words = re.split("([a-z]+)", path.name.lower())
    return path.with_name("".join("*" if word in SPLIT_WORDS else word for word in words))


def _named_split(path: Path) -> str | None:
    named = {SPLIT_WORDS[word] for word in _words(path.stem) & SPLIT_WORDS.keys()}
    return named.pop() if len(named) == 1 else None


def _split_files(path: Path) -> list[Path]:
    """Return a folder's files such as train.csv and test.csv."""
    return [
        file
        for file in sorted(path.glob("*"))
        if file.suffix.lower() in DATA_SUFFIXES and _named_split(file) and "gold" not in file.name.lower()
    ]


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))
