"""Taking a platform's markup off a text. A value that is not a string passes unchanged."""

from collections.abc import Sequence
from html.parser import HTMLParser
from typing import Any

_ENDS = {"li": "\n"} | dict.fromkeys(("p", "blockquote", "pre", "div", "h1", "h2", "h3"), "\n\n")


def unescaped(text: Any) -> Any:
    """Decode, once, the three characters that Reddit and X escape."""
    if type(text) is not str or "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def is_html(texts: Sequence[Any]) -> bool:
    """Whether a platform wrote these texts as HTML. People may type a tag, but not around each post."""
    written = [text.strip() for text in texts[:50] if type(text) is str and text.strip()]
    return sum(text.startswith(("<p>", "<p ")) and "</p>" in text for text in written) > 0.8 * len(written)


def without_html(text: Any) -> Any:
    return "".join(_Paragraphs(text).parts) if type(text) is str else text


class _Paragraphs(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.feed(html.replace("<![", "&lt;!["))  # older Pythons fail on a malformed one
        self.close()

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.parts.append("\n" if tag == "br" else "")

    def handle_endtag(self, tag: str) -> None:
        self.parts.append(_ENDS.get(tag, ""))
