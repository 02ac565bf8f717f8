"""Chooses where the encoder runs."""

import ctypes
import re
import sys

from earlyrisk.errors import InputError


def choose_device(device: str | None) -> str:
    """Return "cpu" or a CUDA device that exists. With none given, a GPU is used where there is one."""
    if device in (None, "auto"):
        return "cuda" if _gpu_count() else "cpu"
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device))
    if not match:
        raise InputError(f'"{device}" is not a device: use cpu, cuda or cuda:N')
    if device != "cpu" and int(match[1] or 0) >= (count := _gpu_count()):
        raise InputError(f"the device {device} is not available: torch sees {count} GPUs")
    return match[0]


def _gpu_count() -> int:
    try:  # torch takes seconds to import, and without the driver it would find nothing
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
