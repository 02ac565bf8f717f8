import base64
import gzip
import re
import shutil
import tarfile
import zipfile

import openpyxl
import pytest

from earlyrisk.collections import read
from earlyrisk.collections.files import archives
from earlyrisk.collections.files.source import MAX_LINE
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES
from tests.collections.layouts import POSTS, json_lines, lines, one_file_a_subject, plain, reddit, write

SECRET = "a private sentence of some length"
GOOD = {"subject": "a", "text": SECRET}
OPEN = "<INDIVIDUAL>\n<ID>a</ID>\n<WRITING>\n"

FAULTS = [
    ("a.xml", f"{OPEN}<TEXT>{SECRET}", "a.xml line 4: malformed or truncated XML"),
    ("a.xml", f"{OPEN}<TEXT>x <private></TEXT></WRITING></INDIVIDUAL>", "line 4: malformed"),
    ("a.xml", "", "a.xml line 1: malformed"),
    ("a.xml", "<INDIVIDUAL/>", "0 <ID> elements"),
    ("a.xml", f"{OPEN}<DATE>soon</DATE></WRITING></INDIVIDUAL>", 'a.xml writing 1: "soon" is not a date'),
    ("a.xml", '<!DOCTYPE x [<!ENTITY e SYSTEM "b.txt">]><INDIVIDUAL><ID>&e;</ID></INDIVIDUAL>', "DOCTYPE"),
    ("a.jsonl", json_lines([GOOD]) + f'{{"text": "{SECRET}', "a.jsonl line 2, column 10: not valid JSON"),
    ("a.jsonl", json_lines([GOOD, [1]]), "line 2: not a JSON object"),
    ("a.jsonl", json_lines([GOOD, {"subject": "a", "said": SECRET}]), 'line 2: "text" is missing'),
    ("a.jsonl", json_lines([{**GOOD, "text": [SECRET]}]), "line 1: the text is a JSON list"),
    ("a.jsonl", json_lines([{**GOOD, "subject": "a" * 257}]), "line 1: the subject has 257 characters"),
    ("a.jsonl", json_lines([{**GOOD, "time": SECRET}]), "line 1: (a longer text) is not a date"),
    ("a.jsonl", json_lines([{**GOOD, "round": 1}, GOOD]), 'only some posts of "a" have a round'),
    ("a.json", '[{"subject": "a", "text": "x"},]', "a trailing comma"),
    ("a.json", "", "a.json line 1, column 1: not valid JSON"),
    ("a.json", "[" * 5000, "too deep"),
    ("a.json", '[{"submission": 1, "comments": []}]', "a.json item 1: a thread needs"),
    ("a.csv", f'subject,text\na,x\nb,"{SECRET}\nc,y\n', "a.csv line 3: a quoted cell is not closed"),
    ("a.csv", f"subject,text\na,well, {SECRET}\n", "a.csv line 2: 3 cells under a header of 2"),
    ("a.csv", "subject,text\na,déjà\nb,caf".encode() + b"\xe9\n", "a.csv line 3: the text is not UTF-8"),
    ("a.csv", f"a,{SECRET}\nb,x\n", "no text column"),
    ("a.csv", "user id;text\n1,23457E+18;x\n", "line 2: a spreadsheet has rounded the subject"),
    ("a.csv", "who,text\na,x\n", "no subject column"),
    ("a.csv", "user,author,text\na,b,x\n", '"user" and "author" could each be the subject'),
    ("a.csv", "subject,text,text\na,x,y\n", "could each be the text"),
    ("a.csv", "subject,text,label\na,x,1\na,y,0\n", 'line 3: "a" has the label "0" here and "1" before'),
    ("a.csv", "subject,text\n", "holds no posts"),
    ("a.xlsx", "subject,text\n", "not an XLSX workbook"),
    ("a.rar", "", "unpack it first"),
]


@pytest.mark.parametrize(("name", "content", "message"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_exits_2_with_its_place_and_no_post_text(cli, tmp_path, name, content, message):
    result = cli("inspect", write(tmp_path / name, content))
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "private" not in result.err


@pytest.mark.parametrize("packing", ["zip", "gztar", "bztar", "xztar"])
def test_an_archive_cut_anywhere_is_refused(tmp_path, packing):
    one_file_a_subject(tmp_path / "release")
    path = tmp_path / shutil.make_archive(tmp_path / "packed", packing, tmp_path / "release")
    whole = path.read_bytes()
    for end in [*range(0, len(whole), 37), len(whole) - 1]:
        with pytest.raises(InputError, match=f"{re.escape(path.name)}.* is cut short"):
            read(write(path, whole[:end]))


def test_a_tar_cut_between_two_files_is_refused(tmp_path):
    one_file_a_subject(tmp_path / "release")
    path = tmp_path / shutil.make_archive(tmp_path / "packed", "tar", tmp_path / "release")
    whole = path.read_bytes()
    with tarfile.open(path) as archive:
        starts = [info.offset for info in archive]
    for end in [start + extra for start in starts for extra in (0, 100, 600, 1100, 1600)]:
        with pytest.raises(InputError, match="cut short"):
            read(write(path, whole[:end]))


def test_a_dump_that_stops_early_is_refused(tmp_path):
    reddit(tmp_path)
    path = tmp_path / "place_comments.zst"
    write(path, path.read_bytes()[:-3])
    with pytest.raises(InputError, match=r"place_comments\.zst is cut short"):
        read(tmp_path)


def test_a_flipped_byte_in_a_zip_is_refused(tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.jsonl", json_lines([GOOD]))
    with pytest.raises(InputError, match=r"a\.zip/a\.jsonl is cut short or damaged"):
        read(write(path, path.read_bytes().replace(b"private", b"pirates")))


def test_an_encrypted_zip_needs_its_password(tmp_path, monkeypatch):
    packed = (  # zip -P open, of a table with one post
        "UEsDBAoACQAAAEQsIl4Jy+pQGwAAAA8AAAAFAAAAYS5jc3Y9QgH+g73izVrYzLfViWX+B71JeNxFMe6UamxQSwcICcvqUBsA"
        "AAAPAAAAUEsBAh4DCgAJAAAARCwiXgnL6lAbAAAADwAAAAUAAAAAAAAAAQAAAKSBAAAAAGEuY3N2UEsFBgAAAAABAAEAMwAA"
        "AE4AAAAAAA=="
    )
    path = write(tmp_path / "a.zip", base64.b64decode(packed))
    with pytest.raises(InputError, match="EARLYRISK_ZIP_PASSWORD"):
        read(path)
    monkeypatch.setenv("EARLYRISK_ZIP_PASSWORD", "open")
    assert [post.text for post in read(path).posts()] == ["hi"]


def test_expansion_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 1000)
    blank = (b" " * 10**6 + b"\n") * 5
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", blank)
    for path in (tmp_path / "a.zip", write(tmp_path / "a.jsonl.gz", gzip.compress(blank))):
        with pytest.raises(InputError, match="expands to over 500 times"):
            read(path)


def test_sizes_are_limited(tmp_path):
    half = {"subject": "a", "text": "é" * (MAX_ROUND_BYTES // 4 + 1)}
    for content, message in (
        ("x" * (MAX_LINE + 1), "line 1: over the limit"),
        (json_lines([{**half, "title": half["text"]}]), "line 1: the text has 4,194,309 bytes"),
        (json_lines([{**half, "round": 3}] * 2), 'round 3 of "a" is over the limit'),
    ):
        with pytest.raises(InputError, match=message):
            read(write(tmp_path / "a.jsonl", content))


def test_a_stray_cell_at_the_end_of_a_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["subject", "text"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="too many cells"):
        read(tmp_path / "a.xlsx")


def test_links_that_loop_are_skipped(tmp_path):
    lines(tmp_path)
    (tmp_path / "again").symlink_to(tmp_path)
    collection = read(tmp_path)
    assert plain(collection) == POSTS
    assert [each.reason for each in collection.skipped] == ["a link or special file"]
