"""Libraries that only some recipes need."""

from importlib import import_module
from types import ModuleType

from earlyrisk.errors import InputError


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        remedy = 'in the checkout, run pip install ".[published]"'
        raise InputError(f"this model needs {error.name}: {remedy}") from None
