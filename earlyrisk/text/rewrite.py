"""Substitutions that can tell where each character of their result came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass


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
