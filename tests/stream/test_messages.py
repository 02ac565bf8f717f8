import json
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk import InputError, Monitor, Post, Round, read
from earlyrisk.collections.values import as_subject
from earlyrisk.ledger.outbox import rejection_id, store_rejections
from earlyrisk.records import MAX_ROUND_BYTES, Rejection
from earlyrisk.stream import messages
from tests.stream.rig import until


def post(**fields):
    return json.dumps({"subject": "a", "text": "marmalade", **fields}).encode()


BAD = [
    (b"marmalade", "not JSON"),
    (b"", "not JSON"),
    (b'{"subject": "a", "text": "marmalade \xff"}', "not UTF-8"),
    (None, "no value"),
    (b'["marmalade"]', "not a JSON object"),
    (b'{"text": "marmalade"}', "subject"),
    (b'{"subject": "a", "other": "marmalade"}', "text"),
    (post(text="", posts=["marmalade"]), "posts is not a list of JSON objects"),
    (post(text=["marmalade"]), "text"),
    (post(subject=True), "true or false"),
    (post(subject=""), "subject"),
    (post(subject="[deleted]"), "stands for many people"),
    (post(subject="a\0"), "subject holds a NUL"),
    (post(id="\ud800"), "id holds a NUL or half of a surrogate pair"),
    (post(id="x" * 257), "id has 257 characters"),
    (b'{"subject": "a", "text": "x", "more": ' + b"[" * 100_000, "nested too deeply"),
    (post(text="x" * (MAX_ROUND_BYTES + 1)), "the limit is 4,194,304"),
    (b'{"subject": "a", "id": "t", "posts": [{"subject": "b", "text": "marmalade"}]}', "subject differs"),
]
GOOD = [
    post(forum="cooking", nested={"any": [1]}),
    post(text="nul \0 and half a pair \ud83d"),
    post(title=None, time=None, id=None),
    post(time="2020-01-02 03:04:05"),
    post(time="marmalade"),
    post(text=""),
    b"\xef\xbb\xbf" + post(),
    b'{"subject": "a", "id": "thread", "posts": []}',
    post(text="\1" * MAX_ROUND_BYTES),  # the longest spelling of the longest text
]


def test_bad_messages_between_good_ones_are_rejected_with_a_reason_and_offsets_move_on(rig):
    worker = rig.worker("--keep-text")
    rig.send_raw([each for value, _ in BAD for each in (post(), value)], partition=0)
    rig.send_raw([*GOOD, post(text="." * 1_000_000 + "gloom", id="long")], key=None, partition=0)
    assert rig.settle()["rejected"] == len(BAD)
    rejections = sorted(rig.read("rejected"), key=lambda each: each["offset"])
    assert [each["offset"] for each in rejections] == list(range(1, 2 * len(BAD), 2))
    for rejection, (_, reason) in zip(rejections, BAD, strict=True):
        assert reason in rejection["reason"]
    assert [each["subject"] for each in rejections if "id has" in each["reason"]] == ["a"]
    assert "marmalade" not in json.dumps(rejections) + worker.log.read_text()
    assert rig.rows("SELECT k FROM states") == [(len(BAD) + len(GOOD) + 1,)]
    (alert,) = rig.read("decisions")  # only the end of the 1 MB post alerts
    assert (alert["post"], alert["evidence"][0]["end"]) == ("long", 1_000_005)


@pytest.mark.parametrize(
    "time", ["soon", "March 2020", "03/04/2025", "1 May 2025 8:00 CST", True, {"$date": 1}]
)
def test_an_unreadable_time_costs_no_post_and_is_reported_once_a_message(time):
    thread = post(
        text="", time=time, posts=[{"text": "one", "time": time}, {"text": "two", "time": 1740816000}]
    )
    for value, years in ((post(time=time), [None]), (thread, [None, 2025])):
        round = messages.decode(value, "default", lost_time := Mock())
        assert ([each.time and each.time.year for each in round.posts], lost_time.call_count) == (years, 1)


@pytest.mark.parametrize(
    "fields",
    [{"round": "final"}, *({"time": time} for time in ("", "0000-00-00", "1899-12-30", "9999-01-02", -1))],
)
def test_a_stand_in_date_or_an_odd_round_is_left_out_unreported(fields):
    round = messages.decode(post(**fields), "default", lost_time := Mock())
    assert (round.posts, lost_time.called) == ((Post("a", "marmalade"),), False)


def test_a_post_once_rejected_for_its_time_alerts_on_a_retry_and_the_worker_counts_such_times(rig):
    rig.send_raw([post(id="1", text="gloom", time="marmalade")], partition=0)
    rejection = Rejection(rejection_id(rig.topics.identity("posts"), 0, 0), "the time", "a", 0, 0)
    with Monitor(rig.bundle, db=rig.urls["db"], run=rig.name) as monitor, rig.ledger.begin() as connection:
        store_rejections(connection, monitor.run, [rejection], (), 0)
    worker = rig.watched_worker("--retry-rejected").says('tried 1 rejected message again"')
    worker.says("1 message so far had an unreadable time")
    assert rig.settle().items() >= {"posts": 1, "alerts": 1, "rejected": 0}.items()
    until(lambda: worker.metrics()["unreadable_time_total"] == 2, 20)  # retried, and then read as a repeat
    assert "marmalade" not in worker.log.read_text()


ROWS = [
    {"subject": 7, "id": 12, "text": "tea"},
    {"subject": 7.0, "id": "", "text": "tea", "time": ""},
    {"subject": "a", "text": "tea", "time": 1740816000},
    {"subject": "a", "text": "tea", "time": 1740816000123},
    {"subject": "a", "text": "tea", "time": "2025-03-01 08:00:00+00"},
    {"subject": "a", "text": "tea", "time": "0001-01-01T00:00:00Z"},
    {"subject": "a", "text": "tea", "time": "9999-12-31T23:59:59Z"},
    {"subject": "a", "text": "tea", "time": "1950-03-01T08:00:00Z"},
    {"subject": "a", "text": None, "title": "tea", "round": "3"},
    {"subject": "a", "text": 42},
]


@pytest.mark.parametrize("row", ROWS)
def test_a_message_gives_the_post_that_the_same_row_of_a_file_gives(row, tmp_path):
    (tmp_path / "posts.jsonl").write_text(json.dumps(row))
    ((filed,),) = [round.posts for round in read(tmp_path / "posts.jsonl").rounds()]
    (sent,) = messages.decode(json.dumps(row).encode(), "default").posts
    assert (sent.subject, sent.content, sent.time) == (filed.subject, filed.content, filed.time)
    assert sent.id == (filed.id if row.get("id") else None)


@pytest.mark.parametrize(
    ("fields", "texts"),
    [
        ({"text": "", "posts": [{"subject": 7, "text": "one"}, {"text": "two"}]}, ["one", "two"]),
        ({"text": None, "posts": [{"text": " one "}]}, [" one "]),
        ({"text": "own", "posts": [{"text": "one"}]}, ["own", "one"]),
        ({"text": "own", "posts": 152, "context": {"app": "forum"}}, ["own"]),
        ({"text": "own", "posts": []}, ["own"]),
        ({"title": "hi", "body": "own"}, ["own"]),
        ({"subject": "7", "text": "", "selftext": "own"}, ["own"]),
        ({"posts": [{"body": "one"}]}, ["one"]),
    ],
)
def test_no_text_of_a_thread_is_lost_or_changed(fields, texts):
    round = messages.decode(json.dumps({"subject": 7, **fields}).encode(), "default")
    assert [(post.subject, post.text) for post in round.posts] == [("7", text) for text in texts]


@pytest.mark.parametrize("subject", ["[deleted]", "u/[deleted]", " Anonymous", "None", " ", "1.18342E+18"])
@pytest.mark.parametrize("shape", [{}, {"time": 1740816000}, {"text": "", "posts": [{"text": "tea"}]}])
def test_a_subject_that_is_not_one_person_is_rejected_as_in_a_file(subject, shape):
    with pytest.raises(InputError) as in_a_file:
        as_subject(subject)
    with pytest.raises(messages.UnusableError) as refused:
        messages.decode(post(subject=subject, **shape), "default")
    assert str(refused.value) == str(in_a_file.value)
    assert messages.decode(post(context=[{"subject": subject, "text": "why?"}]), "default").context


def test_a_message_in_another_encoding_still_names_its_subject():
    with pytest.raises(messages.UnusableError) as refused:
        messages.decode('{"subject": "a", "text": "café"}'.encode("latin-1"), "default")
    assert refused.value.subject == "a"


def test_a_flaw_in_the_context_costs_no_post():
    context = [{"subject": 5, "text": "why?"}, {"title": "so", "time": "soon"}, {"text": None}]
    round = messages.decode(post(context=context), "default")
    assert round.context == (Post("5", "why?"), Post("unknown", "", title="so"))


@pytest.mark.parametrize("codec", ["gzip", "lz4", "snappy", "zstd"])
def test_the_consumer_has_every_codec_that_a_producer_may_use(codec):
    from aiokafka import codec as codecs

    assert getattr(codecs, f"{codec}_decode")(getattr(codecs, f"{codec}_encode")(post())) == post()


ids = st.text(st.characters(exclude_characters="\0", codec="utf-8"), min_size=1)
times = st.none() | st.datetimes(datetime(1971, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)).map(
    lambda time: time.replace(microsecond=0)
)


@settings(derandomize=True)
@given(ids.map("u{}".format), ids, st.lists(st.tuples(st.text(), ids), max_size=3), times, st.booleans())
def test_a_round_survives_the_wire(subject, identity, writings, time, others):
    posts = tuple(Post(subject, text, id, time) for text, id in writings)
    context = tuple(Post(id, text, id, time) for text, id in writings if text and others)
    round = Round(subject, identity, posts, context)
    assert messages.decode(messages.encode(round), "unused") == round


values = st.none() | st.integers() | st.text(st.characters()) | st.lists(st.text(), max_size=2)
fields = st.dictionaries(
    st.sampled_from(["subject", "text", "id", "time", "title", "round", "posts", "context"]), values
)


@settings(derandomize=True)
@given(st.binary() | fields.map(lambda message: json.dumps(message).encode()))
def test_any_bytes_give_a_storable_round_or_a_storable_reason(value):
    try:
        round = messages.decode(value, "default")
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert b"\0" not in (round.subject + round.id).encode()
