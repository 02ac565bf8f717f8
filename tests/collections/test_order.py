import io
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.collections import read
from tests.collections.layouts import json_lines, write, xml

records = st.lists(
    st.fixed_dictionaries(
        {
            "subject": st.sampled_from(["7", "007", "é", "b"]),
            "time": st.integers(0, 4),
            "text": st.sampled_from("xyz"),
        }
    ),
    min_size=1,
    max_size=30,
)
quick = settings(max_examples=40, deadline=None, derandomize=True)


@pytest.fixture(scope="module")
def collect(tmp_path_factory):
    path = tmp_path_factory.mktemp("order") / "posts.jsonl"
    return lambda records: read(write(path, json_lines(records)))


@quick
@given(records=records, buffer=st.sampled_from([0, 1000, 10**6]))
def test_posts_are_a_stable_sort_however_often_they_spill_to_disk(collect, records, buffer):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("earlyrisk.collections.collection.BUFFER_BYTES", buffer)
        collection = collect(records)
        rounds = list(collection.rounds())
    expected = sorted(records, key=lambda record: (record["subject"], record["time"]))
    found = [{"subject": p.subject, "time": p.time.timestamp(), "text": p.text} for p in collection.posts()]
    assert found == expected
    numbered = [(k, subject, r) for subject, history in collection.histories() for k, r in enumerate(history)]
    assert rounds == [round for *_, round in sorted(numbered, key=lambda each: each[:2])]
    assert len({(round.subject, round.id) for round in rounds}) == collection.round_count == len(records)


@quick
@given(old=records, new=records)
def test_a_longer_export_keeps_every_id_and_changes_the_digest(collect, old, new):
    before, after = collect(old), collect(new + old)
    assert set(before.rounds()) < set(after.rounds())
    assert before.digest != after.digest
    assert before.digest == collect(old).digest


def test_an_undated_post_stays_behind_its_predecessor(collect):
    posts = [("opening", None), ("c", 30), ("d", None), ("a", 10), ("b", None)]
    collection = collect({"subject": "s", "text": text, "time": time} for text, time in posts)
    assert [post.text for post in collection.posts()] == ["opening", "a", "b", "c", "d"]


def test_equal_times_follow_the_chunks_numbers_whatever_the_archives_order(tmp_path):
    with tarfile.open(tmp_path / "chunks.tgz", "w:gz") as archive:
        for chunk in (10, 1, 2):
            data = xml("s", [("s", "2020-01-01 00:00:00", "", str(chunk))]).encode()
            info = tarfile.TarInfo(f"chunk{chunk}/s_{chunk}.xml")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    assert [post.text for post in read(tmp_path / "chunks.tgz").posts()] == ["1", "2", "10"]
