import json
import shutil

import pytest

from earlyrisk.collections import read
from earlyrisk.errors import InputError
from tests.collections.layouts import GOLD, LAYOUTS, POSTS, json_lines, own, plain, write, xml


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_posts_and_labels(tmp_path, layout, packing):
    path = tmp_path / "release (2019), task 1"
    layout(path)
    for litter in ("__MACOSX/._7.xml", ".DS_Store", "Thumbs.db", "~$posts.xlsx", "._gold.txt"):
        write(path / litter, b"\0\5\26\7")
    collection = read(shutil.make_archive(tmp_path / "packed", packing, path) if packing else path)
    assert plain(collection) == POSTS
    assert collection.labels == GOLD
    assert (collection.subjects, collection.post_count) == (list(GOLD), len(POSTS))
    assert [each.count for each in collection.skipped if "system file" in each.reason] == [5]


def test_a_thread_is_one_round_however_much_the_subject_wrote(tmp_path):
    def writing(body, minute, **who):
        return {"body": body, "created_utc": f"2024-05-08 02:{minute}:00 UTC", **who}

    other = writing("Context.", 10, user_id="other", target=False)
    own_writings = [writing("second", 30, target="True"), writing("first", 20, user_id="s_1")]
    threads = [
        {"submission": other, "comments": own_writings},
        {"submission": other, "comments": None},
        {"submission": writing("None", 15, target=True, title="Earlier"), "comments": [other]},
    ]
    collection = read(write(tmp_path / "s_1.json", json.dumps(threads)))
    assert [[post.content for post in round.posts] for round in collection.rounds()] == [
        ["first", "second"],
        [],
        ["Earlier"],
    ]
    assert [post.content for post in collection.posts()] == ["Earlier", "first", "second"]
    assert (collection.post_count, collection.round_count, collection.threaded) == (3, 3, True)


def test_mentalriskes_subject_files_take_the_subject_from_their_name(tmp_path):
    messages = [
        {"id_message": 2**40, "message": "hola", "date": "2020-04-07 05:00:02"},
        {"id_message": 1, "message": "adiós", "date": "2020-04-08 05:00:02"},
    ]
    write(tmp_path / "data" / "subject1.json", json.dumps(messages))
    write(tmp_path / "data" / "stray.zip", b"PK")
    write(tmp_path / "gold" / "gold_task1.txt", "Subject,label\nsubject1,anxiety\nsubject2,none\n")
    collection = read(tmp_path)
    assert [(post.subject, post.text) for post in collection.posts()] == [
        ("subject1", "hola"),
        ("subject1", "adiós"),
    ]
    assert collection.labels == {"subject1": 1, "subject2": 0}
    assert collection.subjects == ["subject1", "subject2"]


def test_mentalriskes_round_files_follow_their_numbers(tmp_path):
    for number in (1, 2, 10):
        message = {
            "id_message": 5,
            "nick": "a",
            "round": number,
            "message": str(number),
            "date": "2020-04-07",
        }
        write(tmp_path / f"round_{number}.json", json.dumps([message]))
    assert [round.posts[0].text for round in read(tmp_path).rounds()] == ["1", "2", "10"]


def test_reddit_drops_what_is_not_one_person_and_unescapes_once(tmp_path):
    row = {"created_utc": 1.5e9, "id": "x", "body": "&amp;lt; Q amp;A \u2028 \ud83d"}
    authors = ["[deleted]", "AutoModerator", None, "ann", "ann"]
    write(tmp_path / "truth_comments", json_lines({**row, "author": name} for name in authors))
    collection = read(tmp_path)
    assert [post.text for post in collection.posts()] == ["&lt; Q amp;A \u2028 \ufffd"]
    assert [each.count for each in collection.skipped] == [1, 1, 1, 1]


def test_xml_may_lack_elements_and_escapes(tmp_path):
    write(tmp_path / "a.xml", "<INDIVIDUAL><ID>a</ID></INDIVIDUAL>")
    text = "R&D\x0b&#8217; &amp; <![CDATA[<b>&]]>"
    write(tmp_path / "b.xml", f"<INDIVIDUAL><ID>b</ID><WRITING><TEXT>{text}</TEXT></WRITING></INDIVIDUAL>")
    collection = read(tmp_path)
    assert collection.subjects == ["a", "b"]
    assert [(post.text, post.time) for post in collection.posts()] == [("R&D ’ & <b>&", None)]


def test_two_formats_are_listed(tmp_path):
    write(tmp_path / "7.xml", xml("7", own("7")))
    write(tmp_path / "converted.jsonl", json_lines([{"subject": "7", "text": "x"}]))
    with pytest.raises(InputError, match=r"(?s)two formats.*7\.xml.*converted\.jsonl"):
        read(tmp_path)


@pytest.mark.parametrize(
    "names", [("2017/7.xml", "2018/7.xml"), ("7.xml", "7 (1).xml"), ("7.xml", "chunk1/7_1.xml")]
)
def test_releases_and_copies_are_never_merged(tmp_path, names):
    for name in names:
        write(tmp_path / name, xml("7", own("7")))
    with pytest.raises(InputError, match='two files hold "7"'):
        read(tmp_path)
