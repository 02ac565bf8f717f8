"""eRisk's XML: one record for the subject, then one a writing."""

import re
from collections.abc import Iterator
from pyexpat import ErrorString
from xml.etree.ElementTree import Element, ParseError, fromstring

from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.errors import InputError

MAX_DOCUMENT = 64 * 2**20

_CDATA_OR_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#x\w+);)", re.DOTALL)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def xml_records(source: Source) -> Iterator[tuple[int, dict[str, str]]]:
    root = _parse(source)
    if root.tag.upper() != "INDIVIDUAL":
        raise NotPosts(source.name, "XML without eRisk's <INDIVIDUAL> at its root")
    ids = [element.text or "" for element in root if element.tag.upper() == "ID"]
    if len(ids) != 1:
        raise InputError(f"{source.name}: <INDIVIDUAL> has {len(ids)} <ID> elements; it needs one")
    yield 0, {"ID": ids[0]}
    writings = (element for element in root.iter() if element.tag in ("WRITING", "writing", "Writing"))
    for number, writing in enumerate(writings, 1):
        record = {field.tag.upper(): _text(field) if len(field) else field.text or "" for field in writing}
        yield number, record


def _text(element: Element) -> str:
    return "".join(element.itertext())


def _parse(source: Source) -> Element:
    text = source.text(MAX_DOCUMENT).rstrip()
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
