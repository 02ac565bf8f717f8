"""The rows of Parquet files and DataFrames, a batch at a time."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

from earlyrisk.collections.columns import Record, dig, role_of
from earlyrisk.collections.files.source import Source
from earlyrisk.collections.values import quoted
from earlyrisk.errors import InputError

_BATCH = 1000


def parquet_rows(source: Source) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet

    with tempfile.TemporaryFile() as file:  # its index comes last, and an archive's member cannot seek
        shutil.copyfileobj(source.stream, file)
        try:
            table = parquet.ParquetFile(file, buffer_size=2**18, pre_buffer=False)
            classes = _class_names(source, (table.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
            for row in _arrow_rows(table.iter_batches(_BATCH, use_threads=False)):
                for column, names in classes.items():
                    row[column] = names.get(row.get(column))
                yield row
        except (ArrowException, OSError, ValueError, OverflowError):
            raise InputError(
                f"{source.name} is cut short, damaged or not Parquet; download it again"
            ) from None


def _class_names(source: Source, metadata: bytes) -> dict[str, dict[Any, str]]:
    """The hub's class 0 may be the cases, so use the classes' names where one marks the controls."""
    classes = {}
    features = dig(json.loads(metadata), ["info", "features"])
    for column, feature in features.items() if type(features) is dict else ():
        names = dig(feature, ["names"]) if role_of(column) == "label" else None
        if names and {str(name).lower() for name in names} & {
            "control",
            "none",
            "negative",
            "neg",
            "no",
            "false",
        }:
            classes[column] = dict(enumerate(names))
        elif names:
            meanings = ", ".join(f"{n} is {quoted(name)}" for n, name in enumerate(names[:10]))
            source.report.note(f"label 1 is taken for at risk; in this file {meanings}", source.name)
    return classes


def is_frame(value: Any) -> bool:
    """Whether a value is a table or a column of pandas, Polars or Arrow."""
    return any(hasattr(value, name) for name in ("to_frame", "iloc", "__arrow_c_stream__"))


def frame_rows(frame: Any) -> Iterator[Record]:
    """Yield a frame's rows, with None for a missing value. A Series is a column of texts."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame("text")
    if not hasattr(frame, "iloc"):
        from pyarrow import RecordBatchReader

        yield from _arrow_rows(RecordBatchReader.from_stream(frame))
        return
    # Arrow would refuse pandas' columns of mixed types.
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    if frame.index.nlevels == 1 and frame.index.dtype.kind != "i" and "index" not in frame.columns:
        frame = frame.rename_axis("index").reset_index()
    names = distinct(map(str, frame.columns))
    for start in range(0, len(frame), _BATCH):
        part = frame.iloc[start : start + _BATCH].astype(object)
        for row in part.where(part.notna(), None).itertuples(index=False, name=None):
            yield dict(zip(names, row, strict=True))


def distinct(names: Iterable[str]) -> list[str]:
    """Number repeated names as pandas does, so that `--columns` can choose one: text, text.1."""
    counts: dict[str, int] = {}
    numbered = []
    for name in names:
        counts[name] = count = counts.get(name, -1) + 1
        numbered.append(f"{name}.{count}" if name and count else name)
    return numbered


def _arrow_rows(batches: Iterable[Any]) -> Iterator[Record]:
    import pyarrow as pa

    def without_times(type: Any, spelt: bool) -> Any:
        """Python's datetime holds neither nanoseconds nor far years, so times go to UTC and then to text."""
        if pa.types.is_struct(type):
            return pa.struct(field.with_type(without_times(field.type, spelt)) for field in type)
        if pa.types.is_timestamp(type):
            return pa.string() if spelt else pa.timestamp(type.unit)
        return type

    for batch in batches:
        for spelt in (False, True):
            schema = pa.schema(without_times(pa.struct(batch.schema), spelt))
            batch = batch if schema.equals(batch.schema) else batch.cast(schema)
        for start in range(0, len(batch), _BATCH):
            yield from batch.slice(start, _BATCH).to_pylist()
