"""A worker's memory while it reads a backlog in which every post is a new subject's.

python -m benchmarks.stream.subjects [--subjects 1000000]
"""

import argparse
import time

import psutil
import redis

from benchmarks.stream.bench import bench
from earlyrisk import Post


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=1_000_000)
    total = parser.parse_args().subjects
    with bench() as (stack, rig):
        texts = ["a quiet day in the garden"] * 99 + ["a day of gloom"]
        rig.send(Post(f"subject-{number}", texts[number % 100], "1") for number in range(total))
        worker = psutil.Process(rig.worker("--session-timeout", 60).pid)
        for tenth in range(1, 11):
            while rig.assessed() < total * tenth / 10:
                time.sleep(0.5)
            print(
                f"{rig.assessed():>9,} subjects: worker {worker.memory_info().rss / 2**20:.0f} MB", flush=True
            )
        print(rig.settle())
        print(f"Redis: {redis.from_url(stack.redis.url).info()['used_memory'] / total:.0f} bytes a subject")


if __name__ == "__main__":
    main()
