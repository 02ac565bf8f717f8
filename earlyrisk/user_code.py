"""Users' own models, policies and formats. Code runs only where a user names it or installs it."""

import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterator
from functools import cache, partial
from hashlib import blake2b
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from earlyrisk.errors import InputError

_NAMED = re.compile(r"(.+\.py)(?::([^:]*))?")
_SECRET = re.compile(r"(^|_)(api_?key|key|token|secret|password)$", re.IGNORECASE)
_PLAIN = (bool, int, float, str, bytes, tuple, frozenset)
_PASSING = {"_stop_words_id", "cv_results_", "refit_time_"}  # scikit-learn's addresses and timings


def names_code(text: str) -> bool:
    return bool(_NAMED.fullmatch(text))


def load_code(text: str) -> Any:
    """Return the object that `FILE.py:NAME` names."""
    file, _, name = text.rpartition(":") if not text.endswith(".py") else (text, "", "")
    if not name:
        raise InputError(f"{text}: also name the object in it, as in {file}:NAME")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"{text}: there is no file {file}")
    module = _import(path, path.read_bytes())
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if key[0] != "_" and not inspect.ismodule(value)]
        raise InputError(f"{file} defines no {name!r}; it has: {', '.join(own) or 'nothing'}")
    return getattr(module, name)


@cache
def _import(path: Path, source: bytes) -> ModuleType:
    # The prefix keeps a file such as json.py from replacing the library of that name.
    spec = spec_from_file_location(f"earlyrisk_user_{path.stem}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:  # no post has been read yet, so the message can be shown
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        place = f"{path} line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from None
    return module


def installed(group: str) -> dict[str, EntryPoint]:
    """Return what installed packages add to `models`, `policies` or `formats`, by name."""
    return {point.name: point for point in entry_points(group=f"earlyrisk.{group}")}


def failure(error: BaseException) -> str:
    """Give an error's type and place. Its message is left out, because it may quote a post."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name} line {frame.lineno}"


def code_name(thing: Any) -> str:
    if isinstance(thing, partial):
        return code_name(thing.func)
    return str(getattr(thing, "__name__", type(thing).__name__))


def code_hash(thing: Any) -> str:
    """Return 128 bits, in hex, that change with the code of a function or object and with what it holds."""
    import joblib

    total = blake2b(digest_size=16)
    for part in _parts(thing):
        try:
            total.update(joblib.hash(_learned(part)).encode())
        except Exception:  # what cannot be pickled, such as a client's connection, holds no weights
            total.update(type(part).__name__.encode())
    return total.hexdigest()


def _parts(thing: Any, depth: int = 0) -> Iterator[Any]:
    held: list[Any]
    if isinstance(thing, partial):
        held = [thing.func, *thing.args, *thing.keywords, *thing.keywords.values()]
    elif inspect.ismethod(thing):
        held = [thing.__func__, thing.__self__]
    elif inspect.isfunction(thing):
        yield from _source(thing)
        held = [*(thing.__defaults__ or ()), *vars(thing).values()]
        held += [cell.cell_contents for cell in thing.__closure__ or ()]
    elif not _holds_weights(thing) and (depth == 0 or (depth == 1 and callable(thing))):
        yield from _source(type(thing))
        fields = getattr(thing, "__struct_fields__", None) or sorted(getattr(thing, "__dict__", ()))
        held = [getattr(thing, field) for field in fields]
    else:
        yield from _source(type(thing)) if depth == 0 else ()
        yield thing
        return
    for each in held if depth < 3 else ():  # a function may hold itself
        yield from _parts(each, depth + 1)


def _holds_weights(thing: Any) -> bool:
    """Whether it is an array, a scikit-learn estimator or a torch module."""
    return any(hasattr(type(thing), method) for method in ("__array_interface__", "get_params", "state_dict"))


def _learned(thing: Any) -> Any:
    """Return what decides an estimator's or a network's results, without what differs between processes."""
    if hasattr(type(thing), "state_dict"):
        return [(name, value.cpu().double().numpy()) for name, value in thing.state_dict().items()]
    if hasattr(type(thing), "get_params"):
        held = [(key, _learned(value)) for key, value in sorted(vars(thing).items()) if key not in _PASSING]
        return type(thing).__qualname__, held
    if isinstance(thing, list | tuple):
        return list(map(_learned, thing))
    return list(_instructions(thing.__code__)) if inspect.isfunction(thing) else thing


def _source(definition: Any) -> Iterator[Any]:
    """A module counts whole. A script or notebook holds much else, so only the definition counts there."""
    yield definition.__qualname__
    file = getattr(sys.modules.get(definition.__module__), "__file__", None)
    if file and definition.__module__ != "__main__":
        yield Path(file).read_bytes().replace(b"\r\n", b"\n")
        top_level = vars(sys.modules[definition.__module__]).items()
        yield from (value for name, value in top_level if _holds_weights(value) or _is_wording(name, value))
        return
    members = vars(definition).values() if inspect.isclass(definition) else [definition]
    for function in filter(inspect.isfunction, members):
        yield from _instructions(function.__code__)
        used = [function.__globals__.get(name) for name in function.__code__.co_names]
        yield from (value for value in used if isinstance(value, _PLAIN) or _holds_weights(value))


def _is_wording(name: str, value: Any) -> bool:
    """Whether it may be a prompt or a word list. Secrets and paths change without changing a model."""
    if name.startswith("__") or _SECRET.search(name):
        return False
    if isinstance(value, list | tuple):  # a list in lower case may be a log that grows
        return name.isupper() and bool(value) and all(_is_wording(name, each) for each in value)
    return isinstance(value, str) and not Path(value).is_absolute() and value not in os.environ.values()


def _instructions(code: CodeType) -> Iterator[Any]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
