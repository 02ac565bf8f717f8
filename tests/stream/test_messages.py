import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk import InputError, Post, Round
from earlyrisk.records import MAX_ROUND_BYTES
from earlyrisk.stream import messages


def post(**fields):
    return json.dumps({"subject": "a", "text": "marmalade", **fields}).encode()


BAD = [
    (b"marmalade", "not JSON"),
    (b"", "not JSON"),
    (b'{"subject": "a", "text": "marmalade \xff"}', "not UTF-8"),
    (None, "no value"),
    (b'["marmalade"]', "Expected `object`"),
    (b'{"text": "marmalade"}', "missing required field `subject`"),
    (post(text=None), "missing required field `text`"),
    (post(subject=7), "`$.subject`"),
    (post(text=["marmalade"]), "`$.text`"),
    (post(time="marmalade"), "`$.time`"),
    (post(subject=""), "`$.subject`"),
    (post(subject="a\0"), "subject holds a NUL"),
    (post(id="\ud800"), "id holds a NUL or half of a surrogate pair"),
    (post(id="x" * 257), "`$.id`"),
    (b'{"subject": "a", "text": "x", "more": ' + b"[" * 100_000, "nested too deeply"),
    (post(text="x" * (MAX_ROUND_BYTES + 1)), "the limit is 4,194,304"),
    (b'{"subject": "a", "id": "t", "posts": [{"subject": "b", "text": "marmalade"}]}', "subject differs"),
]
GOOD = [
    post(forum="cooking", nested={"any": [1]}),
    post(text="nul \0 and half a pair \ud83d"),
    post(title=None, time=None, id=None),
    post(time="2020-01-02 03:04:05"),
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
    assert "marmalade" not in json.dumps(rejections) + worker.log.read_text()
    assert rig.rows("SELECT k FROM states") == [(len(BAD) + len(GOOD) + 1,)]
    (alert,) = rig.read("decisions")  # only the end of the 1 MB post alerts
    assert (alert["post"], alert["evidence"][0]["end"]) == ("long", 1_000_005)


@pytest.mark.parametrize("codec", ["gzip", "lz4", "snappy", "zstd"])
def test_the_consumer_has_every_codec_that_a_producer_may_use(codec):
    from aiokafka import codec as codecs

    assert getattr(codecs, f"{codec}_decode")(getattr(codecs, f"{codec}_encode")(post())) == post()


ids = st.text(st.characters(exclude_characters="\0", codec="utf-8"), min_size=1)


@settings(derandomize=True)
@given(ids, ids, st.lists(st.tuples(st.text(), ids), max_size=3), st.none() | st.datetimes())
def test_a_round_survives_the_wire(subject, identity, writings, time):
    round = Round(subject, identity, tuple(Post(subject, text, id, time) for text, id in writings))
    assert messages.decode(messages.encode(round), "unused") == round


values = st.none() | st.integers() | st.text(st.characters()) | st.lists(st.text(), max_size=2)
fields = st.dictionaries(
    st.sampled_from(["subject", "text", "id", "time", "title", "round", "posts"]), values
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
