"""A writer's own words: plain text without what they quote or repost, and with disguised spelling undone."""

import re
from functools import lru_cache
from itertools import groupby

from earlyrisk.text.clean import Rewrite
from earlyrisk.text.normalise import locate, plain

OWN_WORDS = 1  # bundles record it: raise it whenever ordinary text gives other words or passages

_COMBINING = re.compile("[\u0300-\u036f]+")  # that strike letters through, underline them or pile up on them

_MARK = r">(?![._]?<|[:=!\d])"  # not a face, a spoiler or a comparison
_OPEN = r"(?:\[quote\b[^\]\n]{0,200}\]|<blockquote\b[^>\n]{0,200}>)"
_CLOSE = r"(?:\[/quote\]|</blockquote>)"


def _nested(depth: int) -> str:
    inner = f"{_nested(depth - 1)}|" if depth else ""
    return rf"{_OPEN}(?:{inner}(?!{_OPEN}|{_CLOSE})[\s\S])*+{_CLOSE}"


_QUOTED = re.compile(
    rf"""
    (?=[\[<R]|[ ]{{0,3}}>)(?:  # the look ahead only saves time
      (?i:{_nested(4)})
    | \bRT[ ]@user\b[\s\S]*
    # Where an export has dropped the line breaks, only the first sentence is surely quoted.
    | \A{_MARK}(?=[^\n]*+\Z)[^.!?]*[.!?]*
    | ^[ ]{{0,3}}{_MARK}.*
    )""",
    re.VERBOSE | re.MULTILINE,
)

# The words that people disguise to get past a filter, and those that join them in a hashtag.
_SENSITIVE = str.split(
    "suicide suicidal kill killing killed myself self selfharm harm harming harmed die dying dead death cut "
    "cutting cuts unalive overdose hang hanging life alive end pills kms hurt hurting"
)
_JOINING = str.split(
    "i im a am to my me it all be so of not dont cant do this want wanna wish was were going gonna just "
    "ready again anymore tonight live thoughts really off better relapse relapsed goodbye world"
)
_LOOKALIKES = {
    "a": "4@а", "c": "с", "e": "3€е", "g": "9", "i": "1!|ı¡і", "k": "к", "l": "1|!", "o": "0о", "s": "5$ѕ",
    "t": "7+", "y": "у",
}  # fmt: skip
_SPELLINGS = [
    re.compile(
        "".join(
            f"[{letter}{_LOOKALIKES.get(letter, '')}*]{{{len(list(run))}}}{letter}*"
            for letter, run in groupby(word)
        )
    )
    for word in _SENSITIVE
]
_KNOWN = "|".join(sorted({*_SENSITIVE, *_JOINING}, key=lambda word: (-len(word), word)))
_FIRST_WORD = re.compile(f"(?:{_KNOWN})(?=(?:{_KNOWN}){{0,12}}$)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ODD = re.compile(
    r"""
    (?<![\w$*@|'’])(?:
      \#[A-Za-z]{4,60}+
    | [A-Za-z](?P<gap>[ ./_-])[A-Za-z](?:(?P=gap)[A-Za-z]){1,40}\b
    | (?=[A-Za-z]{0,12}+(?:[0-9$*@|€ı¡+а-і]|![A-Za-z])|[A-Za-z]{0,12}?(?P<letter>[A-Za-z])(?P=letter){2})
      (?:[\w$*@|€¡+]|!(?=\w)){3,30}+
    )""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def _undisguise(odd: str, gap: str | None) -> str:
    if odd[0] == "#":
        return " " + (_split(odd[1:].lower()) or _HUMP.sub(" ", odd[1:]))
    if gap:
        return _split(odd.replace(gap, "").lower()) or odd
    word = odd.strip("*").lower()  # stars around a word are emphasis
    if word.count("*") < len(word) - 1 and not word.isdigit():
        for meant, spelling in zip(_SENSITIVE, _SPELLINGS, strict=True):
            if spelling.fullmatch(word):
                return meant
    return odd


def _split(letters: str) -> str:
    """Part words that were run together, if all are known and one is sensitive."""
    words = []
    while match := _FIRST_WORD.match(letters):
        words.append(match[0])
        letters = letters[match.end() :]
    return " ".join(words) if not letters and set(words) & set(_SENSITIVE) else ""


_REWRITES = (
    Rewrite(_COMBINING, lambda _: ""),
    Rewrite(_QUOTED, lambda _: " "),
    Rewrite(_ODD, lambda odd: _undisguise(odd[0], odd["gap"])),
)


def own_words(post: str) -> str:
    return plain(post, _REWRITES)


def locate_own(post: str, start: int, end: int) -> tuple[int, int]:
    """Return the span of the raw `post` that characters `start` to `end` of `own_words(post)` came from."""
    return locate(post, start, end, _REWRITES)
