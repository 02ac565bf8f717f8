"""One collection with no servers and through Kafka: the two rates, and how well the results agree.

python -m benchmarks.stream.drivers PATH [--model default] [--posts N]
"""

import argparse
from itertools import islice

from benchmarks.stream.bench import backlog_rate, bench, committed_rate
from earlyrisk import Monitor, read
from earlyrisk.engine.monitor import feed_all


def compare(rig, rounds):
    with Monitor(rig.bundle, db=rig.urls["db"], run="embedded") as monitor:
        feed_all(monitor, rounds, lambda _: None)
    embedded = committed_rate(rig, "embedded")
    streamed = backlog_rate(rig, [post for round in rounds for post in round.posts])
    print(f"embedded {embedded:.0f} posts/s, through Kafka {streamed:.0f} ({streamed / embedded:.0%})")
    scores = "SELECT max(score) - min(score) AS gap FROM assessments GROUP BY subject, k"
    alerts = rig.rows("SELECT count(*) FROM alerts GROUP BY subject, k")
    print(f"largest score difference {rig.rows(f'SELECT max(gap) FROM ({scores}) gaps')[0][0]:.2g}", end="; ")
    print(f"alerts that agree {alerts.count((2,))}, that differ {alerts.count((1,))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--model", default="default")
    parser.add_argument("--posts", type=int, help="the first so many; default: all")
    options = parser.parse_args()
    rounds = list(islice(read(options.path).rounds(), options.posts))
    with bench(options.model) as (_, rig):
        compare(rig, rounds)


if __name__ == "__main__":
    main()
