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
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import msgspec
import redis
from tenacity import RetryError

from benchmarks.stream.bench import bench
from earlyrisk import Post
from earlyrisk.stream.webhook import Webhook
from earlyrisk.stream.worker import STALLS_BEFORE_LEAVING
from tests.stream.faulty_worker import STEPS
from tests.stream.rig import Receiver, invent, until

WEIGHTS = {
    "kill_worker": 16, "stop_worker": 7, "pause_worker": 9, "crash_at_a_step": 10,
    "flush_redis": 4, "roll_redis_back": 5, "restart_redis": 3, "restart_postgres": 5,
    "cut_connections": 4, "restart_kafka": 3, "long_outage": 2, "restore_a_dump": 2,
    "send_again": 4, "send_rubbish": 3, "send_an_edit": 3, "send_loosely": 3, "send_a_long_post": 3,
    "refuse_an_alert": 3, "change_the_token": 3, "start_a_shadow": 2, "mistype_the_ledger": 2, "forget": 3,
}  # fmt: skip
STALL_SECONDS = 3


class Faults:
    def __init__(self, stack, rig, rng, workers, receiver):
        self.stack, self.rig, self.rng, self.receiver = stack, rig, rng, receiver
        self.workers = [worker.ready() for worker in [self.worker() for _ in range(workers)]]
        self.doomed, self.sent, self.snapshot, self.shadow = [], [], {}, None
        self.extra, self.erased, self.undone, self.numbers = [], set(), [], count(1)
        self.redis = redis.from_url(stack.redis.url)
        self.follower = self.follow()

    def worker(self, *arguments, **how):
        return self.rig.worker("--stall-timeout", STALL_SECONDS, *arguments, **how)

    def follow(self):
        url = f"{self.receiver.url}{next(self.numbers)}"
        follower = self.rig.start("alerts", "--run", self.rig.name, "--webhook", url)
        until(lambda: self.rig.rows(f"SELECT 1 FROM followers WHERE name = '{Webhook(url, None).name}'"))
        return follower

    def take_worker(self):
        return self.workers.pop(self.rng.randrange(len(self.workers))).ready()

    def kill_worker(self):
        self.take_worker().kill()
        self.workers.append(self.worker())

    def stop_worker(self):
        assert self.take_worker().stop() == 0
        self.workers.append(self.worker())

    def pause_worker(self):
        worker = self.rng.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(self.rng.uniform(3.5, 6))  # the session lasts 3 s
        worker.send_signal(signal.SIGCONT)

    def crash_at_a_step(self):
        self.doomed.append(self.worker(fault=f"kill:{self.rng.choice(list(STEPS))}"))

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

    def long_outage(self):
        """So long that the workers leave their group."""
        self.restart(self.stack.postgres, STALL_SECONDS * STALLS_BEFORE_LEAVING + 5)

    def restart(self, server, seconds=None):
        server.stop()
        time.sleep(seconds or self.rng.uniform(0, 2))
        self.stack.up()

    def cut_connections(self):
        self.rig.cut_connections()

    def restore_a_dump(self):
        """The dump is older than an erasure, and than some commits."""
        began, dump = datetime.now(UTC) - timedelta(seconds=STALL_SECONDS), self.rig.dump()
        self.forget()
        for process in self.rig.processes:
            process.send_signal(signal.SIGSTOP)
        self.rig.restore(dump)
        self.undone.append((began, datetime.now(UTC)))
        for process in self.rig.processes:
            process.send_signal(signal.SIGCONT)

    def send_an_edit(self):
        subject = f"edited{next(self.numbers)}"
        self.send_extra([Post(subject, text, "1") for text in ("tea", "gloom", "tea", "gloom")])

    def send_a_long_post(self):
        subject, text = f"long{next(self.numbers)}", "." * self.rng.randrange(300_000, 4_000_000) + "gloom"
        self.send_extra([Post(subject, "tea", "1"), Post(subject, text, "2"), Post(subject, "rain", "3")])

    def send_loosely(self):
        number = next(self.numbers)
        loose = {"subject": number, "id": 1, "time": "", "text": None, "title": "tea"}
        thread = {"subject": number, "id": 2, "text": "", "posts": [{"text": "gloom"}]}
        self.rig.send_raw([json.dumps(each).encode() for each in (loose, thread)], str(number).encode())
        self.extra += [Post(str(number), "tea", "1"), Post(str(number), "gloom", "2")]

    def send_extra(self, posts):
        self.rig.send(posts)
        self.extra += posts

    def refuse_an_alert(self):
        """Until the end of the soak."""
        self.receiver.refused.add(subject := f"refused{next(self.numbers)}")
        self.send_extra([Post(subject, "gloom", "1")])

    def change_the_token(self):
        assert self.follower.stop() == 0
        self.follower = self.follow()

    def start_a_shadow(self):
        """It would alert everyone."""
        if self.shadow:
            self.shadow.kill()
        trial = ("--run", f"shadow{next(self.numbers)}", "--stream", self.rig.name, "--policy", "threshold:0")
        self.shadow = self.worker(*trial, "--shadow").ready()

    def mistype_the_ledger(self):
        assert self.worker("--db", self.rig.folder / "typo.db").wait(120) == 2

    def forget(self):
        subject = until(
            lambda: self.rig.rows("SELECT min(subject) FROM alerts WHERE subject LIKE 's%'")[0][0]
        )
        elsewhere = {"XDG_STATE_HOME": str(self.rig.folder / "elsewhere")}  # so that only Kafka remembers it
        assert self.rig.start("forget", subject, **elsewhere).wait(120) == 0
        self.erased.add(subject)

    def delivery_differences(self):
        """Every other alert must arrive while some are refused, and those once they are accepted."""
        rig, receiver = self.rig, self.receiver
        notices = dict(rig.rows("SELECT id, subject FROM alerts UNION ALL SELECT id, subject FROM followups"))

        def missing():
            due = {id for id, subject in notices.items() if subject not in receiver.refused}
            return due - {each["id"] for each in receiver.accepted}

        with suppress(RetryError):
            until(lambda: not missing())
            receiver.refused.clear()
            until(lambda: not missing())
            until(lambda: not rig.status()["undelivered"])
        newcomer = rig.start("alerts", "--run", rig.name, "--once", "--name", "newcomer")
        assert newcomer.wait(600) == 0
        shown = {json.loads(line)["subject"] for line in newcomer.out.read_text().splitlines()}
        kept = {subject for (subject,) in rig.rows("SELECT subject FROM states")}
        return {
            "deliveries_lost": len(missing()),
            "deliveries_doubled": len(receiver.accepted) - len({each["id"] for each in receiver.accepted}),
            "deliveries_unrecorded": rig.status()["undelivered"],
            "erased_who_came_back": len(self.erased & (shown | kept)),
        }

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
    # Each kind at least once, where there is room.
    plan = [*WEIGHTS, *rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=options.faults)][: options.faults]
    rng.shuffle(plan)
    share, started = -(-options.posts // options.faults), time.monotonic()
    with bench() as (stack, rig), ThreadPoolExecutor() as pool, closing(Receiver()) as receiver:
        faults = Faults(stack, rig, rng, options.workers, receiver)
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
            assert faults.follower.poll() is None, faults.follower.log.read_text()
        rig.settle(seconds=600)
        differences = {
            **rig.differences(posts + faults.extra, faults.erased, faults.undone),
            **faults.delivery_differences(),
        }
        status, published = rig.status(), rig.read("decisions")
        repeats = len(published) - len({alert["id"] for alert in published})
        crashes = sum(worker.poll() == -signal.SIGKILL for worker in faults.doomed)
    facts = {"faults": dict(Counter(plan)), "step_crashes_that_fired": crashes, "repeats_on_topic": repeats}
    report = {**differences, **facts, "status": status, "seconds": round(time.monotonic() - started)}
    print(json.dumps(msgspec.to_builtins(report), indent=2))
    sys.exit(any(differences.values()))


if __name__ == "__main__":
    main()
