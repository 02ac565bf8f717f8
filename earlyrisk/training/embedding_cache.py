"""Embeddings kept on disk by encoder and text, so that each text is encoded once. It stores no text."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from earlyrisk.models.cascade import Cascade
from earlyrisk.models.encoder import Embedded, Encoder
from earlyrisk.models.screening.model import Screening
from earlyrisk.progress import progress
from earlyrisk.records import digest

_CHUNK = 2048  # texts: the most work that a kill can lose


def cache_folder() -> Path:
    """Return $EARLYRISK_CACHE, or the user's cache. It is private, since vectors say much of their texts."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("EARLYRISK_CACHE") or home / "earlyrisk")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def embed_cached(encoder: Encoder, texts: Sequence[str]) -> Embedded:
    """Return what `encoder.embed(texts)` does."""
    keys = [digest(text) for text in texts]
    path = cache_folder() / f"embeddings-{encoder.identity}-{encoder.precision}.sqlite"
    with closing(sqlite3.connect(path, timeout=600)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS texts (key TEXT PRIMARY KEY, spans BLOB, vectors BLOB)")
        missing = {
            key: text
            for key, text in zip(keys, texts, strict=True)
            if not cache.execute("SELECT 1 FROM texts WHERE key = ?", (key,)).fetchone()
        }
        _fill(cache, encoder, list(missing.items()))
        spans, vectors, counts = bytearray(), bytearray(), []
        for key in keys:
            row = cache.execute("SELECT spans, vectors FROM texts WHERE key = ?", (key,)).fetchone()
            spans += row[0]
            vectors += row[1]
            counts.append(len(row[1]) // (4 * encoder.dim))
    return Embedded(
        np.frombuffer(vectors, np.float32).reshape(-1, encoder.dim),
        np.repeat(np.arange(len(texts)), counts),
        np.frombuffer(spans, np.int64).reshape(-1, 2),
    )


@dataclass(frozen=True)
class CachedEncoder:
    """Stands in for a model's encoder."""

    encoder: Encoder

    def embed(self, texts: Sequence[str]) -> Embedded:
        return embed_cached(self.encoder, texts)


def with_cache(model: Any) -> Any:
    """Return a model of the screening or cascade kind that encodes through the cache; any other as it is."""
    if isinstance(model, Cascade):
        return replace(model, base=with_cache(model.base), reader=CachedEncoder(cast(Encoder, model.reader)))
    if isinstance(model, Screening):
        return replace(model, encoder=CachedEncoder(cast(Encoder, model.encoder)))
    return model


def _fill(cache: sqlite3.Connection, encoder: Encoder, missing: Sequence[tuple[str, str]]) -> None:
    bar = progress("encoding", len(missing)) if len(missing) > _CHUNK else nullcontext(lambda count: None)
    with bar as advance:
        for start in range(0, len(missing), _CHUNK):
            keys, texts = zip(*missing[start : start + _CHUNK], strict=True)
            vectors, owners, spans = encoder.embed(texts)
            cuts = np.flatnonzero(np.diff(owners)) + 1
            rows = zip(keys, np.split(spans, cuts), np.split(vectors, cuts), strict=True)
            with cache:
                cache.executemany(
                    "INSERT OR IGNORE INTO texts VALUES (?, ?, ?)",
                    [(key, own_spans.tobytes(), own.tobytes()) for key, own_spans, own in rows],
                )
            advance(len(keys))
