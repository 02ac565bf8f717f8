"""Invented posts in the shapes that platforms' APIs and export tools write."""

import json
import shutil

import pytest

from earlyrisk.collections import read
from earlyrisk.collections.reading import read_texts
from tests.collections.layouts import json_lines, reasons, said, write

EARLY, LATE = "2024-03-01T08:00:00.000Z", "2024-03-02T08:00:00.000Z"
TWEETED = "Fri Mar 01 08:00:00 +0000 2024"
REPOST = "a repost, which someone else wrote"


def saved(folder, value, name="a.json"):
    return write(folder / name, json_lines(value) if name.endswith("l") else json.dumps(value, indent=1))


def test_reddit_listings_with_nested_replies(tmp_path):
    def listing(*children):
        return {"kind": "Listing", "data": {"after": None, "children": children}}

    def thing(kind, author, time, **fields):
        return {
            "kind": kind,
            "data": {"id": str(time), "author": author, "created_utc": 1.7e9 + time, **fields},
        }

    answer = thing("t1", "kim", 2, body="Thanks &amp; bye", replies="")
    more = {"kind": "more", "data": {"count": 4, "children": ["k9"]}}
    page = [
        listing(thing("t3", "kim", 0, title="T", selftext="opening")),
        listing(thing("t1", "lee", 1, body="reply", replies=listing(answer, more)), more),
    ]
    path, expected = saved(tmp_path, page), {"kim": ["opening", "Thanks & bye"], "lee": ["reply"]}
    assert said(path) == said(path, subject="data.author") == expected
    assert not read(path).notes


def test_first_api_tweets_are_whole_and_follow_the_account_through_a_rename(tmp_path):
    def tweet(id, account, name, **fields):
        user = {"id": account, "id_str": str(account), "screen_name": name, "created_at": TWEETED}
        return {"id": id, "id_str": str(id), "created_at": TWEETED, "user": user, **fields}

    theirs = tweet(9, 3, "mo", text="not theirs")
    saved(
        tmp_path,
        [tweet(1, 1, "kim", text="cut…", extended_tweet={"full_text": "cut &lt;3 whole"})],
        "1.jsonl",
    )
    later = [
        tweet(2, 1, "kimberly", text="quoting", quoted_status=theirs),
        tweet(3, 2, "kim", text="another kim"),
        tweet(4, 1, "kimberly", text="not theirs", retweeted_status=theirs),
        {"limit": {"track": 5}},
    ]
    saved(tmp_path, later, "2.jsonl")
    assert said(tmp_path) == {"kim": ["cut <3 whole", "quoting"], "kim#2": ["another kim"]}
    assert list(said(tmp_path, subject="user.id_str")) == ["1", "2"]


def test_second_api_pages_leave_out_the_tweets_that_they_refer_to(tmp_path):
    def tweet(id, author, text, **fields):
        return {
            "id": id,
            "author_id": author,
            "created_at": EARLY,
            "text": text,
            "edit_history_tweet_ids": [id],
            **fields,
        }

    includes = {"tweets": [tweet("9", "3", "not theirs")], "users": [{"id": "1", "username": "kim"}]}
    retweet = tweet("2", "1", "not theirs", referenced_tweets=[{"type": "retweeted", "id": "9"}])
    pages = [
        {"meta": {"result_count": 0}},
        {"data": [tweet("1", "1", "cut…", note_tweet={"text": "cut whole"}), retweet], "includes": includes},
        {"data": tweet("3", "2", "streamed"), "includes": includes, "matching_rules": [{"id": "1"}]},
    ]
    path = saved(tmp_path, pages, "a.jsonl")
    assert said(path) == said(path, subject="data.author_id", text="data.text") | {"1": ["cut whole"]}
    assert said(path) == {"1": ["cut whole"], "2": ["streamed"]}
    assert [post.text for post in read_texts(path)] == ["cut whole", "streamed"]


def test_twarcs_csv(tmp_path):
    header = "id,referenced_tweets.retweeted.id,author_id,text,author.id,author.username,__twarc.version"
    path = write(tmp_path / "a.csv", f"{header}\n1,,5,one\\ntwo,5,kim,2\n2,9,5,not theirs,5,kim,2\n")
    assert (
        said(path)
        == said(path, subject="author_id")
        == said(path, subject="author.id")
        == {"5": ["one\ntwo"]}
    )


def test_an_x_archive_gives_the_accounts_own_whole_posts(tmp_path):
    def part(file, name, key, *items):
        content = json.dumps([{key: item} for item in items], indent=2)
        return write(tmp_path / "x" / "data" / file, f"window.YTD.{name} = {content}")

    def tweet(id, text):
        return {
            "id_str": id,
            "created_at": TWEETED,
            "full_text": text,
            "entities": {"hashtags": [{"text": "tag"}]},
        }

    part("account.js", "account.part0", "account", {"username": "kim", "accountId": "1"})
    first = part(
        "tweets.js", "tweets.part0", "tweet", tweet("1", "cut… https://t.example/x"), tweet("2", "RT @lee: x")
    )
    part("tweets-part1.js", "tweets.part1", "tweet", tweet("3", "Q&amp;A"))
    part(
        "note-tweet.js", "note_tweet.part0", "noteTweet", {"createdAt": EARLY, "core": {"text": "cut whole"}}
    )
    part("like.js", "like.part0", "like", {"tweetId": "9", "fullText": "not theirs"})
    part("block.js", "block.part0", "blocking")
    write(tmp_path / "x" / "assets" / "main.js", "var x = 1")
    for path in (
        tmp_path / "x",
        *(shutil.make_archive(tmp_path / "a", kind, tmp_path / "x") for kind in ("zip", "gztar")),
    ):
        assert {subject: set(texts) for subject, texts in said(path).items()} == {"kim": {"cut whole", "Q&A"}}
    assert said(first) == {"kim": ["cut whole"]}


def test_mastodon_statuses_lose_their_html_and_boosts(tmp_path):
    def status(id, content, **fields):
        account = {"id": "5", "acct": "kim@a.example", "note": "<p>bio</p>", "created_at": LATE}
        return {
            "id": id,
            "created_at": EARLY,
            "content": content,
            "account": account,
            "reblog": None,
            **fields,
        }

    html = '<p>It&#39;s <a href="x"><span>#</span>late</a><br />3 &lt; 4</p><p>&amp;lt;</p>'
    path = saved(
        tmp_path, [status("1", html, spoiler_text="mh <3"), status("2", "", reblog=status("9", "x"))]
    )
    assert [(p.subject, p.content) for p in read(path).posts()] == [("5", "mh <3\nIt's #late\n3 < 4\n\n&lt;")]
    assert said(path, subject="account.acct", text="content") == {
        "kim@a.example": ["It's #late\n3 < 4\n\n&lt;"]
    }
    assert reasons(read(path).skipped) == {REPOST: 1}


def test_a_mastodon_archive(tmp_path):
    actor = "https://a.example/users/kim"
    note = {
        "type": "Create",
        "actor": actor,
        "published": EARLY,
        "object": {"summary": None, "content": "<p>a</p>"},
    }
    boost = {**note, "type": "Announce", "object": "https://b.example/9"}
    saved(tmp_path, {"type": "OrderedCollection", "orderedItems": [boost, note]}, "outbox.json")
    saved(tmp_path, {"id": actor, "summary": "bio", "attachment": []}, "actor.json")
    saved(tmp_path, {"orderedItems": ["https://b.example/9"]}, "likes.json")
    assert said(tmp_path) == {actor: ["a"]}


def skeet(did, text, time=EARLY):
    record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": time}
    return {
        "uri": f"at://{did}/p/{text}",
        "author": {"did": did, "handle": "x"},
        "record": record,
        "labels": [],
    }


def event(kind, **record):
    commit = {"collection": f"app.bsky.feed.{kind}", "rkey": record.get("text", "k"), "record": record}
    return {"did": "did:a", "time_us": 1, "kind": "commit", "commit": commit}


FIRST, SECOND, OTHER = skeet("did:a", "first"), skeet("did:a", "second", LATE), skeet("did:b", "other")
BLUESKY = {
    "feed.json": {
        "feed": [
            {"post": SECOND, "reply": {"root": OTHER, "parent": OTHER}},
            {"post": OTHER, "reason": {"$type": "app.bsky.feed.defs#reasonRepost", "by": {"did": "did:a"}}},
            {"post": FIRST, "reason": {"$type": "app.bsky.feed.defs#reasonPin"}},
        ],
        "cursor": "x",
    },
    "search.json": {"posts": [SECOND, FIRST]},
    "thread.json": {"thread": {"post": FIRST, "replies": [{"post": SECOND, "replies": []}]}},
    "records.json": {"records": [{"uri": each["uri"], "value": each["record"]} for each in (SECOND, FIRST)]},
    "jetstream.jsonl": [
        {"did": "did:b", "kind": "identity", "identity": {"handle": "x"}},
        event("like", createdAt=EARLY),
        event("post", **SECOND["record"]),
        event("repost", createdAt=EARLY),
        event("post", **FIRST["record"]),
    ],
}


@pytest.mark.parametrize("name", BLUESKY)
def test_bluesky(tmp_path, name):
    assert said(saved(tmp_path, BLUESKY[name], name)) == {"did:a": ["first", "second"]}


def test_discord_keeps_only_what_people_wrote(tmp_path):
    def message(id, content, type="Default", author="5", **fields):
        who = {"id": author, "name": f"name{id}", "isBot": author == "bot"}
        return {"id": id, "type": type, "timestamp": EARLY, "content": content, "author": who, **fields}

    messages = [
        message("1", "Joined the server.", "GuildMemberJoin"),
        message("2", "a", embeds=[{"title": "x", "footer": {"text": "x"}}]),
        message("3", "b", "Reply"),
        message("4", "beep", author="bot"),
        message("5", "gone", author="456226577798135808"),
        message("6", "", forwardedMessage={"content": "not theirs"}),
    ]
    path = saved(
        tmp_path, {"guild": {"id": "1"}, "channel": {"id": "2", "topic": None}, "messages": messages}
    )
    assert said(path) == {"5": ["a", "b"]}
    assert sum(reasons(read(path).skipped).values()) == 4


def test_a_whole_telegram_account(tmp_path):
    def message(text, time, **fields):
        dates = {"date": "2024-03-01T08:00:00", "date_unixtime": str(1709280000 + time)}
        return {"id": 1, "type": "message", **dates, "from": None, "from_id": "user5", "text": text, **fields}

    joined = {"id": 2, "type": "service", "date": "2024-03-01T08:00:00", "actor_id": "user5", "text": ""}
    formatted = ["so ", {"type": "bold", "text": "very"}, " tired"]
    chats = [
        {"id": 1, "name": "empty", "messages": []},
        {
            "id": 2,
            "name": "A",
            "messages": [message(formatted, 9), joined, message("x", 5, forwarded_from=None)],
        },
        {"id": 3, "name": "B", "messages": [message("first", 0, title="A song")]},
    ]
    export = {
        "about": "x",
        "contacts": {"list": [{"first_name": "Lee"}]},
        "chats": {"about": "x", "list": chats},
    }
    collection = read(saved(tmp_path, export))
    assert [(post.subject, post.content) for post in collection.posts()] == [
        ("user5", "first"),
        ("user5", "so very tired"),
    ]
    assert not collection.notes
