"""A file as a series of records, whichever of XML, JSON or a table it is."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import PurePosixPath
from pyexpat import ErrorString
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import msgspec

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.collections.syntax.tables import WORKBOOKS, table_records
from earlyrisk.collections.values import BadValue
from earlyrisk.errors import InputError

MAX_JSON = 512 * 2**20

_decode = msgspec.json.Decoder().decode

MAX_XML = 64 * 2**20

_CDATA_OR_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#x\w+);)", re.DOTALL)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Record = dict[str, Any]

THREAD_KEYS = {"submission", "targetSubject"}
_SYNTAXES = {
    ".xml": "XML",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".csv", ".tsv", *WORKBOOKS), "table"),
}


def json_records(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object with its place."""
    head = source.head()
    whole = head.startswith("[") or (
        source.suffix == ".json" and head.partition("\n")[0].strip() in ("{", "")
    )
    for number, (place, record) in enumerate(_items(source) if whole else _lines(source)):
        if not isinstance(record, dict):
            if number == 0:
                raise NotPosts(source.name, "the JSON holds no objects")
            raise InputError(f"{source.name} {place}: not a JSON object")
        yield place, record


def _lines(source: Source) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            yield f"line {number}", _parse_json(source, line.rstrip(), number)


def _items(source: Source) -> Iterator[tuple[str, Any]]:
    text = source.text(MAX_JSON)
    try:
        raws = msgspec.json.decode(text, type=list[msgspec.Raw])  # decoded one at a time, to save memory
        items: Any = (_parse_json(source, str(raw, "utf-8"), 1) for raw in raws)
    except (msgspec.DecodeError, RecursionError):
        value = _parse_json(source, text, 1)
        items = value if isinstance(value, list) else [value]
    for number, item in enumerate(items, 1):
        yield f"item {number}", item


def _parse_json(source: Source, text: str, first_line: int) -> Any:
    try:
        try:
            return _decode(text)
        except msgspec.DecodeError:
            # Real exports hold NaN, raw control characters and half an emoji, which only `json` accepts.
            return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        cause = error.msg.removesuffix(" at")
        if re.match(r"[]}`/#]", text[error.pos :]):
            cause = "a trailing comma, a comment or a code fence"
        raise InputError(f"{source.name} {place}: not valid JSON ({cause})") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{source.name} line {first_line}: the JSON is too deep, or a number too long"
        ) from None


def xml_records(source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    root = _parse_xml(source)
    if root.tag.upper() != "INDIVIDUAL":
        raise NotPosts(source.name, "XML without eRisk's <INDIVIDUAL> at its root")
    ids = [element.text or "" for element in root if element.tag.upper() == "ID"]
    if len(ids) != 1:
        raise InputError(f"{source.name}: <INDIVIDUAL> has {len(ids)} <ID> elements; it needs one")
    yield "<ID>", {"ID": ids[0]}
    writings = (element for element in root.iter() if element.tag in ("WRITING", "writing", "Writing"))
    for number, writing in enumerate(writings, 1):
        record = {field.tag.upper(): _text(field) if len(field) else field.text or "" for field in writing}
        yield f"writing {number}", record


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _parse_xml(source: Source) -> Element:
    text = source.text(MAX_XML).rstrip()
    if "<!DOCTYPE" in text:  # without one, no entity can be defined
        line = text.count("\n", 0, text.index("<!DOCTYPE")) + 1
        raise InputError(f"{source.name} line {line}: a DOCTYPE, and so any entity, is refused; remove it")
    try:
        return fromstring(text)
    except ParseError:
        # Posts were pasted in unescaped. These two faults have one meaning; any other is refused.
        mended = _CDATA_OR_BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", _CONTROL.sub(" ", text))
    try:
        return fromstring(mended)
    except ParseError as error:
        raise InputError(
            f"{source.name} line {error.position[0]}: malformed or truncated XML ({ErrorString(error.code)})"
        ) from None


class Document:
    """Records that are read once. `sample` holds the first of them, and `place` says where reading is."""

    def __init__(
        self,
        name: str,
        syntax: str,
        records: Iterable[tuple[str, Record]],
        path: PurePosixPath | None = None,
        header: list[str] | None = None,
    ) -> None:
        self.name, self.syntax, self.path = name, syntax, path or PurePosixPath()
        self.place, self.header = name, header
        rest = iter(records)
        # The sample shows the keys, and the order of day and month. Threads are too large to hold many.
        top = list(islice(rest, 1))
        if top and THREAD_KEYS.isdisjoint(top[0][1]):
            top += islice(rest, 999)
        self.sample = [record for _, record in top]
        self.keys = header or list(dict.fromkeys(chain.from_iterable(self.sample)))
        self._records = chain(top, rest)

    def __iter__(self) -> Iterator[Record]:
        for place, record in self._records:
            self.place = f"{self.name} {place}"
            yield record

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Say in which record a value is wrong."""
        try:
            yield
        except BadValue as error:
            raise InputError(f"{self.place}: {error}") from None


def open_document(source: Source, columns: Columns) -> Document:
    syntax = _SYNTAXES.get(source.suffix) or _guess_syntax(source)
    if syntax == "table":
        header, rows = table_records(source, columns)
        return Document(source.name, syntax, rows, source.path, header)
    records = xml_records(source) if syntax == "XML" else json_records(source)
    document = Document(source.name, syntax, records, source.path)
    if not document.sample:
        raise NotPosts(source.name, "the file holds no records")
    return document


def _guess_syntax(source: Source) -> str:
    head = source.head()
    if re.match(r'\[?\s*\{\s*"', head):
        return "JSON"
    if not source.alone or source.suffix in (".xls", ".ods", ".parquet", ".pdf"):
        raise NotPosts(source.name, "not XML, JSON, CSV, TSV or XLSX")
    return "XML" if head.startswith("<") else "table"
