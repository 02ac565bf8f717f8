"""A subject's round as each server would send it, odd habits included."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from zlib import crc32

from earlyrisk.collections.formats import mentalriskes, threads, writings
from earlyrisk.records import Post, Round
from earlyrisk.text.entities import ENTITY

Item = dict[str, Any]

_UNDATED = datetime.fromtimestamp(0, UTC)
_NAMED = {"&": " amp;", "<": " lt;", ">": " gt;"}


def break_entities(text: str) -> str:
    """Spell a text as eRisk's server does: after four spaces, and with a space for each entity's `&`."""

    def entity(match: re.Match[str]) -> str:
        return _NAMED.get(match[0], f" #{ord(match[0])};") if match[0].isprintable() else match[0]

    # Text that only looks like an entity has its semicolon escaped, so that it comes back as it was.
    padded = re.sub(ENTITY, lambda match: f"{match[0][:-1]} #59;", f"    {text}")
    return re.sub("[&<>\xa1-\U0010ffff]", entity, padded)


def _writing(round: Round, number: int, serial: int) -> Item:
    (post,) = round.posts
    return {
        "id": serial,
        "number": number,
        "nick": round.subject,
        "redditor": crc32(round.subject.encode()),
        "title": break_entities(post.title),
        "content": break_entities(post.text),
        "date": _stamp(post.time).replace("+00:00", "+0000"),
    }


def _message(round: Round, number: int, serial: int) -> Item:
    (post,) = round.posts
    date = f"{post.time or _UNDATED:%Y-%m-%d %H:%M:%S}"
    return {
        "id_message": serial,
        "nick": round.subject,
        "round": number,
        "message": post.content,
        "date": date,
    }


def _thread(round: Round, number: int, serial: int) -> Item:
    """Other people's writings are not kept, so a thread that the subject did not open has a stand-in."""
    times: list[datetime | None] = []
    for post in round.posts:  # an undated post keeps its place behind the one before it
        times.append(post.time or next(reversed(times), None))
    own = list(zip(round.posts, times, strict=True))
    stand_in = Post(f"not-{round.subject}", "An invented opening post.", title="A thread")
    opening, opened = own.pop(0) if own and own[0][0].title else (stand_in, next(iter(times), None))
    return {
        "submissionId": f"s{serial}",
        "author": opening.subject,
        "date": _stamp(opened),
        "title": opening.title,
        "body": opening.text,
        "number": number,
        "targetSubject": round.subject,
        "comments": [
            {
                "commentId": f"s{serial}c{place}",
                "author": post.subject,
                "date": _stamp(time),
                "body": post.content,
                "parent": f"s{serial}",
            }
            for place, (post, time) in enumerate(own)
        ],
    }


def _stamp(time: datetime | None) -> str:
    return (time or _UNDATED).isoformat(timespec="milliseconds")


# By the name of the format that reads them back.
SPELLINGS: dict[str, Callable[[Round, int, int], Item]] = {
    writings.NAME: _writing,
    threads.NAME: _thread,
    mentalriskes.NAME: _message,
}
