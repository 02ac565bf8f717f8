"""eRisk's broken entities: a space stands where the `&` was, as in `don #8217;t`."""

import html
import re

ENTITY = r"[ &](?:amp|gt|lt|quot|\#[0-9]{1,7});"
_ENTITY = re.compile(ENTITY)


def character(entity: str) -> str:
    """Return the character that a match of `ENTITY` stands for."""
    return html.unescape(f"&{entity[1:]}")


def repair_entities(text: str) -> str:
    """Decode broken and intact entities once. Call it before stripping: the space may open the text."""
    return _ENTITY.sub(lambda match: character(match[0]), text) if ";" in text else text
