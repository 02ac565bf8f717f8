"""Reddit, Mastodon, Bluesky, Discord and Telegram, as their APIs and the usual export tools write them."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from earlyrisk.collections.columns import Columns, Record, dig
from earlyrisk.collections.formats.markup import unescaped, without_html
from earlyrisk.collections.formats.odd_rows import BOT, REPOST
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.roles import Keys
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.values import as_string, filled

_EVENT = "an event such as joining or liking, not a post"


class Reddit(Rows):
    NAME = "Reddit dump"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("author",),
        "text": ("body", "selftext"),
        "title": ("title",),
        "time": ("created_utc",),
        "id": ("id",),
        "round": (),
    }
    CLEAN_TEXT = CLEAN_TITLE = staticmethod(unescaped)

    def matches(self, document: Document, columns: Columns) -> bool:
        """A table with just one of the texts is plain rows. So is a dump whose own columns the user names."""
        keys = set(document.names)
        texts = len(keys & {"body", "selftext"})
        named = any("." not in columns.get(role, ".") for role in ("subject", "text"))
        return {"author", "created_utc"} <= keys and texts > (document.syntax == "table") and not named

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        for top in document:
            for record in _with_replies(top) if "replies" in top else (top,):
                # Comments and submissions are numbered apart; Reddit's own prefixes keep their ids apart.
                if id := record.get("id"):  # where the two were merged, each record has both texts' keys
                    comment = filled(record.get("body")) if "selftext" in record else "body" in record
                    record["id"] = f"t1_{id}" if comment else f"t3_{id}"
                yield record


def _with_replies(record: Record) -> Iterator[Record]:
    yield record
    for child in dig(record, ("replies", "data", "children")) or ():
        if type(reply := dig(child, ["data"])) is dict:
            yield from _with_replies(reply)


class Mastodon(Rows):
    """Statuses from the API, or the `outbox.json` of an account's archive."""

    NAME = "Mastodon statuses"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("account.id", "account.acct", "actor"),
        "text": ("content", "object.content"),
        "title": ("spoiler_text", "object.summary"),
        "time": ("created_at", "published"),
        "id": ("id",),
    }
    CLEAN_TEXT = staticmethod(without_html)

    def matches(self, document: Document, columns: Columns) -> bool:
        names = set(document.names)
        statuses = "content" in names and bool(names & {"account.acct", "spoiler_text"})
        return statuses or {"actor", "object.content"} <= names

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        for record in document:
            if type(record.get("reblog")) is dict or record.get("type") == "Announce":
                document.skip(REPOST)
            else:
                yield record


class Bluesky(Rows):
    """Feeds, searches and threads from the API, a repository's records, and Jetstream's events."""

    NAME = "Bluesky posts"
    _RECORDS = ("record", "post.record", "commit.record", "value")
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("author.did", "post.author.did", "did", "author.handle", "post.author.handle"),
        "text": tuple(f"{record}.text" for record in _RECORDS),
        "title": (),
        "time": tuple(f"{record}.{key}" for record in _RECORDS for key in ("createdAt", "created_at")),
        "id": ("uri", "post.uri", "commit.rkey"),
    }

    def matches(self, document: Document, columns: Columns) -> bool:
        names = set(document.names)
        listed = "value.text" in names and str(document.sample[0].get("uri")).startswith("at://")
        if listed and "did" not in names:  # a repository's records name their author only in their address
            document.names.append("did")
        authored = bool(names.intersection(self.COLUMNS["subject"]))
        return listed or (authored and bool(names.intersection(self.COLUMNS["text"])))

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        for record in document:
            reason = dig(record, ["reason", "$type"]) or dig(record, ["reason", "py_type"]) or ""
            kind = dig(record, ["commit", "collection"]) or record.get("kind")
            if "repost" in f"{reason}{kind}".lower():
                document.skip(REPOST)
            elif "kind" in record and dig(record, ["commit", "record", "text"]) is None:
                document.skip(_EVENT)
            else:
                if "value" in record and str(record.get("uri")).startswith("at://"):
                    record.setdefault("did", record["uri"].split("/")[2])
                yield record


class Discord(Rows):
    """Messages from the API or from DiscordChatExporter."""

    NAME = "Discord messages"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("author.id",),
        "text": ("content",),
        "time": ("timestamp",),
        "id": ("id",),
    }
    _WRITTEN = (None, "Default", "Reply", 0, 19, "0", "19")

    def matches(self, document: Document, columns: Columns) -> bool:
        names = set(document.names)
        signs = {"author.isBot", "author.discriminator", "author.global_name", "channel_id"}
        if not {"author.id", "content", "timestamp"} <= names:
            return False
        return bool(names & signs) or any(
            record.get("type") in ("Default", "Reply") for record in document.sample
        )

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        for record in document:
            author = record["author"] if type(record.get("author")) is dict else {}
            forwarded = record.get("forwardedMessage") or record.get("message_snapshots")
            if record.get("type") not in self._WRITTEN:
                document.skip(_EVENT)
            elif author.get("isBot") or author.get("bot"):
                document.skip(BOT)
            elif forwarded and not record.get("content"):
                document.skip(REPOST)
            else:
                yield record


def _joined(text: Any) -> Any:
    """A text with any formatting is a list of its parts."""
    if type(text) is not list:
        return text
    return "".join(as_string(part.get("text") if type(part) is dict else part, "the text") for part in text)


class Telegram(Rows):
    """Telegram Desktop's export of one chat, or of a whole account."""

    NAME = "Telegram export"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("from_id",),
        "text": ("text",),
        "title": (),
        "time": ("date_unixtime", "date"),  # the latter is in the exporting computer's zone
        "id": ("id",),
    }
    CLEAN_TEXT = staticmethod(_joined)

    def matches(self, document: Document, columns: Columns) -> bool:
        names = set(document.names)
        return {"type", "date", "text"} <= names and bool(names & {"from_id", "actor_id"})

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        for record in document:
            if record.get("type") != "message":
                document.skip(_EVENT)
            elif document.syntax == "JSON" and "forwarded_from" in record:  # null, if that account is deleted
                document.skip(REPOST)
            else:  # each chat numbers its own messages
                when = record.get("date_unixtime") or record.get("date")
                yield record | {"id": f"{record.get('id')}@{when}"}
