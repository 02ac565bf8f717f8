"""One invented collection, written in every layout."""

import csv
import json
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import openpyxl

from earlyrisk.collections import read
from earlyrisk.collections.files.archives import zstd

# subject, time, title, text; by subject as a string, then by time
POSTS = [
    ("007", "2020-01-02 03:04:05", "Kites & string", "The kite's tail is 3 < 4 metres."),
    ("007", "2020-03-14 15:09:26", "", 'A gloom of "paper" owls,\nthen café ☂.'),
    ("7", "2019-05-06 07:08:09", "A picture of a teapot", ""),
    ("7", "2019-05-20 10:00:00", "", "null"),
    ("7", "2019-11-25 23:00:00", "", "42"),
    ("subject10", "2021-01-01 00:00:00", "", "Thanks!"),
    ("subject10", "2021-01-01 00:00:00", "", "Thanks!"),
]
GOLD = {"007": 1, "7": 0, "subject10": 0}
BROKEN = {"&": " amp;", "<": " lt;", "é": " #233;", "☂": " #9730;"}


def plain(collection):
    return [(p.subject, f"{p.time:%Y-%m-%d %H:%M:%S}", p.title, p.text) for p in collection.posts()]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def gold_file(path):
    return write(path, "".join(f"{subject} {label}\r\n" for subject, label in GOLD.items()))


def own(subject):
    return [post for post in POSTS if post[0] == subject]


def xml(subject, posts):
    def spelt(text):
        return text.translate(str.maketrans(BROKEN))

    writings = "".join(
        f"<WRITING>\n\t<TITLE> {spelt(title)} </TITLE>\n\t<DATE> {time} </DATE>\n"
        f"\t<INFO> reddit post </INFO>\n\t<TEXT> {spelt(text)} </TEXT>\n</WRITING>\n"
        for _, time, title, text in reversed(posts)
    )
    return f"<INDIVIDUAL>\n<ID>{subject}</ID>\n{writings}</INDIVIDUAL>"


def one_file_a_subject(root):
    for subject in GOLD:
        write(root / "DATA" / f"{subject}.xml", xml(subject, own(subject)))
    gold_file(root / "T1_erisk_golden_truth.txt")


def chunks(root):
    for subject, label in GOLD.items():
        side = root / f"{'positive' if label else 'negative'}_examples_anonymous_chunks"
        for chunk, post in zip((1, 2, 10), own(subject), strict=False):
            write(side / f"chunk {chunk}" / f"{subject}_{chunk}.xml", xml(subject, [post]))
    gold_file(root / "risk_golden_truth.txt")
    write(root / "scripts evaluation" / "writings-per-subject-all-train.txt", "007\t\t0\n7\t\t1\n")


def pos_and_neg(root):
    for subject, label in GOLD.items():
        write(
            root / "2018_cases" / ("pos" if label else "neg") / f"{subject}.xml", xml(subject, own(subject))
        )


def threads(root):
    def thread(subject, time, title, text):
        mine = {
            "user_id": subject,
            "target": True,
            "title": title,
            "body": text,
            "created_utc": f"{time} UTC",
        }
        theirs = {**mine, "user_id": "bystander", "target": "False", "body": "Not the subject's."}
        opening, comments = (mine, [theirs]) if title else (theirs, [theirs, mine])
        return {"submission": opening, "comments": comments}

    folder = root / "dataset-with-ground-truth"
    for subject in GOLD:
        write(
            folder / "all_combined" / f"{subject}.json", json.dumps([thread(*post) for post in own(subject)])
        )
    gold_file(folder / "shuffled_ground_truth_labels.txt")


def reddit(root):
    files = {"place_submissions.zst": [], "place_comments.zst": []}
    for subject, time, title, text in reversed(POSTS):
        seconds = int(datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp())
        rows = files["place_submissions.zst" if title else "place_comments.zst"]
        content = (
            {"title": escape(title), "selftext": escape(text) or "[removed]"} if title else {"body": text}
        )
        when = seconds if len(rows) % 2 else str(seconds)
        rows.append({"author": subject, "created_utc": when, "id": f"a{len(rows)}", **content})
    for name, rows in files.items():
        packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
        write(root / name, packer.compress(json_lines(rows).encode()) + packer.flush())
    gold_file(root / "gold.txt")


def lines(root):
    keys = ("subject", "time", "title", "text")
    write(root / "posts.jsonl", json_lines(dict(zip(keys, post, strict=True)) for post in reversed(POSTS)))
    gold_file(root / "posts.gold.txt")


def table_rows():
    return [["User", "Date", "Title", "Body", "Label"], *([*post, GOLD[post[0]]] for post in POSTS)]


def delimited(root, name="posts.csv", **dialect):
    with write(root / name, "").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(table_rows())


def tabs(root):
    delimited(root, "posts.tsv", delimiter="\t")


def workbook(root):
    book = openpyxl.Workbook()
    book.active.append(["These are notes"])
    sheet = book.create_sheet("Export")
    header, *rows = table_rows()
    for row in (["Posts"], [], header):
        sheet.append(row)
    for subject, time, title, text, label in rows:
        cells = [7 if subject == "7" else subject, datetime.fromisoformat(time), title or None]
        sheet.append([*cells, 42 if text == "42" else text, label])
    book.save(write(root / "posts.xlsx", ""))


LAYOUTS = [one_file_a_subject, chunks, pos_and_neg, threads, reddit, lines, delimited, tabs, workbook]


def said(path, **columns):
    """Return each subject's texts in order."""
    found = {}
    for post in read(path, columns=columns).posts():
        found.setdefault(post.subject, []).append(post.text)
    return found


def reasons(remarks):
    return {each.reason: each.count for each in remarks}
