"""The posts topic's messages. One message is one whole round: a `Post`, or a thread as a `Round`."""

import json
from typing import Any

import msgspec

from earlyrisk.errors import InputError
from earlyrisk.records import Post, Round

_decode_post = msgspec.json.Decoder(Post).decode


def encode(round: Round) -> bytes:
    single = len(round.posts) == 1 and round.posts[0].id == round.id
    return msgspec.json.encode(round.posts[0] if single else round)


def decode(value: bytes | None, default_id: str) -> Round:
    """Raise `InputError`, whose message quotes nothing of the value, unless it can be assessed."""
    if value is None:
        raise InputError("the message has no value")
    try:
        record: Post | Round = _decode_post(value)
    except (ValueError, msgspec.DecodeError, RecursionError):
        record = _decode_unusual(value)
    round = Round(record.subject, record.id or default_id, (record,)) if isinstance(record, Post) else record
    round.check()
    return round


def _decode_unusual(value: bytes) -> Post | Round:
    """Threads, null for a field left out, and text cut inside a surrogate pair, which only `json` reads."""
    try:
        fields = json.loads(value.decode("utf-8-sig"), strict=False, object_hook=_without_nulls)
        threaded = isinstance(fields, dict) and "posts" in fields and "text" not in fields
        return msgspec.convert(fields, Round) if threaded else msgspec.convert(fields, Post)
    except UnicodeDecodeError as error:
        raise InputError(f"the message is not UTF-8 (byte {error.start})") from None
    except json.JSONDecodeError as error:
        raise InputError(f"the message is not JSON (character {error.pos})") from None
    except msgspec.ValidationError as error:
        raise InputError(f"the message is not a post: {error}") from None
    except (ValueError, RecursionError):
        raise InputError("the message is nested too deeply, or holds a value that cannot be read") from None


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
