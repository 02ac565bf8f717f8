"""The subjects that a bundle was fitted on, whose scores flatter it. Each is a hash, with no label."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from earlyrisk import shipped
from earlyrisk.errors import InputError
from earlyrisk.models.bundle import find_bundle, read_manifest
from earlyrisk.records import Post, Round

FITTED = "fitted.json"


class Fitted(msgspec.Struct, frozen=True):
    bundle: str  # its hash
    first_rounds: list[int]


def fingerprint(subject: str, first_round: Iterable[str]) -> int:
    """Return the hash under which a ledger holds the round."""
    return Round(subject, "", tuple(Post(subject, content) for content in first_round)).content_hash()


def write_fitted(folder: Path, bundle: str, fingerprints: Iterable[int]) -> None:
    (folder / FITTED).write_bytes(msgspec.json.encode(Fitted(bundle, sorted(fingerprints))) + b"\n")


def read_fitted(bundle: str, model: str | None) -> set[int] | None:
    """Return the fingerprints from the folder `model` or a shipped bundle, or None if none has them."""
    named = None if model is None else Path(model)
    if named and (shipped.MODELS / named) in shipped.MODELS.iterdir():
        named = shipped.MODELS / named
    if named and not (named / FITTED).exists():
        if read_manifest(find_bundle(named)).hash == bundle:
            return None
        raise InputError(f"--model {model} is not the bundle that scored this run")
    for path in [named / FITTED] if named else shipped.MODELS.glob(f"*/{FITTED}"):
        try:
            fitted = msgspec.json.decode(path.read_bytes(), type=Fitted)
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: {error}") from None
        if fitted.bundle == bundle:
            return set(fitted.first_rounds)
    if named:
        raise InputError(f"--model {model} is not the bundle that scored this run")
    return None
