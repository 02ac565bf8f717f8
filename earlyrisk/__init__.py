"""A streaming early-risk monitor: load a `Monitor`, feed it posts, get assessments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earlyrisk.collections import read
    from earlyrisk.engine.monitor import Monitor
    from earlyrisk.errors import InputError
    from earlyrisk.metrics.decisions import evaluate
    from earlyrisk.models.checks import check_model
    from earlyrisk.monitor.model import History, Reading
    from earlyrisk.records import Alert, Assessment, Followup, Post, Round, Signals, Signs

__all__ = [
    "Alert",
    "Assessment",
    "Followup",
    "History",
    "InputError",
    "Monitor",
    "Post",
    "Reading",
    "Round",
    "Signals",
    "Signs",
    "check_model",
    "evaluate",
    "read",
]

_HOMES = {
    "read": "collections",
    "Monitor": "engine.monitor",
    "InputError": "errors",
    "evaluate": "metrics.decisions",
    "check_model": "models.checks",
    "History": "monitor.model",
    "Reading": "monitor.model",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts without the heavy libraries.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'records')}"), name)
