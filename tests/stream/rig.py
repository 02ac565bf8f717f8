"""One stream on real servers, its workers, and the check that its results are an undisturbed run's."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from uuid import uuid4

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from sqlalchemy import text
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_delay, wait_fixed

from earlyrisk import InputError, Monitor, Post, Round
from earlyrisk.errors import OutageError
from earlyrisk.ledger.database import open_ledger
from earlyrisk.stream.operations import replay, status
from earlyrisk.stream.retry import Patience
from earlyrisk.stream.topics import Topics

FAULTY_WORKER = Path(__file__).with_name("faulty_worker.py")
WORDS = [
    "tea",
    "walk",
    "rain",
    "exam",
    "bus",
    "marmalade",
    "song",
    "friend",
    "late",
    "garden",
    "lunch",
    "game",
]


def invent(posts, subjects, seed=0, words=8):
    """Yield posts with ids, in which about half the subjects come to write the word that alerts."""
    rng = random.Random(seed)
    for number in range(posts):
        said = rng.choices(WORDS, k=words) + ["gloom"] * (rng.random() < 0.7 * subjects / posts)
        yield Post(f"s{rng.randrange(subjects)}", " ".join(said), f"{seed}-{number}")


def until(condition, seconds=120):
    """Return the first true result."""
    unmet = retry_if_result(lambda result: not result) | retry_if_exception_type((OutageError, InputError))
    return Retrying(retry=unmet, stop=stop_after_delay(seconds), wait=wait_fixed(0.1))(condition)


class Process(subprocess.Popen):
    def __init__(self, command, log, environment):
        self.log, self.out = log, log.with_suffix(".out")
        with self.log.open("w") as errors, self.out.open("w") as output:
            super().__init__(command, stdout=output, stderr=errors, env=os.environ | environment)

    def says(self, words, times=1):
        until(lambda: self.log.read_text().count(words) >= times or self.poll() is not None)
        assert self.log.read_text().count(words) >= times, self.log.read_text()
        return self

    def ready(self):
        return self.says("reading partitions")

    def stop(self):
        self.terminate()
        return self.wait(60)


class Rig:
    def __init__(self, urls, bundle, folder):
        self.urls, self.bundle, self.folder = urls, bundle, folder
        self.use_stream(f"t{uuid4().hex[:10]}")
        self.ledger = open_ledger(urls["db"])
        self.environment = {f"EARLYRISK_{name.upper()}": url for name, url in urls.items()}
        self.processes, self.numbers = [], count()

    def use_stream(self, name):
        self.name, self.topics = name, Topics(self.urls["kafka"], name, partitions=4)

    def use_ledger(self, url):
        self.ledger.dispose()
        self.ledger, self.environment["EARLYRISK_DB"] = open_ledger(url), url

    def start(self, *arguments, program=("-m", "earlyrisk"), **environment):
        log = self.folder / f"{arguments[0]}-{next(self.numbers)}.log"
        command = [sys.executable, *map(str, (*program, *arguments))]
        self.processes.append(Process(command, log, self.environment | environment))
        return self.processes[-1]

    def worker(self, *arguments, fault=None):
        program = (FAULTY_WORKER, fault) if fault else ("-m", "earlyrisk")
        usual = ["--run", self.name, "--model", self.bundle, "--partitions", 4, "--session-timeout", 3]
        return self.start("worker", *usual, *arguments, program=program)

    def send(self, posts, rate=None):
        with Topics(self.urls["kafka"], self.name, partitions=4) as topics:
            Patience()(topics.ensure)
            replay((Round(post.subject, post.id, (post,)) for post in posts), topics, rate, lambda _: None)

    def send_raw(self, values, key=b"key", kind="posts", **where):
        self.topics.ensure()
        with closing(self.topics.producer()) as producer:
            for value in values:
                producer.send(self.topics.names[kind], value, key, **where).get(30)

    def admin(self):
        return closing(KafkaAdminClient(**self.topics.client))

    def status(self, run=None):
        return status(self.ledger, run or self.name, self.name, self.urls["kafka"])

    def settle(self, run=None, seconds=120):
        def settled():
            assert any(process.poll() is None for process in self.processes), self.processes[
                -1
            ].log.read_text()
            now = self.status(run)
            return now["lag"] == now["unpublished"] == 0 and now

        return until(settled, seconds)

    def rows(self, query):
        with self.ledger.connect() as connection:
            return [tuple(row) for row in connection.execute(text(query))]

    def assessed(self):
        return self.rows("SELECT coalesce(sum(posts), 0) FROM batches")[0][0]

    def read(self, kind):
        """Read a whole topic as any client would."""
        _, ends = self.topics.extent(kind)
        ends = {TopicPartition(self.topics.names[kind], partition): end for partition, end in ends.items()}
        values = []
        with closing(KafkaConsumer(**self.topics.client, auto_offset_reset="earliest")) as consumer:
            consumer.assign(list(ends))
            while any(consumer.position(part) < end for part, end in ends.items()):
                values += [record.value for records in consumer.poll(200).values() for record in records]
        return [json.loads(value) for value in values]

    def differences(self, posts):
        """Count what differs from the same posts fed, undisturbed, to a monitor with no servers."""
        expected = Monitor(self.bundle).feed(posts)
        results = {(each.subject, each.post): (each.k, each.score, each.signals.risk) for each in expected}
        alerts = {each.subject: (each.k, each.score) for each in expected if each.alert}
        assert 0 < len(alerts) < len({post.subject for post in posts})
        rows = self.rows("SELECT subject, post, k, score, risk FROM assessments")
        found = {row[:2]: row[2:] for row in rows}
        stored = {
            subject: json.loads(body) for subject, body in self.rows("SELECT subject, message FROM alerts")
        }
        published = self.read("decisions")
        return Counter(
            lost=len(results.keys() - found.keys()),
            doubled=len(rows) - len(results.keys() & found.keys()),
            changed=sum(found.get(key, result) != result for key, result in results.items()),
            alerts_lost=len(alerts.keys() - {alert["subject"] for alert in published}),
            alerts_doubled=len({alert["id"] for alert in published}) - len({a["subject"] for a in published}),
            alerts_changed=sum(
                alert != stored.get(alert["subject"])
                or (alert["k"], alert["score"]) != alerts.get(alert["subject"])
                for alert in published
            ),
        )

    def check(self, posts):
        self.settle()
        assert not any(self.differences(posts).values()), self.differences(posts)
        for process in self.processes:
            assert not any(word in process.log.read_text() for word in ("marmalade", "gloom"))

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.topics.close()
        self.ledger.dispose()
