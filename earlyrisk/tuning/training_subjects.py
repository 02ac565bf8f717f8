"""What a bundle keeps of the subjects that it was fitted on, whose scores flatter it.

One file holds a hash of each, with no label. Another holds labels and out-of-fold scores, with no id.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from earlyrisk import shipped
from earlyrisk.errors import InputError
from earlyrisk.models.bundle import find_bundle, read_manifest
from earlyrisk.records import Post, Round

FITTED = "fitted.json"
OUT_OF_FOLD = "out-of-fold.json"

T = TypeVar("T")


class Fitted(msgspec.Struct, frozen=True):
    bundle: str  # its hash
    first_rounds: list[int]


def fingerprint(subject: str, first_round: Iterable[str]) -> int:
    """Return the hash under which a ledger holds the round."""
    return Round(subject, "", tuple(Post(subject, content) for content in first_round)).content_hash()


def write_fitted(folder: Path, bundle: str, fingerprints: Iterable[int]) -> None:
    (folder / FITTED).write_bytes(msgspec.json.encode(Fitted(bundle, sorted(fingerprints))) + b"\n")


def read_fitted(bundle: str, model: str | None) -> set[int] | None:
    """Return the fingerprints in the bundle `model`, or in the shipped one with this hash, if it has any."""
    paths = shipped.MODELS.glob(f"*/{FITTED}") if model is None else find_bundle(model).glob(FITTED)
    for path in paths:
        if (fitted := _decode(path, Fitted)).bundle == bundle:
            return set(fitted.first_rounds)
    if model is not None and read_manifest(find_bundle(model)).hash != bundle:
        raise InputError(f"--model {model} is not the bundle that scored this run")
    return None


def write_out_of_fold(folder: Path, labels: Iterable[int], scores: Sequence[Iterable[float]]) -> None:
    """Sorted, so that a history's place does not tell whose it is."""
    histories = sorted(
        (int(label), [round(float(score), 6) for score in own])
        for label, own in zip(labels, scores, strict=True)
    )
    (folder / OUT_OF_FOLD).write_bytes(msgspec.json.encode(histories) + b"\n")


def read_out_of_fold(model: str) -> list[tuple[int, list[float]]]:
    """Return each training subject's label, and their scores from a model that did not train on them."""
    path = find_bundle(model) / OUT_OF_FOLD
    if not path.exists():
        raise InputError(
            f"--model {model} holds no out-of-fold scores: train a bundle of your own with the recipe "
            "screening or light, or tune on a run of labelled people"
        )
    return _decode(path, list[tuple[int, list[float]]])


def _decode(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from None
