"""Two releases may give one id to different people, so their files are never merged."""

import re

from earlyrisk.collections.documents import Document
from earlyrisk.collections.values import quoted
from earlyrisk.errors import InputError

_CHUNK = re.compile(r"chunk[ _-]?([0-9]+)", re.IGNORECASE)


class Claims:
    """Which file holds each subject's whole history, or each chunk of it."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int | None, str]] = {}

    def add(self, subject: str, document: Document) -> None:
        named = re.fullmatch(rf"{re.escape(subject)}_([0-9]+)", document.path.stem)
        match = named or _CHUNK.fullmatch(document.path.parent.name)
        chunk = int(match[1]) if match else None
        files = self._files.setdefault(subject, {})
        for other, name in files.items():
            if other == chunk or None in (other, chunk):
                raise InputError(
                    f"two files hold {quoted(subject)}; give the path of one release or copy:"
                    f"\n  {name}\n  {document.name}"
                )
        files[chunk] = document.name
