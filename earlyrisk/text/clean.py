"""What a model reads of a post: its words, without links, handles and the debris of an export."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

ENTITY = r"[ &](?:amp|gt|lt|quot|\#[0-9]{1,7});"
_ENTITY = re.compile(ENTITY)

CLEANING = 1  # bundles record it: raise it whenever `clean` returns something else

# A link is ASCII, and ends before closing punctuation, so that text with no space after one survives.
_LINK_CHARACTER = r"(?:[\w\#$%&*+/=@~|-]|[.,:;?!](?=[\w/\#%&=@-])|\([\w%,.-]{0,200}\)|[ ](?=amp;))"
_DEBRIS = re.compile(
    rf"""
    (?=[^a-gi-vx-z])(?:  # the look ahead only saves time
      (?P<entity>{ENTITY})
    | (?P<link>(?ai:\b(?:https?://|www\.){_LINK_CHARACTER}++|\[url\]))
    | (?P<handle>(?a:(?<!\w)@\w++))
    | (?P<control>[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff])
    | (?P<invisible>[\xad\u200b\u2060\ufeff])
    )""",
    re.VERBOSE,
)
_REPLACEMENTS = {"link": "", "handle": "@user", "control": " ", "invisible": ""}


def character(entity: str) -> str:
    """Return the character that a match of `ENTITY` stands for."""
    return html.unescape(f"&{entity[1:]}")


def repair_entities(text: str) -> str:
    """Decode broken and intact entities once. Call it before stripping: the space may open the text."""
    return _ENTITY.sub(lambda match: character(match[0]), text) if ";" in text else text


@dataclass(frozen=True)
class Rewrite:
    """Replaces each match of a pattern, and strips the result."""

    pattern: re.Pattern[str]
    replacement: Callable[[re.Match[str]], str]

    def apply(self, text: str) -> str:
        return self.pattern.sub(self.replacement, text).strip()

    def locate(self, text: str, start: int, end: int) -> tuple[int, int]:
        """Return the span of `text` that characters `start` to `end` of `apply(text)` came from."""
        unstripped = self.pattern.sub(self.replacement, text)
        margin = len(unstripped) - len(unstripped.lstrip())
        first = min(self._origin(text, margin + start)[0], len(text))
        return first, self._origin(text, margin + end - 1)[1] if end > start else first

    def _origin(self, text: str, index: int) -> tuple[int, int]:
        """Return the span of `text` behind one character of the unstripped result."""
        for match in self.pattern.finditer(text):
            if index < match.start():
                break
            length = len(self.replacement(match))
            if index < match.start() + length:
                return match.span()
            index += len(match[0]) - length
        return index, index + 1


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
