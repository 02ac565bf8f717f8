"""Files as people save and type them."""

import csv
import json
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earlyrisk.collections import read
from earlyrisk.collections.labels.labelled_posts import read_labelled
from earlyrisk.collections.reading import read_texts
from earlyrisk.collections.times import as_time
from earlyrisk.errors import InputError
from tests.collections.layouts import json_lines, plain, write

TABLE = 'subject,time,text\n007,2020-01-02 03:04:00,"café, ""two""\nlines"\n7,2020-11-25 23:00:00,42\n'
POSTS = [("007", "2020-01-02 03:04:00", "", 'café, "two"\nlines'), ("7", "2020-11-25 23:00:00", "", "42")]
RECORDS = [{"Subject": subject, "created_at": time, "TEXT": text} for subject, time, _, text in POSTS]
SEMICOLONS = TABLE.replace(",", ";").replace("é;", "é,")


def dated(first, second):
    return TABLE.replace("2020-01-02", first).replace("2020-11-25", second)


SPELLINGS = {
    "semicolons.csv": SEMICOLONS,
    "separator line.csv": f"sep=;\n{SEMICOLONS}",
    "tabs.CSV": SEMICOLONS.replace(";", "\t"),
    "spaces.csv": SEMICOLONS.replace(";", ", "),
    "windows.csv": TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac.csv": TABLE.replace("\n", "\r"),
    "unicode text.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "titled.csv": f"Posts\nExported by:,someone\n\n{TABLE}",
    "empty rows.csv": f"{TABLE}\n  \n,,\n",
    "totals.csv": f"{TABLE}Total,,\n",
    "joined.csv": TABLE.replace("\n7,", "\nsubject,time,text\n7,"),
    "joined from Excel.csv": TABLE.replace("\n7,", '\n\ufeff"subject",time,text\n7,').encode("utf-8-sig"),
    "joined.jsonl": "".join(f"\ufeff{json_lines([record])}" for record in RECORDS),
    "other names.csv": TABLE.replace("subject,time,text", " User Name ,Created At,BODY"),
    "id.csv": TABLE.replace("subject", "ID"),
    "day first.csv": dated("02/01/2020", "25/11/2020"),
    "month first.csv": dated("1/2/2020", "11/25/2020"),
    "dots.csv": dated("02.01.2020", "25.11.2020"),
    "slashes.csv": dated("2020/01/02", "2020/11/25"),
    "month names.csv": dated("2 Jan 2020", "Nov 25 2020"),
    "date and clock.csv": dated("2020-01-02,", "2020-11-25,").replace("time", "date,time"),
    "lines.jsonl": f"\n{json_lines(RECORDS)} \n".encode("utf-8-sig"),
    "list.jsonl": json.dumps(RECORDS, indent=1),
    "lines.json": json_lines({**record, "title": float("nan")} for record in RECORDS),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_gives_the_same_posts(tmp_path, name):
    assert plain(read(write(tmp_path / name, SPELLINGS[name]))) == POSTS


@pytest.mark.parametrize(
    "spelling",
    [
        "2020-03-14T15:09:26Z",
        "2020-03-14T20:39:26.000+0530",
        "2020-03-14 15:09:26 UTC",
        "Sat Mar 14 15:09:26 +0000 2020",
        "3/14/20 3:09:26 PM",
        "2020/03/14 4:09:26 PM GMT+1",
        "2020-03-14 10:09:26 UTC-05:00",
        "Sat Mar 14 2020 16:09:26 GMT+0100 (Central European Standard Time)",
        "20200314150926",
        20200314150926,
        "1584198566",
        1584198566.0,
        1584198566000,
    ],
)
def test_dates(spelling):
    assert as_time(spelling) == datetime(2020, 3, 14, 15, 9, 26, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("01/02/2024", "day or the month first"),
        ("31/31/2020", "not a date"),
        ("March 2020", "not a date"),
        ("12:30", "not a date"),
        ("43904.63", "a number, not a date"),
        ("14 Mar 2020 10:00 CST", "time zone"),
        ("0001-01-01", "between the years"),
        (1e30, "between the years"),
    ],
)
def test_a_date_is_never_guessed(spelling, message):
    with pytest.raises(InputError, match=message):
        as_time(spelling)


def test_short_stamps_and_missing_times():
    assert as_time("202003141509") == as_time("2020-03-14 15:09")
    assert as_time("20200314") == as_time("2020-03-14")
    assert as_time("NA") is as_time("NULL") is None


def test_a_tsv_that_quotes_nothing_keeps_its_quotes_and_rows(tmp_path):
    texts = ['"never closed', "between", 'six foot 2"', '"No" I said', '"whole"']
    path = write(tmp_path / "a.tsv", "user\ttext\n" + "".join(f"a\t{text}\n" for text in texts))
    assert [post.text for post in read(path).posts()] == texts


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_merged_submissions_and_comments_keep_both_texts(tmp_path, name):
    keys = ("id", "author", "created_utc", "selftext", "body")
    records = [
        dict(zip(keys, row, strict=True))
        for row in (("x", "a", 1, "own", None), ("x", "a", 2, None, "reply"))
    ]
    table = f"{','.join(keys)}\nx,a,1700000000,own,\nx,a,1700000001,,reply\n"
    path = write(tmp_path / name, table if name == "a.csv" else json_lines(records))
    assert [post.text for post in read(path).posts()] == ["own", "reply"]


def test_columns_can_be_named(cli, tmp_path):
    path = write(tmp_path / "a.csv", "who;said;when;text\nann;hi;01/02/2024;other\n")
    options = ("--columns", "subject=Who,text=said", "--columns", "time=when,dates=day-first")
    line = {"subject": "ann", "time": "2024-02-01T00:00:00Z", "title": "", "text": "hi"}
    assert cli("convert", path, *options).lines == [line]
    for wrong, message in (
        ("subject=nobody", "no column 'nobody'"),
        ("colour=red", "not one of"),
        ("x", "ROLE="),
    ):
        assert message in cli("convert", path, "--columns", wrong).err


def test_rows_can_each_be_a_subject(tmp_path):
    path = write(tmp_path / "a.csv", "text,label\nx,1\ny,0\n")
    assert read(path, columns={"subject": "-"}).labels == {"a:1": 1, "a:2": 0}


def test_of_two_sheets_of_posts_one_must_be_chosen(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for name in ("May", "June"):
        sheet = book.create_sheet(name)
        sheet.append(["subject", "text"])
        sheet.append([name, "x"])
    book.save(path)
    with pytest.raises(InputError, match="sheet=NAME from 'May', 'June'"):
        read(path)
    assert read(path, columns={"sheet": "June"}).subjects == ["June"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    texts=st.lists(st.text('a ,;\t|"\n\u2028é', min_size=1), min_size=1), delimiter=st.sampled_from(",;\t|")
)
def test_any_written_table_is_read_back_in_order(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("Text data", "Class labels"), *((t, "mild") for t in texts)]
        )
    stripped = [text.strip() for text in texts]
    assert read_labelled(path) == (stripped, ["mild"] * len(texts), [""] * len(texts))
    assert [post.text for post in read_texts(path)] == stripped


def test_a_training_row_needs_its_label(tmp_path):
    with pytest.raises(InputError, match="line 3: the label is missing"):
        read_labelled(write(tmp_path / "a.csv", "said,grade\nx,1\ny,\n"), {"text": "said", "label": "grade"})


def test_training_reads_a_title_as_scoring_does(tmp_path):
    path = write(tmp_path / "a.csv", "title,selftext,label\nOne,two,0\nThree,,1\n")
    assert read_labelled(path).texts == [post.content for post in read_texts(path)] == ["One\ntwo", "Three"]
    assert read_labelled(path, {"title": "-"}).texts == ["two", ""]
