"""One run of `earlyrisk train`: what a system is given, and how its bundle replaces the old one."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.bundle import MANIFEST, read_manifest, seal_bundle
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.records import digest
from earlyrisk.training.recipe import SYSTEMS, Recipe
from earlyrisk.training.sources import Files, Source, assign, parse_sources
from earlyrisk.tuning.training_subjects import FITTED, OUT_OF_FOLD

WORK = ".training"
_STAGED = Path(WORK, "bundle")


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    sources: Sequence[Source]
    out: Path  # an empty folder for the bundle
    scratch: Path  # outlives a kill, for as long as the recipe and the data stay the same
    device: str | None = None
    gold: Sequence[Path] = ()  # labels of collections that do not hold their own

    def files(self, *required: str, optional: Sequence[str] = ()) -> dict[str, Files]:
        return assign(self.sources, required, optional)

    def seal(self, kind: str, config: Any, policy: str | None = None) -> None:
        """Make the files now in `out` a bundle. `config` is a dict or a struct."""
        seal_bundle(
            self.out, kind, self.recipe.name, policy or self.recipe.policy, msgspec.to_builtins(config)
        )


def train(
    recipe: Recipe, data: Sequence[str], out: Path, device: str | None = None, gold: Sequence[Path] = ()
) -> Mapping[str, Any]:
    """Train a bundle into `out` and return its headline figures. An older bundle stays until the end."""
    return train_sources(recipe, parse_sources(data), out, device, gold)


def train_sources(
    recipe: Recipe, sources: Sequence[Source], out: Path, device: str | None = None, gold: Sequence[Path] = ()
) -> Mapping[str, Any]:
    choose_device(device)
    _check_destination(out, [*gold, *(source.path for source in sources), *_local_encoder(recipe)])
    system = import_extra(SYSTEMS[recipe.system])
    old = _old_bundle(out)
    scratch = out / WORK / _identity(recipe, sources, gold)
    staged = out / _STAGED
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir(parents=True)
    scratch.mkdir(exist_ok=True)
    try:
        summary = system.train(Job(recipe, sources, staged, scratch, device, gold))
    except InputError:
        _abandon(out, scratch)
        raise
    _publish(staged, out, old)
    return summary or {}


def _check_destination(out: Path, inputs: Sequence[Path]) -> None:
    if out.is_file():
        raise InputError(f"--out {out} is a file: name a folder")
    if any(path.resolve().is_relative_to(out.resolve()) for path in inputs):
        raise InputError(f"--out {out} holds the input: name another folder")
    if not (out / MANIFEST).exists() and not (out / WORK).exists() and any(out.glob("[!.]*")):
        raise InputError(f"--out {out} holds files that are not a bundle: name a new or empty folder")


def _local_encoder(recipe: Recipe) -> list[Path]:
    encoder = recipe.values.get("encoder")
    name = encoder.get("name") if isinstance(encoder, dict) else encoder
    return [Path(name)] if isinstance(name, str) and Path(name).is_dir() else []


def _old_bundle(out: Path) -> set[str]:
    """Return the names in `out` that belong to a bundle. Other programs write a manifest.json too."""
    if not (out / MANIFEST).exists():
        return set()
    try:
        files = read_manifest(out).files
    except InputError:
        raise InputError(
            f"--out {out} holds a {MANIFEST} that is not a bundle's: name a new or empty folder"
        ) from None
    return {FITTED, OUT_OF_FOLD, *(name.partition("/")[0] for name in files)}


def _identity(recipe: Recipe, sources: Sequence[Source], gold: Sequence[Path]) -> str:
    paths = [*gold, *(source.path for source in sources)]
    files = [file for path in paths for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
    stamps = [f"{file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]
    return digest(msgspec.json.encode(recipe, order="sorted").decode(), repr(sources), *stamps)


def _publish(staged: Path, out: Path, old: set[str]) -> None:
    """Replace only what a bundle holds, the manifest last, so that no half bundle ever loads."""
    (out / MANIFEST).unlink(missing_ok=True)
    for path in [path for path in out.iterdir() if path.name in old]:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for new in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
        if (out / new.name).is_dir():
            shutil.rmtree(out / new.name)
        new.replace(out / new.name)
    shutil.rmtree(out / WORK)


def _abandon(out: Path, scratch: Path) -> None:
    """Leave nothing of a refused run. Another run's checkpoints stay."""
    shutil.rmtree(scratch)
    shutil.rmtree(out / _STAGED)
    for folder in (out / WORK, out):
        if not any(folder.iterdir()):
            folder.rmdir()
