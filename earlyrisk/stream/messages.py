"""The posts topic's messages. One message is one whole round: a post, or a thread."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from earlyrisk.collections.columns import roles_among
from earlyrisk.collections.entries import as_post
from earlyrisk.collections.values import as_subject
from earlyrisk.errors import InputError
from earlyrisk.records import Post, Round, check_id

_UNKNOWN = "unknown"  # an author who is not named
_USUAL_YEARS = range(1970, 2200)  # any other may stand for no date, as the year 1 does in Go and .NET


class UnusableError(InputError):
    """Its message quotes nothing of the value."""

    def __init__(self, reason: str, subject: str | None = None) -> None:
        super().__init__(reason)
        self.subject = subject


class _Plain(Post, frozen=True):
    """A post spelt as the schema has it, and no thread."""

    posts: None = None
    context: None = None


_decode_plain = msgspec.json.Decoder(_Plain).decode


def encode(round: Round) -> bytes:
    single = len(round.posts) == 1 and round.posts[0].id == round.id and not round.context
    return msgspec.json.encode(round.posts[0] if single else round)


def decode(value: bytes | None, default_id: str, lost_time: Callable[[], object] = lambda: None) -> Round:
    """Raise `UnusableError` unless the message can be assessed. Call `lost_time` if a time is unreadable."""
    if value is None:
        raise UnusableError("the message has no value")
    try:
        plain = _decode_plain(value)
        post = Post(plain.subject, plain.text, plain.id, plain.time, plain.title, plain.round)
        round = Round(post.subject, post.id or default_id, (post,))
        _check(round)
        if post.text and (post.time is None or post.time.year in _USUAL_YEARS):
            return round
    except (ValueError, msgspec.DecodeError, RecursionError):
        pass
    fields, dropped = _parse(value), set()
    try:
        try:
            round = _round(fields, default_id)
        except InputError:
            dropped = _drop_unreadable(fields)
            round = _round(fields, default_id)
        _check(round)
    except InputError as error:
        raise UnusableError(str(error), _subject(fields)) from None
    if "time" in dropped:
        lost_time()
    return round


def _drop_unreadable(fields: dict[str, Any]) -> set[str]:
    """Remove the unreadable values that a post can be assessed without. Return their keys."""
    dropped = set()
    for post in [fields, *(fields["posts"] if _objects(fields.get("posts")) else ())]:
        for key in post.keys() & {"time", "round"}:
            try:
                _post({"subject": "any", "text": "", key: post[key]})
            except InputError:
                del post[key]
                dropped.add(key)
    return dropped


def _check(round: Round) -> None:
    round.check()
    as_subject(round.subject)  # as in a file: people who share an id would share one history and one alert


def _parse(value: bytes) -> dict[str, Any]:
    """Only `json` reads text that was cut inside a surrogate pair."""
    try:
        fields = json.loads(value.decode("utf-8-sig"), strict=False)
    except UnicodeDecodeError as error:
        subject = None
        with suppress(UnusableError):
            subject = _subject(_parse(value.decode(errors="replace").encode()))
        known = None if subject is None or "\ufffd" in subject else subject
        raise UnusableError(f"the message is not UTF-8 (byte {error.start})", known) from None
    except json.JSONDecodeError as error:
        raise UnusableError(f"the message is not JSON (character {error.pos})") from None
    except (ValueError, RecursionError):
        raise UnusableError(
            "the message is nested too deeply, or holds a value that cannot be read"
        ) from None
    if not isinstance(fields, dict):
        raise UnusableError("the message is not a JSON object")
    return fields


def _round(fields: dict[str, Any], default_id: str) -> Round:
    fields = _with_text(fields)
    inner, context = fields.get("posts"), _context(fields.get("context"))
    written = bool(fields.get("text") or fields.get("title"))
    # Beside a text, `posts` may be a producer's own field, such as a count.
    if not (_objects(inner) and (inner or not written)):
        if not written and inner and not isinstance(inner, int | float):
            raise InputError("posts is not a list of JSON objects")
        post = _post(fields)
        return Round(post.subject, post.id or default_id, (post,), context)
    head = _post({"text": "", **fields})
    posts = [
        _post({**_with_text(each), "subject": _first(each.get("subject"), head.subject)})
        for each in inner or ()
    ]
    # A thread's own title may be someone else's; its own text is a post.
    return Round(head.subject, head.id or default_id, (*[head] * bool(head.text), *posts), context)


def _with_text(fields: dict[str, Any]) -> dict[str, Any]:
    """Where `text` is empty, take it from a field that a file would have it in, such as `body`."""
    if fields.get("text") not in (None, ""):
        return fields
    texts = (
        value for key, value in fields.items() if isinstance(value, str) and "text" in roles_among([key], {})
    )
    text = max(texts, key=len, default="")
    return fields | {"text": text} if text else fields


def _post(fields: dict[str, Any]) -> Post:
    """Read the fields as a file's row, but keep the producer's strings, which evidence indexes."""
    kept = {
        key: fields[key] for key in ("subject", "text", "title", "id") if isinstance(fields.get(key), str)
    }
    if fields.get("subject") in (None, ""):
        raise InputError("the subject is missing")
    if isinstance(fields["subject"], bool):
        raise InputError("the subject is true or false, not a string or a number")
    kept = {key: value for key, value in kept.items() if value}
    return replace(as_post(fields | dict.fromkeys(kept, "kept")), **kept)


def _context(given: Any) -> tuple[Post, ...]:
    """Other people's writings. A flaw in them never keeps the subject's own from being assessed."""
    context = []
    for fields in given if _objects(given) else ():
        words = {key: fields[key] for key in ("text", "title") if isinstance(fields.get(key), str)}
        if any(words.values()):
            author = {"subject": _subject(fields) or _UNKNOWN}
            try:
                post = _post(fields | author)
                check_id("id", post.id or _UNKNOWN)
            except InputError:
                post = _post(words | author)
            context.append(post)
    return tuple(context)


def _subject(fields: dict[str, Any]) -> str | None:
    with suppress(InputError):
        subject = _post({"subject": fields.get("subject"), "text": ""}).subject
        check_id("subject", subject)
        return subject
    return None


def _objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _first(value: Any, default: str) -> Any:
    return default if value is None else value
