"""What a model reads of a post: its words, without links, handles and the debris of an export."""

import re

from earlyrisk.text.entities import ENTITY, character
from earlyrisk.text.rewrite import Rewrite

CLEANING = 1  # bundles record it: raise it whenever `clean` returns something else

# A link is ASCII, and ends before closing punctuation, so that text with no space after one survives.
_LINK_CHARACTER = r"(?:[\w\#$%&*+/=@~|-]|[.,:;?!](?=[\w/\#%&=@-])|\([\w%,.-]{0,200}\)|[ ](?=amp;))"
_DEBRIS = re.compile(
    rf"""
      (?P<entity>{ENTITY})
    | (?P<link>(?ai:\b(?:https?://|www\.){_LINK_CHARACTER}++|\[url\]))
    | (?P<handle>(?a:(?<!\w)@\w++))
    | (?P<control>[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff])
    | (?P<invisible>[\xad\u200b\u2060\ufeff])
    """,
    re.VERBOSE,
)
_REPLACEMENTS = {"link": "", "handle": "@user", "control": " ", "invisible": ""}


def _replacement(match: re.Match[str]) -> str:
    if match.lastgroup == "entity":
        return _DEBRIS.sub(_replacement, character(match[0]))  # it may stand for an invisible character
    return _REPLACEMENTS[str(match.lastgroup)]


_REWRITE = Rewrite(_DEBRIS, _replacement)


def clean(text: str) -> str:
    """Decode entities, drop links and invisible characters, and turn each handle into `@user`."""
    return _REWRITE.apply(text)


def locate(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the span of the raw `text` that characters `start` to `end` of `clean(text)` came from."""
    return _REWRITE.locate(text, start, end)
