"""Every file under a path: a file, a folder or an archive."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from glob import escape
from pathlib import Path, PurePath, PurePosixPath

from earlyrisk.collections.files.archives import (
    DECOMPRESSORS,
    Allowance,
    Guarded,
    Opener,
    tar_members,
    zip_members,
)
from earlyrisk.collections.files.source import Source
from earlyrisk.collections.report import Report
from earlyrisk.errors import InputError

_TAR = re.compile(r".*\.(tar(\.\w+)?|tgz)", re.IGNORECASE)
_ARCHIVE = re.compile(rf"{_TAR.pattern}|.*\.(zip|7z|rar)", re.IGNORECASE)
_LITTER = re.compile(r"\..+|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|Icon\r|.*Zone\.Identifier", re.IGNORECASE)

_Found = tuple[
    PurePosixPath, Path, Opener
]  # with its path below the root, and the file on disk that holds it


def natural(name: object) -> list[str | int]:
    """Return a sort key under which chunk2 comes before chunk10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split("([0-9]+)", str(name)))]


def is_archive(path: PurePath) -> bool:
    return bool(_ARCHIVE.fullmatch(path.name))


def walk(root: Path, report: Report, encoding: str | None = None, only: str = "*") -> Iterator[Source]:
    """Yield each file, open until the next is asked for. An archive's come in the archive's order.

    `only` is a pattern for the path below the root.
    """
    if not root.exists():
        raise InputError(f"{root}: there is no such file or folder")
    allowance = lru_cache(1)(Allowance)  # an archive's members share one
    top = root.absolute().name
    for inner, holder, opener in _files(root):
        if only != "*" and not fnmatchcase(str(inner), only):
            continue
        name = str(root / inner)
        if any(map(_LITTER.fullmatch, inner.parts)):
            report.skip("a hidden or system file", name)
        elif opener is None:
            report.skip("a link or special file", name)
        elif is_archive(inner):
            report.skip("an archive among other files; to read it, give its own path", name)
        else:
            path = PurePosixPath(unicodedata.normalize("NFC", f"{top}/{inner}"))
            with opener() as stream:
                if decompress := DECOMPRESSORS.get(path.suffix.lower()):
                    stream, path = decompress(stream), path.with_suffix("")
                guarded = io.BufferedReader(Guarded(name, stream, allowance(holder)), 2**16)
                yield Source(
                    name, report, path, guarded, not inner.parts, encoding, partial(_beside, root, inner)
                )


def _beside(root: Path, inner: PurePosixPath, pattern: str) -> Iterator[Source]:
    if is_archive(root) and not root.is_dir():
        return walk(root, Report(), only=str(PurePosixPath(escape(str(inner.parent)), pattern)))
    files = sorted((root / inner).parent.glob(pattern))
    return (source for file in files for source in walk(file, Report()))


def _files(root: Path) -> Iterator[_Found]:
    if root.is_dir():
        yield from _in_folder(root, PurePosixPath())
    elif root.suffix.lower() in (".7z", ".rar"):
        raise InputError(f"{root}: only zip and tar archives are read in place; unpack it first")
    elif is_archive(root):
        for name, opener in (tar_members if _TAR.fullmatch(root.name) else zip_members)(root):
            parts = [part for part in re.split(r"[/\\]", name) if part != ".."]
            yield PurePosixPath(*parts), root, opener
    else:
        yield PurePosixPath(), root, partial(root.open, "rb")


def _in_folder(folder: Path, inner: PurePosixPath) -> Iterator[_Found]:
    for entry in sorted(os.scandir(folder), key=lambda entry: natural(entry.name)):
        path, below = folder / entry.name, inner / entry.name
        # An entry knows its kind without asking the disk, but raises an error for a link to itself.
        kind = path if entry.is_symlink() else entry
        loops = kind is path and path.is_dir() and folder.resolve().is_relative_to(path.resolve())
        if kind.is_dir() and not loops and not _LITTER.fullmatch(entry.name):
            yield from _in_folder(path, below)
        else:
            yield below, path, partial(path.open, "rb") if kind.is_file() else None
