"""A trained model on disk: a folder with a JSON manifest and weights, never a pickle."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from earlyrisk import shipped
from earlyrisk.errors import InputError
from earlyrisk.monitor.model import Model
from earlyrisk.records import digest
from earlyrisk.text.clean import CLEANING

KINDS = {
    "hashed": "earlyrisk.models.hashed",
    "screening": "earlyrisk.models.screening.model",
    "cascade": "earlyrisk.models.cascade",
    "posts": "earlyrisk.published.posts",
    "concatenated": "earlyrisk.published.concatenated",
    "averaged": "earlyrisk.published.averaged",
    "counted": "earlyrisk.published.counted",
}

FORMAT = 1
MANIFEST = "manifest.json"
CARD = "README.md"


def check_cleaning(folder: Path, trained: object, current: object = CLEANING) -> None:
    if trained != current:
        raise InputError(f"{folder} was trained on text that another earlyrisk cleaned: train it again")


class Manifest(msgspec.Struct, frozen=True):
    format: int
    kind: str
    name: str
    policy: str
    config: dict[str, Any]  # all else that decides a score: the encoder's revision, the cleaning's version
    files: dict[str, str]  # SHA-256 by relative path

    @property
    def hash(self) -> str:
        return digest(msgspec.json.encode([self.kind, self.config, self.files], order="sorted").decode())


@dataclass(frozen=True)
class Bundle:
    """A loaded model. `hash` changes whenever its scores could."""

    name: str
    hash: str
    policy: str
    model: Model


def seal_bundle(folder: Path, kind: str, name: str, policy: str, config: Mapping[str, Any]) -> None:
    """Write the manifest of the files now in `folder`. Cards and hidden files are not part of the model."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file())
    files = {
        path.as_posix(): file_sha256(folder / path)
        for path in paths
        if path.name != CARD and path != Path(MANIFEST) and not path.parts[0].startswith(".")
    }
    manifest = Manifest(FORMAT, kind, name, policy, dict(config), files)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def load_bundle(source: Any = None, device: str | None = None) -> Bundle:
    """Load a folder, a shipped bundle or a user's own model. Without a device, any GPU is used."""
    from earlyrisk.models.adapters import load_own  # it builds on this module

    if own := load_own(source, device):
        return own
    folder = find_bundle(source or "default")
    manifest = read_manifest(folder)
    for name, expected in manifest.files.items():
        if not (folder / name).is_file() or file_sha256(folder / name) != expected:
            raise InputError(f"{folder / name} is missing or changed since training: copy the bundle again")
    try:
        model = import_module(KINDS[manifest.kind]).load(folder, manifest.config, device)
    except msgspec.ValidationError as error:
        raise InputError(f"{folder / MANIFEST}: {error}") from None
    name = manifest.name if folder in shipped_bundles().values() else folder.resolve().name
    return Bundle(name, manifest.hash, manifest.policy, model)


def shipped_bundles() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(shipped.MODELS.glob(f"*/{MANIFEST}"))}


def shipped_bundle(hash: str) -> Path | None:
    return next((folder for folder in shipped_bundles().values() if read_manifest(folder).hash == hash), None)


def find_bundle(source: str | Path) -> Path:
    known = shipped_bundles()
    if isinstance(source, str) and source in known:
        return known[source]
    if not Path(source, MANIFEST).is_file():
        raise InputError(f"{source} is neither a folder with a {MANIFEST} nor one of: {', '.join(known)}")
    return Path(source)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from None
    if manifest.format > FORMAT or manifest.kind not in KINDS:
        raise InputError(f"{path} was written by a newer earlyrisk: upgrade to load it")
    return manifest


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
