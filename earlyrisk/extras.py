"""Libraries that the plain install leaves out, and the extra that brings each."""

from importlib import import_module
from types import ModuleType

from earlyrisk.errors import InputError

EXTRAS = {"torch": "train", "transformers": "train", "gensim": "published", "optuna": "published"}


def missing_extra(error: BaseException) -> str | None:
    """If the error is the failed import of an extra's library, say what to install."""
    library = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if extra := EXTRAS.get(library):
        return f'this needs {library}, from the extra {extra}: in the checkout, run pip install ".[{extra}]"'
    return None


def import_extra(name: str, cause: str | None = None) -> ModuleType:
    """Import a module that is, or that imports, the library of an extra. `cause` says why it is needed."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if remedy := missing_extra(error):
            raise InputError(f"{cause}, so {remedy}" if cause else remedy) from None
        raise
