"""From sending a post to reading its alert on the topic, at half the rate at which a worker reads a backlog.

python -m benchmarks.stream.latency PATH [--model default] [--backlog 8000] [--seconds 60] [--rate N]

Posts are shuffled, and due at random times (a Poisson process), whatever the worker does. A delay counts from
the time at which its post was due, so it includes the 20 ms for which the producer gathers posts.

Real alerts are too rare for a 99th percentile. So the policy alerts on every subject's first post, and every
tenth post, whatever its text, is given to a new subject.
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import psutil
from kafka import TopicPartition

from benchmarks.stream.bench import backlog_rate, bench
from earlyrisk import Post, read
from earlyrisk.stream import PARTITIONS

ALERT_EVERY = 10
WARMING_SECONDS = 3  # left out: the producer connects, and the broker compiles its code


def delays(rig, posts, gaps):
    """Return, for each stage, the milliseconds from the posts' due times."""
    rig.worker("--policy", "threshold:0").ready()
    alerting, read_at = range(0, len(posts), ALERT_EVERY), {}

    def when_due():
        for number, post in enumerate(posts):
            time.sleep(max(0, due[number] - time.time()))
            subject = f"new {number}" if number in alerting else post.subject
            yield Post(subject, post.text, str(number), datetime.now(UTC), post.title)

    with closing(rig.topics.consumer(metrics_enabled=False)) as consumer, ThreadPoolExecutor() as pool:
        consumer.assign([TopicPartition(rig.topics.names["decisions"], 0)])
        consumer.poll(500)
        due = time.time() + np.cumsum(gaps)
        psutil.cpu_percent()
        sending = pool.submit(rig.send, when_due())
        while len(read_at) < len(alerting):
            assert time.time() < due[-1] + 30, f"{len(alerting) - len(read_at)} alerts did not come"
            for records in consumer.poll(500).values():
                numbers = [int(json.loads(record.value)["post"]) for record in records]
                read_at = dict.fromkeys(filter(alerting.__contains__, numbers), time.time()) | read_at
        sending.result()
        print(f"with the servers and the sender, the machine was {psutil.cpu_percent():.0f}% busy")
    rig.settle()
    own = f"run_id = (SELECT id FROM runs WHERE name = '{rig.name}')"
    rows = rig.rows(f"SELECT received_at, committed_at FROM assessments WHERE {own} ORDER BY post::int")
    received, committed = np.array(rows).T
    warm = due > due[0] + WARMING_SECONDS
    return {
        "posts in Kafka": 1000 * (received - due)[warm],
        "posts assessed": 1000 * (committed - due)[warm],
        "alerts read": 1000
        * np.array([read_at[number] - due[number] for number in alerting if warm[number]]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--model", default="default")
    parser.add_argument("--backlog", type=int, default=8000, help="the posts that give the full rate")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--rate", type=float, help="posts a second, in place of half the full rate")
    options = parser.parse_args()
    posts = [post for round in read(options.path).rounds() for post in round.posts]
    rng, rate = np.random.default_rng(0), options.rate
    with bench(options.model, PARTITIONS) as (_, rig):
        if not rate:
            sample = np.sort(rng.permutation(len(posts))[: options.backlog])
            rate = backlog_rate(rig, [posts[place] for place in sample]) / 2
            print(f"a backlog is read at {2 * rate:.0f} posts/s")
            rig.use_stream(f"{rig.name}-latency")
        count = int(rate * (WARMING_SECONDS + options.seconds))
        shuffled = [posts[place] for place in np.resize(rng.permutation(len(posts)), count)]
        stages = delays(rig, shuffled, rng.exponential(1 / rate, count))
    print(f"at {rate:.0f} posts/s, milliseconds from the time that each post was due:")
    for stage, found in stages.items():
        figures = "median {:.0f}, p95 {:.0f}, p99 {:.0f}, longest {:.0f}"
        print(f"{len(found):8,} {stage}: {figures.format(*np.percentile(found, [50, 95, 99, 100]))}")


if __name__ == "__main__":
    main()
