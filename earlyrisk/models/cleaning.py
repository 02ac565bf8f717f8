"""A bundle must read text as it did in training."""

from pathlib import Path

from earlyrisk.errors import InputError
from earlyrisk.text.clean import CLEANING


def check_cleaning(folder: Path, trained: object, current: object = CLEANING) -> None:
    if trained != current:
        raise InputError(f"{folder} was trained on text that another earlyrisk cleaned: train it again")
