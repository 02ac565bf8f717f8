"""Time and peak memory of reading an invented collection, in each main format.

python benchmarks/reading.py FOLDER --posts 1200000 [--formats xml small threads nested parquet ...]
"""

import argparse
import csv
import json
import random
import resource
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from earlyrisk.collections import read
from earlyrisk.collections.files.archives import zstd

POSTS_EACH = 600


def invent_texts():
    """Return texts of 35 words on average, a fifth of them with one of eRisk's broken entities."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 7))) for _ in range(5000)]
    return [
        " ".join(rng.choices(words, k=1 + int(rng.expovariate(1 / 34)))) + " it #8217;s" * (n % 5 == 0)
        for n in range(50_021)
    ]


def invent(count):
    """Yield subject, seconds and text, with subjects mixed and times out of order."""
    texts, subjects = invent_texts(), max(1, count // POSTS_EACH)
    for n in range(count):
        yield f"subject{n % subjects}", 1_400_000_000 + n * 7919 % 200_000_003, texts[n % len(texts)]


def stamp(seconds):
    return str(datetime.fromtimestamp(seconds, UTC))[:19]


def write_xml(path, count):
    path.mkdir()
    posts = invent(count)
    for subject in range(max(1, count // POSTS_EACH)):
        writings = "".join(
            f"<WRITING>\n\t<TITLE>   </TITLE>\n\t<DATE> {stamp(seconds)} </DATE>\n"
            f"\t<INFO> reddit post </INFO>\n\t<TEXT> {text} </TEXT>\n</WRITING>\n"
            for _, (_, seconds, text) in zip(range(POSTS_EACH), posts, strict=False)
        )
        document = f"<INDIVIDUAL>\n<ID>subject{subject}</ID>\n{writings}</INDIVIDUAL>"
        (path / f"subject{subject}.xml").write_text(document)


def write_zip(path, count):
    shutil.make_archive(path.with_suffix(""), "zip", prepared(path.parent, "xml", count))


def write_jsonl(path, count):
    with path.open("w") as file:
        for subject, seconds, text in invent(count):
            print(
                json.dumps({"subject": subject, "time": stamp(seconds), "title": "", "text": text}), file=file
            )


def write_json(path, count):
    """One list on one line, as `json.dump` writes it."""
    with prepared(path.parent, "jsonl", count).open() as lines, path.open("w") as file:
        file.writelines(f"{',' if n else '['}{line.rstrip()}" for n, line in enumerate(lines))
        file.write("]")


def write_nested(path, count):
    """An API's reply: a list inside an object, and each post's author inside the post."""
    posts = (
        {"id": n, "author": {"id": subject, "name": "A Name"}, "created_at": stamp(seconds), "text": text}
        for n, (subject, seconds, text) in enumerate(invent(count))
    )
    with path.open("w") as file:
        file.write('{"meta": {"page": 1}, "data": [')
        file.writelines(f"{',' * bool(n)}{json.dumps(post)}" for n, post in enumerate(posts))
        file.write("]}")


def write_small(path, count):
    """A file of ten posts for each subject."""
    path.mkdir()
    posts = invent(count)
    for n in range(count // 10):
        own = [
            {"user": f"s{n}", "date": stamp(seconds), "text": text} for _, seconds, text in islice(posts, 10)
        ]
        (path / f"s{n}.json").write_text(json.dumps(own))


def write_threads(path, count):
    """eRisk's threads. One writing in ten is the subject's own."""
    path.mkdir()
    posts = invent(count)
    for n in range(count // POSTS_EACH):
        writings = [
            {
                "user_id": f"u{place % 10}",
                "target": place % 10 == 1,
                "created_utc": stamp(seconds),
                "body": text,
            }
            for place, (_, seconds, text) in enumerate(islice(posts, POSTS_EACH))
        ]
        threads = [
            {"submission": writings[at], "comments": writings[at + 1 : at + 10]}
            for at in range(0, POSTS_EACH, 10)
        ]
        (path / f"subject{n}.json").write_text(json.dumps(threads))


def write_parquet(path, count):
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    batches = arrow_csv.open_csv(prepared(path.parent, "csv", count))
    with parquet.ParquetWriter(path, batches.schema) as file:
        for batch in batches:
            file.write_batch(batch)


def write_csv(path, count):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "date", "text"])
        writer.writerows((subject, stamp(seconds), text) for subject, seconds, text in invent(count))


def write_zst(path, count):
    with zstd.open(path, "wt", level=1) as file:
        for n, (author, seconds, text) in enumerate(invent(count)):
            print(
                json.dumps({"author": author, "created_utc": seconds, "id": f"{n:x}", "body": text}),
                file=file,
            )


WRITERS = {
    "xml": write_xml,
    "zip": write_zip,
    "jsonl": write_jsonl,
    "json": write_json,
    "nested": write_nested,
    "small": write_small,
    "threads": write_threads,
    "csv": write_csv,
    "parquet": write_parquet,
    "zst": write_zst,
}
ENDINGS = {"xml": "-xml", "small": "-small", "threads": "-threads", "nested": "-nested.json"}


def prepared(folder, format, count):
    path = folder / f"{count}{ENDINGS.get(format, f'.{format}')}"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        WRITERS[format](path, count)
    return path


def measure(path):
    started = time.perf_counter()
    collection = read(path)
    checked = time.perf_counter()
    rounds = sum(1 for _ in collection.rounds(context=False))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(
        f"{path.name}: {rounds:,} rounds; read and checked in {checked - started:.2f} s, "
        f"then sorted and yielded in {time.perf_counter() - checked:.2f} s; "
        f"CPU {usage.ru_utime + usage.ru_stime:.2f} s, peak {usage.ru_maxrss / 1024:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the invented files are kept")
    parser.add_argument("--posts", type=int, default=1_200_000)
    parser.add_argument("--formats", nargs="*", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--only", choices=["write", "measure"], help="measure: FOLDER is any collection")
    options = parser.parse_args()
    if options.only == "measure":
        measure(options.folder)
        return
    for format in options.formats:
        path = prepared(options.folder, format, options.posts)
        if not options.only:  # a fresh process, so that the peak is the reader's
            subprocess.run([sys.executable, __file__, path, "--only", "measure"], check=True)


if __name__ == "__main__":
    main()
