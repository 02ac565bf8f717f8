"""Compressed files and archives, read in place with a limit on how far they expand."""

import bz2
import gzip
import io
import lzma
import math
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from earlyrisk.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_EXPANSION = 500
FREE_BYTES = 256 * 2**20
PASSWORD_VARIABLE = "EARLYRISK_ZIP_PASSWORD"

Opener = Callable[[], Any] | None  # of a binary stream; None for a link or a device
Member = tuple[str, Opener]

# Reddit's dumps are packed with a 2 GiB window, which zstd refuses by default.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: zstd.open(file, options=_LONG_WINDOW),
}
_DAMAGE = (
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Allowance:
    """How many more bytes a packed file may yield."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._left = max(FREE_BYTES, MAX_EXPANSION * path.stat().st_size) if path.is_file() else math.inf

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise InputError(
                f"{self._path} expands to over {MAX_EXPANSION} times its size, which is the limit; "
                "if you trust it, unpack it first"
            )


class Guarded(io.RawIOBase):
    """A stream that draws on an allowance, and says where it is damaged."""

    def __init__(self, name: str, stream: IO[bytes], allowance: Allowance) -> None:
        self._name, self._stream, self._allowance = name, stream, allowance
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _intact(self._name, f" after {self._position:,} unpacked bytes"):
            chunk = self._stream.read(len(buffer))
        self._allowance.spend(len(chunk))
        self._position += len(chunk)
        buffer[: len(chunk)] = chunk
        return len(chunk)


def zip_members(path: Path) -> Iterator[Member]:
    with _intact(str(path), " (its index, at the end, is unreadable)"):
        archive = zipfile.ZipFile(path)
    with archive:
        Allowance(path).spend(sum(info.file_size for info in archive.infolist()))
        for info in archive.infolist():
            if not info.is_dir():
                yield info.filename, partial(_open_zipped, archive, info)


def tar_members(path: Path) -> Iterator[Member]:
    with path.open("rb") as file:
        decompress = DECOMPRESSORS.get(path.suffix.lower(), lambda plain: plain)
        stream = io.BufferedReader(Guarded(str(path), decompress(file), Allowance(path)), 2**16)
        with _intact(str(path), " at its start"):
            archive = tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader)  # noqa: SIM115
        last = "its start"
        while True:
            with _intact(str(path), f" after {last}"):
                info = archive.next()
            if info is None:
                break
            last = info.name
            if not info.isdir():
                yield info.name, partial(archive.extractfile, info) if info.isfile() else None
        while stream.read(2**16):  # the checksum comes last
            pass


class _StrictHeader(tarfile.TarInfo):
    """`tarfile` takes a missing or broken header for the end of the archive, and would lose the rest."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError from error


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    name = f"{archive.filename}/{info.filename}"
    try:
        with _intact(name, " at its start"):
            return archive.open(info, pwd=os.environ.get(PASSWORD_VARIABLE, "").encode())
    except NotImplementedError:
        raise InputError(f"{name} uses AES or an unusual compression; unpack the archive first") from None
    except RuntimeError:
        raise InputError(f"{name} is encrypted; put the right password in {PASSWORD_VARIABLE}") from None


@contextmanager
def _intact(name: str, where: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InputError(f"{name} is cut short or damaged{where}; download it again") from None
