"""Chooses where the encoder runs."""

import ctypes
import logging
import re
import sys
from functools import cache
from importlib.util import find_spec

from earlyrisk.errors import InputError

log = logging.getLogger(__name__)

_REMEDY = 'in the checkout, run pip install ".[gpu]"'


def choose_device(device: str | None) -> str:
    """Return "cpu" or a CUDA device that exists. With none given, a GPU is used where there is one."""
    if device in (None, "auto"):
        if _has_driver() and not find_spec("torch"):
            _say_idle()
        return "cuda" if _gpu_count() else "cpu"
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not match:
        raise InputError(f'"{device}" is not a device: use cpu, cuda or cuda:N')
    if device != "cpu" and not find_spec("torch"):
        raise InputError(f"the device {device} needs the extra gpu: {_REMEDY}")
    if device != "cpu" and int(match[1] or 0) >= (count := _gpu_count()):
        raise InputError(f"the device {device} is not available: torch sees {count} GPUs")
    return match[0]


@cache
def _say_idle() -> None:
    log.warning("the GPU is idle, because the extra gpu is not installed: %s", _REMEDY)


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _gpu_count() -> int:
    if not (_has_driver() and find_spec("torch")):  # torch takes seconds to import
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
