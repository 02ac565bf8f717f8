"""Rows that could merge people, move text between them, or stop a whole file."""

import io
import json
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.collections import read
from earlyrisk.collections.entries import as_post
from earlyrisk.errors import InputError
from earlyrisk.records import Post
from tests.collections.layouts import json_lines, reasons, said, write, xml

ID = 1432109876543210987


def sheet(path, *rows, corner=(1, 1)):
    book = openpyxl.Workbook()
    for row, cells in enumerate(rows, corner[0]):
        for column, value in enumerate(cells, corner[1]):
            book.active.cell(row, column, value)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "id",
    [
        "1.43210987654321e+18",
        "1.43211E+18",
        "1,43E+18",
        "1e+18",
        "1.432109876543211E18",
        "1.43211e+09",
        f"{float(ID):.1f}",
        "1432109876543210000",
    ],
)
def test_a_rounded_subject_is_refused(tmp_path, id):
    with pytest.raises(InputError, match="rounded the subject"):
        read(write(tmp_path / "a.tsv", f"user\ttext\n{id}\tx\n"))


def test_a_long_id_is_refused_as_a_float_and_exact_as_an_integer(tmp_path):
    for id in (float(ID), float(2**53 + 2)):
        with pytest.raises(InputError, match="rounded the subject"):
            read(write(tmp_path / "a.jsonl", json_lines([{"user": id, "text": "x"}])))
    for id in (ID, 1432109876543210):
        with pytest.raises(InputError, match="row 2: a spreadsheet has rounded"):
            read(sheet(tmp_path / "a.xlsx", ["user", "text"], [id, "x"]))
    exact = [ID, ID + 1, 10**18, "1e+05", "12e45", "1.5"]
    path = write(tmp_path / "a.jsonl", json_lines({"user": id, "text": "x"} for id in exact))
    assert set(said(path)) == set(map(str, exact))
    assert said(sheet(tmp_path / "a.xlsx", ["user", "text"], [10**15 - 1, "x"])) == {"9" * 15: ["x"]}


def test_posts_with_one_rounded_id_are_all_kept(tmp_path):
    path = write(tmp_path / "a.csv", "user,id,text\nkim,1.43E+18,a\nkim,1.43E+18,b\nkim,1.43E+18,a\n")
    assert said(path) == {"kim": ["a", "b", "a"]}
    assert len({round.id for round in read(path).rounds()}) == 3


def test_stand_ins_are_nobody_and_names_like_them_are_people(tmp_path):
    nobody = [
        "",
        " ",
        "None",
        "NA",
        "nan",
        "NULL",
        "\\N",
        "<NA>",
        "[deleted]",
        "u/[deleted]",
        "/u/None",
        "Deleted User",
    ]
    people = ["Nan", "Na", "u/none_of_it"]
    rows = "".join(f"{name},x\n" for name in nobody + people)
    collection = read(write(tmp_path / "a.csv", f"author,text\n{rows}"))
    assert collection.subjects == sorted(people)
    assert sum(reasons(collection.skipped).values()) == len(nobody)


@pytest.mark.parametrize(
    "stand_in", ["0001-01-01T00:00:00Z", "0000-00-00 00:00:00", "9999-12-31", -62135596800, 1e30]
)
def test_a_post_with_a_stand_in_date_is_kept_in_its_place(tmp_path, stand_in):
    times = {"a": "2024-03-01", "b": stand_in, "c": "2024-03-02"}
    path = write(
        tmp_path / "a.jsonl", json_lines({"user": "kim", "time": t, "text": x} for x, t in times.items())
    )
    assert said(path) == {"kim": ["a", "b", "c"]}
    assert [(note.count, note.first) for note in read(path).notes] == [(1, f"{path} line 2")]


def test_a_few_unreadable_dates_are_listed_and_many_are_refused(tmp_path):
    def table(bad):
        return write(
            tmp_path / "a.csv", "user,date,text\n" + "kim,2024-03-01,x\n" * 200 + "kim,soon,y\n" * bad
        )

    collection = read(table(2))
    assert (collection.post_count, collection.notes[0].count) == (202, 2)
    with pytest.raises(InputError, match='line 202: "soon" is not a date'):
        read(table(3))


def test_a_missing_label_leaves_the_others(tmp_path):
    path = write(tmp_path / "a.csv", "user,text,label\nkim,a,anxiety\nkim,b,NA\nlee,c,None\nmo,d,nan\n")
    assert read(path).labels == {"kim": 1, "lee": 0}


def test_a_record_without_text_is_skipped(tmp_path):
    path = write(
        tmp_path / "a.jsonl", json_lines([{"user": "kim", "text": "a"}, {"user": "kim", "photos": [1]}])
    )
    assert said(path) == {"kim": ["a"]}
    assert reasons(read(path).skipped) == {"a record with no text": 1}


@pytest.mark.parametrize(
    ("versions", "kept"),
    [
        (["a", "[removed]"], ["a"]),
        (["[deleted]", "a"], ["a"]),
        (["a", "[ Removed by Reddit ]", "a"], ["a"]),
        (["a", "edited", "edited", "[removed]"], ["a", "edited"]),
    ],
)
def test_a_post_that_was_fetched_again_loses_no_text(tmp_path, versions, kept):
    rows = ({"author": "kim", "id": "x", "created_utc": 1700000000, "body": body} for body in versions)
    collection = read(write(tmp_path / "a.jsonl", json_lines(rows)))
    assert [post.text for post in collection.posts()] == kept
    assert next(collection.posts()).id == "t1_x"
    assert sum(reasons(collection.skipped).values()) == len(versions) - len(kept)


@pytest.mark.parametrize(
    ("column", "own", "repost"),
    [
        ("is_retweet", "FALSE", "TRUE"),
        ("retweeted_status.id", "NA", "17"),
        ("tweet_type", "quote", "retweet"),
    ],
)
def test_a_row_marked_as_a_repost_is_skipped(tmp_path, column, own, repost):
    path = write(
        tmp_path / "a.csv", f"user,{column},text\nkim,{own},a\nkim,{repost},b\nkim,{own},RT @lee: c\n"
    )
    assert said(path) == {"kim": ["a"]}


words = st.lists(st.sampled_from(['"', "tea", " ", "6", ","]), max_size=4).map("".join)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(texts=st.lists(words.filter(lambda text: '""' not in text), min_size=1, max_size=6))
def test_no_quote_in_an_unquoted_tsv_moves_a_post(tmp_path_factory, texts):
    rows = "".join(f"u{n}\t{text}\n" for n, text in enumerate(texts))
    found = said(write(tmp_path_factory.getbasetemp() / "unquoted.tsv", f"user\ttext\n{rows}"))
    assert {subject: text.strip('" ') for subject, (text,) in found.items()} == {
        f"u{n}": text.strip('" ') for n, text in enumerate(texts)
    }


@pytest.mark.parametrize("before", [0, 999, 1500])
def test_a_stray_quote_is_found_anywhere_in_a_tsv(tmp_path, before):
    rows = "ada\tx\t1\n" * before + 'kim\t"Well\t0\n\nlee\tb\t0\nmo\tsix foot 2"\t0\n'
    found = said(write(tmp_path / "a.tsv", f"user\ttext\tlikes\n{rows}"))
    assert len(found.pop("ada", [])) == before
    assert found == {"kim": ['"Well'], "lee": ["b"], "mo": ['six foot 2"']}


def test_a_quoted_tsv_keeps_its_line_breaks_and_is_refused_when_cut(tmp_path):
    table = 'user\ttext\nkim\t"one\ntwo"\nlee\t"a list\nmilk\t2"\n'
    assert said(write(tmp_path / "a.tsv", table)) == {"kim": ["one\ntwo"], "lee": ["a list\nmilk\t2"]}
    with pytest.raises(InputError, match="line 4: a quoted cell is not closed"):
        read(write(tmp_path / "a.tsv", table[:-2]))


def test_a_csv_whose_quote_swallows_dated_rows_is_refused(tmp_path):
    table = 'user,date,text\nkim,2024-03-01,"Well\nlee,2024-03-02,six foot 2"\n'
    with pytest.raises(InputError, match="line 2: a quoted cell is not closed"):
        read(write(tmp_path / "a.csv", table))


def test_a_csv_cell_that_only_looks_like_rows_is_kept_and_noted(tmp_path):
    collection = read(
        write(tmp_path / "a.csv", 'user,text\nmo,"Well, yes\nand, no"\nkim,"Well\nlee,six foot 2"\n')
    )
    assert (collection.subjects, [note.first[-6:] for note in collection.notes]) == (
        ["kim", "mo"],
        ["line 4"],
    )


def test_a_release_with_a_stand_in_date_is_read(tmp_path):
    collection = read(write(tmp_path / "a.xml", xml("a", [("a", "0001-01-01 00:00:00", "", "x")])))
    assert ([post.time for post in collection.posts()], len(collection.notes)) == ([None], 1)


@pytest.mark.parametrize("corner", [(1, 1), (3, 27)])
def test_a_text_stored_as_a_formula_is_read(tmp_path, corner):
    rows = (["user", "text"], ["kim", "=/ so tired & <sore>"], ["lee", "tea"], ["mo", "=) better"])
    path = sheet(tmp_path / "a.xlsx", *rows, corner=corner)
    assert said(path) == {"kim": ["=/ so tired & <sore>"], "lee": ["tea"], "mo": ["=) better"]}
    assert read(path).notes[0].count == 2


@pytest.mark.parametrize(
    ("saved", "text"),
    [
        ('t="e"><f>-so tired</f><v>#NAME?</v>', "=-so tired"),
        ("><f>-so tired</f><v>0</v>", "=-so tired"),
        ('t="str"><f>TRIM(C2)</f><v>tea</v>', "tea"),
        ('t="str"><f>TRIM(C2)</f><v></v>', ""),
    ],
)
def test_a_formulas_saved_value_counts_unless_it_is_a_stand_in(tmp_path, saved, text):
    original = zipfile.ZipFile(
        io.BytesIO(sheet(tmp_path / "a.xlsx", ["user", "text"], ["kim", "=X"]).read_bytes())
    )
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as changed:
        for name in original.namelist():
            content = original.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            changed.writestr(name, content.replace("><f>X</f><v></v>", f" {saved}"))
    assert said(tmp_path / "a.xlsx") == {"kim": [text]}


def test_a_merged_cell_names_the_author_of_each_row_that_it_spans(tmp_path):
    path = sheet(tmp_path / "a.xlsx", ["user", "text"], ["kim", "a"], [None, "b"], [None, "c"], corner=(2, 2))
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B3:B4")
    book.save(path)
    assert said(path) == {"kim": ["a", "b"]}


def test_a_subject_that_is_an_unsaved_formula_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 3: the subject is a formula"):
        read(sheet(tmp_path / "a.xlsx", ["user", "text"], ["kim", "a"], ["=A2", "b"]))


@pytest.mark.parametrize(
    "time", [1740816000, "1740816000000", "2025-03-01 08:00:00+00", datetime(2025, 3, 1, 8)]
)
def test_a_message_is_read_as_a_files_row_is(tmp_path, time):
    row = {"subject": 7, "id": 12.0, "time": time, "title": " A title ", "text": None, "round": "3"}
    post = Post("7", "", "12", datetime(2025, 3, 1, 8, tzinfo=UTC), "A title", 3)
    assert as_post(row) == post
    assert list(read(write(tmp_path / "a.jsonl", json.dumps(row, default=str))).posts()) == [post]


@pytest.mark.parametrize(
    "fault",
    [
        {"subject": "None"},
        {"subject": float(ID)},
        {"time": "private"},
        {"round": "private"},
        {"text": ["private"]},
    ],
)
def test_a_messages_fault_quotes_no_value(fault):
    with pytest.raises(InputError) as caught:
        as_post({"subject": "kim", "text": "private", **fault})
    assert "private" not in str(caught.value)
    assert as_post({"subject": "kim", "text": "a", "time": "0001-01-01"}) == Post("kim", "a")
