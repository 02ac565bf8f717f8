"""One collection with no servers and through Kafka: rates, agreement, and alert latency at half load.

python -m benchmarks.stream.drivers PATH [--model default] [--posts N] [--seconds 30]
"""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from benchmarks.stream.bench import bench, committed_rate
from earlyrisk import Monitor, read
from earlyrisk.engine.monitor import feed_all


def compare(rig, posts):
    with Monitor(rig.bundle, db=rig.urls["db"], run="embedded") as monitor:
        feed_all(monitor, posts, lambda _: None)
    rig.send(post for round in posts for post in round.posts)
    worker = rig.worker().ready()
    while rig.assessed() < 2 * len(posts):
        time.sleep(1)
    rig.settle()
    rates = [committed_rate(rig, run) for run in ("embedded", rig.name)]
    print(f"embedded {rates[0]:.0f} posts/s, through Kafka {rates[1]:.0f} ({rates[1] / rates[0]:.0%})")
    scores = "SELECT max(score) - min(score) AS gap FROM assessments GROUP BY subject, k"
    alerts = rig.rows("SELECT count(*) FROM alerts GROUP BY subject, k")
    print(f"largest score difference {rig.rows(f'SELECT max(gap) FROM ({scores}) gaps')[0][0]:.2g}", end="; ")
    print(f"alerts that agree {alerts.count((2,))}, that differ {alerts.count((1,))}")
    worker.stop()
    return rates[1]


def latency(rig, posts, rate):
    """Every post is its own subject's and alerts, so that each gives a sample."""
    rig.use_stream(f"{rig.name}-latency")
    rig.worker("--policy", "threshold:0").ready()
    sent, delays = {}, []

    def stamped():
        for number, post in enumerate(posts):
            time.sleep(max(0, started + number / rate - time.monotonic()))
            sent[str(number)] = time.monotonic()
            yield type(post)(str(number), post.text, "1", title=post.title)

    with closing(KafkaConsumer(**rig.topics.client, auto_offset_reset="earliest")) as consumer:
        consumer.assign([TopicPartition(rig.topics.names["decisions"], 0)])
        consumer.poll(1000)
        started = time.monotonic() + 1
        with ThreadPoolExecutor() as pool:
            pool.submit(rig.send, stamped(), 1e9)
            for record in islice(consumer, len(posts)):
                delays.append(1000 * (time.monotonic() - sent[json.loads(record.value)["subject"]]))
    median, p95, p99 = np.percentile(delays, [50, 95, 99])
    print(
        f"{len(posts)} posts at {rate:.0f}/s, to alert: median {median:.0f} ms, p95 {p95:.0f}, p99 {p99:.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--model", default="default")
    parser.add_argument("--posts", type=int, help="the first so many; default: all")
    parser.add_argument("--seconds", type=int, default=30, help="of the latency test")
    options = parser.parse_args()
    rounds = list(islice(read(options.path).rounds(), options.posts))
    with bench(options.model) as (_, rig):
        rate = compare(rig, rounds) / 2
        posts = [post for round in rounds for post in round.posts]
        picks = np.random.default_rng(0).choice(len(posts), int(rate * options.seconds))
        latency(rig, [posts[pick] for pick in picks], rate)


if __name__ == "__main__":
    main()
