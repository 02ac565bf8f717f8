"""Posts sent far faster than one worker reads them: its memory, its group, what it reports, and what it kept.

python -m benchmarks.stream.overload PATH [--model default] [--rate 1500] [--seconds 80]

It exits 1 if a post is lost, the worker leaves its group, its memory keeps growing, or the lag goes untold.
"""

import argparse
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.stream.bench import bench, committed_rate
from earlyrisk import Post, read
from earlyrisk.stream import PARTITIONS, SESSION_TIMEOUT, STALL_TIMEOUT

LOOKS = 8
MOST_GROWTH = 1.1  # of the worker's memory, over the second half


def repeated(posts, count):
    """Yield so many posts. Each time round, they are new people's."""
    for number in range(count):
        post = posts[number % len(posts)]
        yield Post(f"{post.subject} {number // len(posts)}", post.text, str(number), title=post.title)


def watch(rig, worker, seconds):
    """Print how the worker does, and return its megabytes at each look."""
    process, started, sizes = psutil.Process(worker.pid), time.monotonic(), []
    for look in range(1, LOOKS + 1):
        time.sleep(max(0, started + seconds * look / LOOKS - time.monotonic()))
        sizes.append(sum(each.memory_info().rss for each in (process, *process.children())) / 2**20)
        now, problems = worker.metrics(), worker.health()["problems"]
        figures = ", ".join(f"{key} {now[key]:,.0f}" for key in ("posts_total", "lag", "overdue"))
        print(f"{time.monotonic() - started:3.0f} s: {sizes[-1]:.0f} MB, {figures}", *problems, flush=True)
    return sizes


def is_whole(rig, sent, status):
    """Whether every post is assessed or still unread, and each subject's were assessed in order."""
    due, assessed = defaultdict(list), defaultdict(list)
    for post in sent:
        due[post.subject].append(post.id)
    for subject, post in rig.rows("SELECT subject, post FROM assessments ORDER BY k"):
        assessed[subject].append(post)
    in_order = all(ids == due[subject][: len(ids)] for subject, ids in assessed.items())
    return in_order and sum(map(len, assessed.values())) + status["lag"] == len(sent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--model", default="default")
    parser.add_argument("--rate", type=int, default=1500, help="posts a second")
    parser.add_argument("--seconds", type=int, default=80, help=f"over {STALL_TIMEOUT}, to see the warnings")
    options = parser.parse_args()
    posts = [post for round in read(options.path).rounds() for post in round.posts]
    sent = list(repeated(posts, options.rate * options.seconds))
    with bench(options.model, PARTITIONS) as (_, rig), ThreadPoolExecutor() as pool:
        worker = rig.watched_worker("--session-timeout", SESSION_TIMEOUT).ready()
        started, sending = time.monotonic(), pool.submit(rig.send, sent, options.rate)
        sizes = watch(rig, worker, options.seconds)
        sending.result()
        rate = len(sent) / (time.monotonic() - started)
        warnings = {"/health": worker.health()["warnings"], "status": rig.status()["warnings"]}
        ended_well, status = worker.stop() == 0, rig.status()
        print(f"sent {rate:,.0f} posts/s, read {committed_rate(rig, rig.name):.0f}", end="; ")
        print(f"{status['posts']:,} assessed, {status['lag']:,} unread, {status['alerts']:,} alerts")
        checks = {
            "no post is lost": is_whole(rig, sent, status),
            "every alert is on the topic": len(rig.read("decisions")) == status["alerts"],
            "it joined its group once": worker.log.read_text().count("reading partitions") == 1,
            "it ended when told to": ended_well,
            "its memory is level": sizes[-1] < MOST_GROWTH * max(sizes[: LOOKS // 2]),
            **{f"{where} tells of the lag": "is behind" in str(told) for where, told in warnings.items()},
        }
    for claim, holds in checks.items():
        print(f"{claim}: {'yes' if holds else 'NO'}")
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
