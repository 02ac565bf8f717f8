"""Random faults under a steady stream; then count what differs from an undisturbed run.

python -m benchmarks.stream.soak [--posts 200000] [--workers 3] [--faults 100] [--seed 1]
"""

import argparse
import json
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import redis

from benchmarks.stream.bench import bench
from tests.stream.faulty_worker import STEPS
from tests.stream.rig import invent

WEIGHTS = {
    "kill_worker": 22, "stop_worker": 10, "pause_worker": 12, "crash_at_a_step": 12,
    "flush_redis": 6, "roll_redis_back": 8, "restart_redis": 5, "restart_postgres": 7,
    "cut_connections": 5, "restart_kafka": 4, "send_again": 5, "send_rubbish": 4,
}  # fmt: skip


class Faults:
    def __init__(self, stack, rig, rng, workers):
        self.stack, self.rig, self.rng = stack, rig, rng
        self.workers = [rig.worker().ready() for _ in range(workers)]
        self.doomed, self.sent, self.snapshot = [], [], {}
        self.redis = redis.from_url(stack.redis.url)

    def take_worker(self):
        return self.workers.pop(self.rng.randrange(len(self.workers))).ready()

    def kill_worker(self):
        self.take_worker().kill()
        self.workers.append(self.rig.worker())

    def stop_worker(self):
        assert self.take_worker().stop() == 0
        self.workers.append(self.rig.worker())

    def pause_worker(self):
        worker = self.rng.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self.rng.uniform(3.5, 6))  # the session lasts 3 s
        worker.send_signal(signal.SIGCONT)

    def crash_at_a_step(self):
        self.doomed.append(self.rig.worker(fault=f"kill:{self.rng.choice(list(STEPS))}"))

    def flush_redis(self):
        self.redis.flushall()

    def roll_redis_back(self):
        keys = self.redis.keys()
        now = dict(zip(keys, self.redis.mget(keys), strict=True)) if keys else {}
        if self.snapshot:
            self.redis.mset(self.snapshot)
        self.snapshot = now

    def restart_redis(self):
        self.restart(self.stack.redis)

    def restart_postgres(self):
        self.restart(self.stack.postgres)

    def restart_kafka(self):
        self.restart(self.stack.kafka)

    def restart(self, server):
        server.stop()
        time.sleep(self.rng.uniform(0, 2))
        self.stack.up()

    def cut_connections(self):
        others = "usename = current_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        self.rig.rows(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def send_again(self):
        self.rig.send(self.rng.choice(self.sent or [[]]))

    def send_rubbish(self):
        self.rig.send_raw([None, b"?", b"\xff"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("posts", 200_000), ("workers", 3), ("faults", 100), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    rng, posts = random.Random(options.seed), list(invent(options.posts, options.posts // 40, options.seed))
    plan = rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=options.faults)
    share = -(-options.posts // options.faults)
    with bench() as (stack, rig), ThreadPoolExecutor() as pool:
        faults = Faults(stack, rig, rng, options.workers)
        faults.roll_redis_back()
        for number, fault in enumerate(plan):
            part = posts[number * share : (number + 1) * share]
            sending = pool.submit(rig.send, part, share / 2)
            time.sleep(rng.uniform(0.2, 1.8))
            print(number + 1, fault, f"at {rig.assessed():,} posts", file=sys.stderr)
            getattr(faults, fault)()
            sending.result()
            faults.sent.append(part)
            for worker in faults.workers:
                assert worker.poll() is None, f"a worker ended by itself:\n{worker.log.read_text()}"
        status = rig.settle(seconds=600)
        differences = rig.differences(posts)
        repeats = len(rig.read("decisions")) - status["alerts"]
        crashes = sum(worker.poll() == -signal.SIGKILL for worker in faults.doomed)
    facts = {"faults": Counter(plan), "step_crashes_that_fired": crashes, "repeats_on_topic": repeats}
    print(json.dumps({**differences, **facts, "status": status}, indent=2))
    sys.exit(any(differences.values()))


if __name__ == "__main__":
    main()
