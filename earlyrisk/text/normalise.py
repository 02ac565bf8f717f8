"""Plain text: a post without the habits of typing that tell where it came from, but not what it says."""

import re
import unicodedata
from collections.abc import Sequence

from earlyrisk.text import clean
from earlyrisk.text.clean import Rewrite

PLAIN = 1  # bundles record it: raise it whenever `plain` returns something else

_HABITS = re.compile(
    r"""
    (?=[^ a-zA-Z0-9.,])(?:  # the look ahead only saves time
      (?P<apostrophe>['`´‘’ʼ′＇])
    | (?P<quote>[“”„«»])
    | (?P<dash>[–—])
    | (?P<dotted>İ)  # the only letter whose lower case is longer, which would move every later span
    | (?P<styled>[…\uff01-\uff5e\U0001d400-\U0001d7ff])
    | (?P<decoration>(?:[*_~^>\#|\\\[\]]|\(\)|@user\b|[\u200d\u2190-\u2bff\ufe0f\U0001f000-\U0001faff])+)
    )""",
    re.VERBOSE,
)
_REPLACEMENTS = {"apostrophe": "", "quote": '"', "dash": "-", "dotted": "i", "decoration": " "}


def _replacement(match: re.Match[str]) -> str:
    if match.lastgroup == "styled":
        return unicodedata.normalize("NFKC", match[0])
    return _REPLACEMENTS[str(match.lastgroup)]


_REWRITE = Rewrite(_HABITS, _replacement)


def plain(post: str, first: Sequence[Rewrite] = ()) -> str:
    """Clean a post, put it in lower case, and drop apostrophes, emoji, handles, Markdown and a last stop.

    The rewrites `first` see the cleaned post while it still has its case and its Markdown.
    """
    text = clean.clean(post)
    for rewrite in (*first, _REWRITE):
        text = rewrite.apply(text)
    return text.lower().rstrip(". ")


def locate(post: str, start: int, end: int, first: Sequence[Rewrite] = ()) -> tuple[int, int]:
    """Return the span of the raw `post` that characters `start` to `end` of `plain(post)` came from."""
    texts = [clean.clean(post)]
    for rewrite in first:
        texts.append(rewrite.apply(texts[-1]))
    for rewrite, text in zip((_REWRITE, *reversed(first)), reversed(texts), strict=True):
        start, end = rewrite.locate(text, start, end)
    return clean.locate(post, start, end)
