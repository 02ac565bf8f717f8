"""Posts per CPU second of trained bundles through the monitor, on histories of two lengths.

OMP_NUM_THREADS=1 python benchmarks/published/speed.py POSTS BUNDLE...
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

from earlyrisk import Monitor, Post
from earlyrisk.collections.reading import read_texts
from earlyrisk.models.bundle import Bundle, load_bundle

SUBJECTS = 10
BATCH = 100


def rate(bundle: Bundle, texts: list[str], rounds: int) -> float:
    chosen = islice(cycle(texts), SUBJECTS * rounds)
    posts = [Post(str(place % SUBJECTS), text, str(place)) for place, text in enumerate(chosen)]
    monitor = Monitor(bundle, keep_text=True)
    started = time.process_time()
    for start in range(0, len(posts), BATCH):
        monitor.feed(posts[start : start + BATCH])
    seconds = time.process_time() - started
    monitor.close()
    return len(posts) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path)
    parser.add_argument("bundles", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=10)
    given = parser.parse_args()
    # Both lengths go round the same texts, so only the length of the history differs.
    texts = [post.content for post in islice(read_texts(given.posts), SUBJECTS * given.rounds)]
    for folder in given.bundles:
        bundle = load_bundle(folder)
        rate(bundle, texts, 1)
        short, long = (rate(bundle, texts, rounds) for rounds in (given.rounds, 10 * given.rounds))
        print(f"| `{bundle.name}` | {short:,.0f} | {long:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
