"""One stream on real servers, its workers, and the check that its results are an undisturbed run's."""

import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from pathlib import Path
from threading import Thread
from uuid import uuid4

import httpx
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_delay, wait_fixed

from earlyrisk import InputError, Monitor, Post, Round
from earlyrisk.errors import OutageError
from earlyrisk.ledger.database import open_ledger
from earlyrisk.stack.programs import find
from earlyrisk.stack.servers import free_ports
from earlyrisk.stream.operations import replay
from earlyrisk.stream.relay import Relay
from earlyrisk.stream.retry import Patience
from earlyrisk.stream.status import status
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
            super().__init__(
                command,
                stdout=output,
                stderr=errors,
                env=os.environ | environment | {"PYTHONFAULTHANDLER": "1"},
            )

    def says(self, words, times=1):
        until(lambda: self.log.read_text().count(words) >= times or self.poll() is not None)
        assert self.log.read_text().count(words) >= times, self.log.read_text()
        return self

    def ready(self):
        return self.says("reading partitions")

    def health(self):
        answer = httpx.get(f"{self.url}/health", trust_env=False)
        assert answer.status_code == (200 if answer.json()["healthy"] else 503)
        return answer.json()

    def metrics(self):
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics", trust_env=False).text)
        return {
            ":".join([sample.name.removeprefix("earlyrisk_"), *sample.labels.values()]): sample.value
            for family in families
            for sample in family.samples
        }

    def stop(self):
        self.terminate()
        try:
            return self.wait(60)
        except subprocess.TimeoutExpired:
            self.send_signal(signal.SIGABRT)  # it logs each thread's stack
            self.wait()
            raise AssertionError(f"it did not stop:\n{self.log.read_text()[-12000:]}") from None


class Receiver(HTTPServer):
    """A webhook that gives the statuses in `answers` first (None hangs up), and 400 to `refused` subjects."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.accepted, self.answers, self.refused = [], [], [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/hook/t0ken"
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.headers, body))
        usual = 400 if json.loads(body)["subject"] in server.refused else 204
        if (status := server.answers.pop(0) if server.answers else usual) == 204:
            server.accepted.append(json.loads(body))
        if status:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


class Rig:
    def __init__(self, urls, bundle, folder, partitions=4):
        self.urls, self.bundle, self.folder, self.partitions = urls, bundle, folder, partitions
        self.use_stream(f"t{uuid4().hex[:10]}")
        self.ledger = open_ledger(urls["db"])
        self.environment = {f"EARLYRISK_{name.upper()}": url for name, url in urls.items()}
        self.processes, self.numbers = [], count()

    def use_stream(self, name):
        self.name, self.topics = name, Topics(self.urls["kafka"], name, self.partitions)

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
        usual = ["--run", self.name, "--model", self.bundle, "--partitions", self.partitions]
        return self.start("worker", *usual, "--session-timeout", 3, *arguments, program=program)

    def watched_worker(self, *arguments, fault=None):
        (port,) = free_ports(1)
        worker = self.worker("--health", port, *arguments, fault=fault)
        worker.url = f"http://127.0.0.1:{port}"
        return worker

    def send(self, posts, rate=None):
        with Topics(self.urls["kafka"], self.name, self.partitions) as topics:
            Patience()(topics.ensure)
            replay((Round(post.subject, post.id, (post,)) for post in posts), topics, rate, lambda _: None)

    def send_raw(self, values, key=b"key", kind="posts", **where):
        self.topics.ensure()
        with closing(self.topics.producer()) as producer:
            for value in values:
                producer.send(self.topics.names[kind], value, key, **where).get(30)

    def publish(self, monitor):
        """Do a worker's relaying, once."""
        relay = Relay(monitor.ledger, monitor.run.stream_id, self.topics, Patience())
        relay.finish()
        relay.serve()

    def dump(self):
        return subprocess.check_output([find("initdb").with_name("pg_dump"), "--clean", self.urls["db"]])

    def cut_connections(self):
        others = (
            "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        self.rows(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def restore(self, dump):
        self.cut_connections()
        psql = [find("initdb").with_name("psql"), "-q1", "-v", "ON_ERROR_STOP=1", "-f", "-", self.urls["db"]]
        subprocess.run(psql, input=dump, stdout=subprocess.DEVNULL, check=True)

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
        if not ends:
            return values
        with closing(KafkaConsumer(**self.topics.client, auto_offset_reset="earliest")) as consumer:
            consumer.assign(list(ends))
            while any(consumer.position(part) < end for part, end in ends.items()):
                values += [record.value for records in consumer.poll(200).values() for record in records]
        return [json.loads(value) for value in values]

    def differences(self, posts, erased=(), undone=()):
        """Count what differs from the same posts fed, undisturbed, to a monitor with no servers.

        `undone` are the periods whose commits a restore took back. Their alerts come again with a later time.
        """

        def same(message, stored):
            time = datetime.fromisoformat(message["time"])
            again = any(start <= time <= end for start, end in undone)
            return message == stored | ({"time": message["time"]} if again else {})

        expected = Monitor(self.bundle).feed(post for post in posts if post.subject not in erased)
        results = {(each.subject, each.k): (each.post, each.score, each.signals.risk) for each in expected}
        assert 0 < sum(bool(each.alert) for each in expected) < len({post.subject for post in posts})
        own = f"run_id = (SELECT id FROM runs WHERE name = '{self.name}')"
        rows = self.rows(f"SELECT subject, k, post, score, risk FROM assessments WHERE {own}")
        found = {row[:2]: row[2:] for row in rows}
        counts = Counter(
            lost=len(results.keys() - found.keys()),
            doubled=len(rows) - len(results.keys() & found.keys()),
            changed=sum(found.get(key, result) != result for key, result in results.items()),
        )
        for table, kind, field in (("alerts", "decisions", "alert"), ("followups", "followups", "followup")):
            due = {(each.subject, each.k): each.score for each in expected if getattr(each, field)}
            stored = {id: json.loads(body) for id, body in self.rows(f"SELECT id, message FROM {table}")}
            published = [each for each in self.read(kind) if each["subject"] not in erased]
            keys = {(each["subject"], each["k"]) for each in published}
            counts[f"{table}_lost"] = len(due.keys() - keys)
            counts[f"{table}_doubled"] = len({each["id"] for each in published}) - len(keys & due.keys())
            counts[f"{table}_changed"] = sum(
                not same(each, stored.get(each["id"], {}))
                or each["score"] != due.get((each["subject"], each["k"]))
                for each in published
            )
        return counts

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
