"""What pandas, Arrow, Excel and installed packages hand over, and JSON of any shape and size."""

import gzip
import json
import subprocess
import sys
import tracemalloc
import zipfile
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from earlyrisk.collections import read
from earlyrisk.collections.files import source
from earlyrisk.collections.reading import read_texts
from earlyrisk.collections.syntax import json_values
from earlyrisk.errors import InputError
from tests.collections.layouts import GOLD, POSTS, json_lines, plain, said, table_rows, write

FRAME = pd.DataFrame(table_rows()[1:], columns=table_rows()[0]).astype({"Date": "datetime64[ns]"})
A, B = ({"user": user, "time": 1700000000, "text": text} for user, text in (("kim", "a"), ("lee", "b")))
SHAPES = {
    "a reply": {"message": "ok", "status": {"message": "fine"}, "data": [A, B]},
    "any key": {"count": 2, "response": {"entries": [A, B]}},
    "two lists": {"train": [A], "test": [B], "tags": [{"name": "x"}]},
    "pages": [{"items": [A]}, {"items": []}, {"items": [B]}],
    "lists of lists": [[A], [B]],
    "a search engine": {
        "hits": {"total": 2, "hits": [{"_id": "1", "_source": A}, {"_id": "2", "_source": B}]}
    },
    "by id": {"p1": A, "p2": B},
    "by person": [{"user": each["user"], "posts": [{"text": each["text"]}]} for each in (A, B)],
    "the person last": [{"posts": [{"text": each["text"]}], "user": {"id": each["user"]}} for each in (A, B)],
    "nested fields": [
        {"user": {"id": each["user"]}, "post": {"id": "1", "text": each["text"]}} for each in (A, B)
    ],
    "lists of texts": [
        {"user": "mo", "posts": []},
        *({"user": each["user"], "posts": [each["text"]]} for each in (A, B)),
    ],
    "columns by person": [{"user": each["user"], "posts": {"text": [each["text"]]}} for each in (A, B)],
    "lists as columns": {key: [A[key], B[key]] for key in A},
}


@pytest.fixture(params=["whole", "in pieces"])
def window(request, monkeypatch):
    """Small files then take the path of large ones too."""
    if request.param != "whole":
        shrink(monkeypatch, 8)


def shrink(patch, size):
    patch.setattr(source, "_BLOCK", size)
    patch.setattr(json_values, "WINDOW", size)
    patch.setattr(json_values, "_BATCH", 8 * size)


@pytest.mark.parametrize("shape", SHAPES)
def test_posts_are_found_in_any_wrapping(tmp_path, window, shape):
    assert said(write(tmp_path / "a.json", json.dumps(SHAPES[shape]))) == {"kim": ["a"], "lee": ["b"]}


def test_an_author_may_be_a_key_or_lie_deep(tmp_path):
    assert said(write(tmp_path / "a.json", '{"kim": [{"text": "a"}]}'), subject="key") == {"kim": ["a"]}
    telethon = {"_": "Message", "message": "a", "from_id": {"_": "PeerUser", "user_id": 5}}
    update = {
        "update_id": 1,
        "message": {"text": "a", "from": {"id": 5, "username": "kim"}, "chat": {"id": 9}},
    }
    for record in (telethon, update):
        assert said(write(tmp_path / "a.json", json.dumps([record]))) == {"5": ["a"]}


def test_nested_fields_can_be_named(tmp_path):
    rows = [
        {"who": {"key": 7}, "what": {"said": text, "on": day}}
        for text, day in (("b", 20240302), ("a", 20240301))
    ]
    path = write(
        tmp_path / "a.json", json.dumps({"data": rows[:1]}, indent=1) + json.dumps({"data": rows[1:]})
    )
    assert said(path, subject="who.key", text="what.said", time="what.on") == {"7": ["a", "b"]}
    with pytest.raises(InputError, match=r'no column .who.; the columns are "who\.key"'):
        said(path, subject="who", text="what.said")


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_each_layout_of_to_json(tmp_path, window, orient):
    FRAME.to_json(tmp_path / "a.json", orient=orient, date_format="iso")
    collection = read(tmp_path / "a.json")
    assert (plain(collection), collection.labels) == (POSTS, GOLD)


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_a_long_table_keeps_its_rows_together(tmp_path, monkeypatch, orient):
    monkeypatch.setattr(json_values, "WINDOW", 100)
    monkeypatch.setattr(source, "_BLOCK", 100)
    names = [f"u{n}" for n in range(600)]
    pd.DataFrame({"user": names, "text": names}).to_json(tmp_path / "a.json", orient=orient)
    assert said(tmp_path / "a.json") == {name: [name] for name in names}


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a"\\},]\n é\ud83d'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k}"', max_size=2), inner),
    max_leaves=12,
)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(items=st.lists(values), size=st.integers(1, 40), indent=st.sampled_from([None, 1]))
def test_the_window_gives_what_the_parser_gives(tmp_path_factory, items, size, indent):
    text = json.dumps(items, indent=indent)
    path = write(tmp_path_factory.getbasetemp() / "window.json", text)
    with pytest.MonkeyPatch.context() as patch, path.open("rb") as file:
        shrink(patch, size)
        _, found = json_values.json_values(source.Source("a", stream=file))
        assert [json_values.whole(value) for _, value in found] == json.loads(text)


def test_a_fault_far_into_a_list_has_its_line_and_column(tmp_path, window):
    with pytest.raises(InputError, match="line 41, column 16: not valid JSON"):
        read(write(tmp_path / "a.json", "[" + f"{json.dumps(A)},\n" * 40 + '{"user": "kim" "text": "a"}]'))
    with pytest.raises(InputError, match="cut short"):
        read(write(tmp_path / "a.json", json.dumps({"data": [A] * 9})[:-2].removeprefix('{"data": ')))


@pytest.mark.parametrize("wrapping", ["[%s]", '{"messages": [%s]}'])
def test_memory_does_not_grow_with_a_json_list(tmp_path, wrapping):
    def peak(count):
        path = write(
            tmp_path / "a.json", wrapping % ",".join([json.dumps({**A, "text": "a" * 2000})] * count)
        )
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_texts(path)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(15000) < 1.2 * peak(1500)


def test_parquet_files_as_a_hub_serves_them(tmp_path):
    zoned = FRAME.assign(Date=FRAME["Date"].dt.tz_localize("UTC").dt.tz_convert("+05:30")).astype(
        {"User": "category"}
    )
    write(tmp_path / "README.md", "A dataset")
    write(tmp_path / "dataset_info.json", json.dumps({"features": {"text": {"dtype": "string"}}}))
    (tmp_path / "data").mkdir()
    zoned[:3].to_parquet(tmp_path / "data" / "train-00000-of-00002.parquet", row_group_size=2)
    zoned[3:].to_parquet(tmp_path / "data" / "train-00001-of-00002.parquet", compression="zstd")
    collection = read(tmp_path)
    assert (plain(collection), collection.labels) == (POSTS, GOLD)


def test_parquet_with_nested_fields_long_ids_and_a_far_date(tmp_path):
    times = pa.array([1709280000000, 2**60], pa.timestamp("ms"))
    table = pa.table({"author": [{"id": 2**60 + 1}, {"id": 2**60 + 2}], "text": [b"a", None], "time": times})
    parquet.write_table(table, tmp_path / "a.parquet")
    whole = (tmp_path / "a.parquet").read_bytes()
    assert said(write(tmp_path / "a.parquet.gz", gzip.compress(whole))) == {
        str(2**60 + 1): ["a"],
        str(2**60 + 2): [""],
    }
    with pytest.raises(InputError, match="cut short"):
        read(write(tmp_path / "a.parquet", whole[:-9]))


def test_a_hubs_histories_and_class_names(tmp_path):
    days = [["2024-03-02", "2024-03-01"], ["2024-03-01"]]
    table = pa.table({"user": ["kim", "lee"], "posts": [["b", "a"], ["c"]], "dates": days, "label": [0, 1]})
    features = {"label": {"names": ["depression", "control"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(table.replace_schema_metadata(metadata), tmp_path / "a.parquet")
    assert said(tmp_path / "a.parquet") == {"kim": ["a", "b"], "lee": ["c"]}
    assert read(tmp_path / "a.parquet").labels == {"kim": 1, "lee": 0}


@pytest.mark.parametrize("orient", ["columns", "split", None])
def test_an_unnamed_index_of_times_orders_the_posts(tmp_path, orient):
    frame = pd.DataFrame({"user": "kim", "text": ["b", "a"]}, pd.to_datetime(["2024-03-02", "2024-03-01"]))
    given = write(tmp_path / "a.json", frame.to_json(orient=orient, date_format="iso")) if orient else frame
    assert said(given) == {"kim": ["a", "b"]}


def test_older_workbooks(tmp_path):
    book = xlwt.Workbook()
    page, dated = book.add_sheet("Posts"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
    for row, cells in enumerate(table_rows()):
        for column, value in enumerate(cells):
            page.write(
                row, column, *((datetime.fromisoformat(value), dated) if row and column == 1 else [value])
            )
    book.save(tmp_path / "a.xls")
    assert plain(read(tmp_path / "a.xls")) == POSTS
    assert said(write(tmp_path / "b.xls", "user\ttext\nkim\ta\n")) == {"kim": ["a"]}

    cell = '<table:table-cell office:value-type="string"><text:p>%s</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{cell * 2 % row}</table:table-row>" for row in (("user", "text"), ("kim", "a"))
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as ods:
        ods.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        ods.writestr("META-INF/manifest.xml", "<manifest/>")
        ods.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>',
        )
    assert said(tmp_path / "a.ods") == {"kim": ["a"]}


@pytest.mark.parametrize("before", [0, 20000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It’s £5 – “too much”…"),
        ("cp1252", "naïve"),
        ("cp1252", "Mañana será otro día"),
        ("cp1251", "Я не могу спать уже целую неделю"),
        ("cp1250", "Nie mogę spać, źle się czuję i nie wiem, co będzie później"),
        ("cp932", "今日はどうしても眠れない"),
        ("utf-8", "It’s naïve"),
    ],
)
def test_a_csv_in_a_code_page_wherever_its_first_accent_is(tmp_path, encoding, text, before):
    path = write(
        tmp_path / "a.csv", ("user;text\r\n" + "ada;tea\r\n" * before + f"kim;{text}\r\n").encode(encoding)
    )
    collection = read(path)
    assert list(collection.posts())[-1].text == text
    assert len(collection.notes) == (encoding != "utf-8")


def test_an_encoding_can_be_named(tmp_path):
    path = write(tmp_path / "a.csv", "user,text\nkim,café\n".encode("cp850"))
    assert said(path, encoding="cp850") == {"kim": ["café"]}
    with pytest.raises(InputError, match="not an encoding"):
        said(path, encoding="base64")


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_index("User"), FRAME.convert_dtypes(), pa.table(FRAME)])
def test_a_dataframe_is_read_as_its_file_is(tmp_path, frame):
    FRAME.to_csv(tmp_path / "a.csv")
    collection = read(frame)
    assert (plain(collection), collection.labels) == (POSTS, GOLD)
    assert collection.digest == read(tmp_path / "a.csv").digest


def test_a_dataframes_gaps_and_labels():
    frame = pd.DataFrame(
        {
            "who": [7, "kim", None],
            "text": [pd.NA, "a", "b"],
            "time": [pd.NaT, pd.Timestamp("2024-03-01"), pd.NaT],
        }
    )
    collection = read(frame, pd.Series({7: True, "kim": False}), {"subject": "who"})
    assert [(post.subject, post.text, post.time and post.time.day) for post in collection.posts()] == [
        ("7", "", None),
        ("kim", "a", 1),
    ]
    assert collection.labels == {"7": 1, "kim": 0}
    assert said(pd.Series(["a", "b"]), person="kim") == {"kim": ["a", "b"]}
    with pytest.raises(InputError, match="the DataFrame row 1: a spreadsheet has rounded"):
        read(pd.DataFrame({"user": [2**60 + 1, None], "text": ["a", "b"]}))


def test_an_installed_package_adds_a_format(tmp_path):
    site = tmp_path / "site"
    write(site / "diary-1.dist-info" / "METADATA", "Name: diary\nVersion: 1\n")
    write(site / "diary-1.dist-info" / "entry_points.txt", "[earlyrisk.formats]\ndiary = diary\n")
    write(
        site / "diary.py",
        "def matches(file):\n    return file.suffix == '.diary'\n"
        "def read(file):\n    for line in file.lines():\n        time, subject, text = line.split(' ', 2)\n"
        "        yield {'subject': subject, 'time': time, 'text': text}\n",
    )

    def convert(content):
        path = write(tmp_path / "a.diary.gz", gzip.compress(content.encode()))
        script = f"import sys; sys.path.append({str(site)!r}); from earlyrisk.cli.app import main; main()"
        return subprocess.run([sys.executable, "-c", script, "convert", path], capture_output=True, text=True)

    lines = convert("2024-03-02 kim b\n2024-03-01 kim a\n").stdout.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["a", "b"]
    failed = convert("private\n")
    assert failed.returncode == 2
    assert "the installed format diary failed (ValueError at diary.py line 5)" in failed.stderr


def test_context_is_carried_and_changes_no_hash(cli, tmp_path):
    def writing(user, body, time="2024-05-08 02:55:38 UTC"):
        return {"user_id": user, "body": body, "created_utc": time}

    threads = [
        {
            "submission": {**writing("lee", "opening"), "title": "T"},
            "comments": [writing("kim", "own"), writing(None, "x\ud83d", "soon")],
        },
        {"submission": writing("lee", "alone"), "comments": [writing("mo", "x" * 2**22)]},
    ]
    path = write(tmp_path / "kim.json", json.dumps(threads))
    rounds = list(read(path).rounds())
    assert [[(post.subject, post.content) for post in round.context] for round in rounds] == [
        [("lee", "T\nopening"), ("unknown", "x\ufffd")],
        [("lee", "alone")],
    ]
    assert [[post.text for post in round.posts] for round in rounds] == [["own"], []]
    without = read(path, columns={"context": "-"})
    assert without.digest == read(path).digest
    assert not any(round.context for round in without.rounds())
    assert list(read(path).rounds(context=False)) == list(without.rounds())

    again = read(write(tmp_path / "again.jsonl", json_lines(cli("convert", path, "--rounds").lines)))
    assert [(r.context, [p.id for p in r.posts]) for r in again.rounds()] == [
        (r.context, [p.id for p in r.posts]) for r in rounds
    ]
