"""How long an urgent post waits while the worker reads a very long one on another partition.

python -m benchmarks.stream.long_post [--model default] [--kib 4000]
"""

import argparse
import json
import statistics
import time
from contextlib import closing

from benchmarks.stream.bench import bench
from tests.stream.rig import until

SENTENCE = "The bus was late again, so I walked to work along the river. "


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--kib", type=int, default=4000)
    options = parser.parse_args()
    with bench(options.model) as (_, rig), closing(rig.topics.producer()) as producer:
        rig.worker("--policy", "threshold:0", "--session-timeout", 10).ready()  # every subject alerts

        def send(subject, text, partition):
            value = json.dumps({"subject": subject, "text": text}).encode()
            producer.send(rig.topics.names["posts"], value, partition=partition).get(30)

        def delays():
            return dict(rig.rows("SELECT subject, published_at - received_at FROM alerts"))

        send("first", SENTENCE, 1)
        until(delays)
        send("long", SENTENCE * (options.kib * 1024 // len(SENTENCE)), 0)
        while "long" not in delays():
            send(f"urgent {time.time()}", SENTENCE, 1)
            time.sleep(0.5)
        rig.settle()
        found = delays()
    urgent = [seconds for subject, seconds in found.items() if subject.startswith("urgent")]
    print(f"the long post took {found['long']:.1f} s. Meanwhile, {len(urgent)} other posts' alerts", end=" ")
    print(f"took a median of {statistics.median(urgent):.2f} s, and at most {max(urgent):.2f} s")


if __name__ == "__main__":
    main()
