"""X, formerly Twitter: tweets from both versions of its API, and the archive of one's own account."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from earlyrisk.collections.columns import Columns, Record, dig
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.files.source import NotPosts
from earlyrisk.collections.formats.markup import unescaped
from earlyrisk.collections.formats.odd_rows import REPOST
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.roles import Keys
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.json_values import json_values
from earlyrisk.collections.times import as_time
from earlyrisk.collections.values import BadValue, filled

_SIGNS = {"edit_history_tweet_ids", "referenced_tweets", "public_metrics.retweet_count", "__twarc.version"}
_OWN_FILES = ("tweet", "tweets", "community_tweet", "deleted_tweet", "deleted_tweets", "twitter_circle_tweet")


class Tweets(Rows):
    NAME = "X posts"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {
        "subject": ("author_id", "author.id", "user.screen_name", "user.id_str", "user.id"),
        "text": ("note_tweet.text", "extended_tweet.full_text", "full_text", "text"),
        "time": ("created_at",),
        "id": ("id_str", "id"),
    }
    CLEAN_TEXT = staticmethod(unescaped)

    def __init__(self) -> None:
        self._names: dict[str, str] = {}  # by account id
        self._taken: set[str] = set()

    def matches(self, document: Document, columns: Columns) -> bool:
        names = set(document.names)
        known = {"user.screen_name", *_SIGNS} & names or {"id_str", "user.id_str"} <= names
        return bool(known) and bool(names.intersection(self.COLUMNS["text"]))

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        escaped = document.syntax == "table" and "__twarc.version" in document.names
        for record in document:
            references = record.get("referenced_tweets")
            kinds = [dig(each, ["type"]) for each in references] if type(references) is list else []
            retweeted = record.get("retweeted_status") or record.get("referenced_tweets.retweeted.id")
            if "retweeted" in kinds or (retweeted and filled(retweeted) and retweeted != "NA"):
                document.skip(REPOST)
                continue
            if escaped and "text" in record:  # twarc-csv writes a line break as \n
                record["text"] = record["text"].replace("\\n", "\n")
            if "subject" not in columns and type(user := record.get("user")) is dict:
                self._keep_name(document, user)
            yield record

    def _keep_name(self, document: Document, user: Record) -> None:
        """Tell people apart by account id, and call each by the first name that the account is seen with."""
        id, name = user.get("id_str") or user.get("id"), user.get("screen_name")
        if not (id and type(name) is str):
            return
        if str(id) not in self._names:
            self._names[str(id)] = f"{name}#{id}" if name in self._taken else name
            self._taken.add(name)
        user["screen_name"] = self._names[str(id)]
        if user["screen_name"] != name:
            document.note("a name has changed or changed hands; people are told apart by their account's id")


class TweetsArchive(Tweets):
    """The tweets lie in one file, their author in a second, and the whole text of long ones in a third."""

    NAME = "X archive"

    def matches(self, document: Document, columns: Columns) -> bool:
        if document.script and document.script not in _OWN_FILES:
            raise NotPosts(document.name, "a part of an X archive other than the account's own posts")
        return bool(document.script)

    def read(self, document: Document, columns: Columns) -> Iterator[Entry]:
        if not columns.keys() & {"person", "subject"}:
            names = [dig(each, ["account", "username"]) for each in _beside(document, "account.js")]
            if len(names) != 1 or type(names[0]) is not str:
                raise BadValue("no account.js beside it names the author; give --columns person=NAME")
            columns = {**columns, "person": names[0]}
        return super().read(document, columns)

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        notes = [dig(each, ["noteTweet"]) for each in _beside(document, "note-tweet*.js")]
        by_time = {int(as_time(dig(n, ["createdAt"])) or 0): dig(n, ["core", "text"]) for n in notes}
        for record in super().posts(document, columns):
            if (
                by_time and "…" in str(record.get("full_text"))[-80:]
            ):  # a note has no tweet's id, only its time
                time = int(as_time(record.get("created_at")) or 0)
                whole = next(filter(None, map(by_time.get, (time, time - 1, time + 1))), None)
                record["full_text"] = whole or record["full_text"]
            yield record


def _beside(document: Document, pattern: str) -> list[Any]:
    return [value for source in document.source.beside(pattern) for _, value in json_values(source)[1]]
