"""The TOML files that a recipe names: invented examples, and tables of terms."""

from pathlib import Path
from typing import TypeVar

import msgspec

from earlyrisk import shipped
from earlyrisk.errors import InputError

T = TypeVar("T")


def load_examples(name: str, kind: type[T]) -> T:
    """Read a file by its path, or a shipped one by its name."""
    path = Path(name) if Path(name).is_file() else shipped.MODELS / "examples" / f"{name}.toml"
    if not path.is_file():
        raise InputError(f"{name} is neither a file nor the name of shipped examples")
    try:
        return msgspec.toml.decode(path.read_bytes(), type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
