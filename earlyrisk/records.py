"""The one definition of each record, behind the Python API, the JSON Schemas and the topics."""

import re
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from earlyrisk.errors import InputError

MAX_ID_LENGTH = 256
MAX_ROUND_BYTES = 4 * 2**20
MAX_MESSAGE_BYTES = 8 * MAX_ROUND_BYTES  # JSON can spell one byte with six

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Count = Annotated[int, Meta(ge=1)]
Probability = Annotated[float, Meta(ge=0, le=1)]

Sign = Literal["active", "self_harm", "passive", "past"]
SIGNS: tuple[Sign, ...] = get_args(Sign)  # gravest first
SIGN_COUNTS_FROM = 0.5

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def digest(*parts: str) -> str:
    """Return 128 bits that identify a sequence of strings, in hex."""
    joined = "".join([f"{len(part)}:{part}" for part in parts])
    return blake2b(joined.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def check_id(field: str, value: str) -> None:
    """Refuse an id that a database or a topic could not hold unchanged."""
    if not isinstance(value, str):
        raise InputError(f"{field} must be a string, not {type(value).__name__}")
    if not 0 < len(value) <= MAX_ID_LENGTH:
        raise InputError(f"{field} has {len(value)} characters; it needs 1 to {MAX_ID_LENGTH}")
    if _UNSTORABLE.search(value):
        raise InputError(f"{field} holds a NUL or half of a surrogate pair")


def storable(text: str) -> str:
    """Replace each NUL and lone surrogate with U+FFFD, which keeps every character's position."""
    return _UNSTORABLE.sub("\ufffd", text)


def epoch(time: datetime) -> float:
    """Return seconds since 1970. A time without a zone is UTC."""
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def gravity(sign: Sign | None) -> int:
    """Return 0 for the gravest sign, and the highest number for none."""
    return SIGNS.index(sign) if sign else len(SIGNS)


class Post(Struct, frozen=True, omit_defaults=True):
    """One writing by one subject. Its id is unique within the subject."""

    subject: Id
    text: str
    id: Id | None = None
    time: datetime | None = None
    title: str = ""
    round: int | None = None

    @property
    def content(self) -> str:
        """What the models read, and what evidence spans index: title and text, on separate lines."""
        return f"{self.title}\n{self.text}" if self.title and self.text else self.title or self.text


class Round(Struct, frozen=True, omit_defaults=True):
    """What a subject wrote in one round: a single post, or their zero or more posts in a thread.

    `context` is what others wrote in that thread, in order. A model may read it, but it is never evidence.
    """

    subject: Id
    id: Id
    posts: tuple[Post, ...]
    context: tuple[Post, ...] = ()

    def check(self) -> None:
        """Raise `InputError` unless the round can be assessed and stored."""
        check_id("subject", self.subject)
        check_id("id", self.id)
        size = 0
        for place, post in enumerate((*self.posts, *self.context)):
            if not isinstance(post, Post):
                raise InputError(f"a round holds Posts, not {type(post).__name__}")
            if post.subject != self.subject and place < len(self.posts):
                raise InputError("a post's subject differs from its round's")
            if post.id is not None:
                check_id("id", post.id)
            if not (isinstance(post.text, str) and isinstance(post.title, str)):
                raise InputError("text and title must be strings")
            if post.time is not None and not isinstance(post.time, datetime):
                raise InputError(f"time must be a datetime, not {type(post.time).__name__}")
            size += len(post.content.encode(errors="surrogatepass"))
        if size > MAX_ROUND_BYTES:
            raise InputError(f"the text has {size:,} bytes; the limit is {MAX_ROUND_BYTES:,}")

    def content_hash(self) -> int:
        """Return 60 bits that tell a repeat of this round from other text under the same id."""
        return int(digest(self.subject, *[post.content for post in self.posts])[:15], 16)


class Signs(Struct, frozen=True):
    """What a post tells of its writer: suicidal thought, self-harm, or a past that is over."""

    active: Probability
    passive: Probability
    self_harm: Probability
    past: Probability

    @property
    def gravest(self) -> Sign | None:
        """The gravest sign that counts; or, where the present three count only together, their likeliest."""
        chances: dict[Sign, float] = {sign: getattr(self, sign) for sign in SIGNS}
        if counted := [sign for sign in SIGNS if chances[sign] >= SIGN_COUNTS_FROM]:
            return counted[0]
        del chances["past"]
        return max(chances, key=chances.__getitem__) if sum(chances.values()) >= SIGN_COUNTS_FROM else None


class Signals(Struct, frozen=True):
    """What a bundle's heads say of one post. A signal is null where the bundle has no such head."""

    risk: Probability | None = None
    depression: Probability | None = None
    stress: Probability | None = None
    severity: int | None = None
    signs: Signs | None = None


class Evidence(Struct, frozen=True):
    """A passage that drove a score: characters `start` to `end` of a post's content. `time` is the post's."""

    post: Id
    k: int
    start: int
    end: int
    signals: Signals
    time: datetime | None = None


class Alert(Struct, frozen=True):
    """The final decision that a subject is at risk. Its id and content never change."""

    id: str
    stream: str
    run: str
    subject: Id
    k: int
    score: Probability
    post: Id
    time: datetime
    evidence: tuple[Evidence, ...]
    sign: Sign | None = None  # the gravest among the evidence


class Followup(Alert, frozen=True, kw_only=True):
    """Notice that a subject who has an alert wrote again something that would alert on its own."""

    follows: str  # the alert's id


class Assessment(Struct, frozen=True):
    """A subject's score after round k. Each signal is the highest among the round's posts."""

    subject: Id
    k: int
    post: Id
    score: Probability
    threshold: float | None
    signals: Signals
    judged: bool
    late: bool
    alert: Alert | None = None
    followup: Followup | None = None


class Rejection(Struct, frozen=True):
    """A message that was not assessed: where it lies and why, never its text."""

    id: str
    reason: str
    subject: Id | None = None
    partition: int | None = None
    offset: int | None = None
