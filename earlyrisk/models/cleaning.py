"""A bundle must read text as it did in training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from earlyrisk.errors import InputError
from earlyrisk.text.clean import CLEANING


def check_cleaning(folder: Path, config: Mapping[str, Any]) -> None:
    if config["cleaning"] != CLEANING:
        raise InputError(f"{folder} was trained on text that another earlyrisk cleaned: train it again")
