"""Posts a second through one worker with a light model, beside a plain Faust agent, and what each post costs.

python -m benchmarks.stream.throughput [--posts 100000] [--subjects 10000] [--repeats 3]
"""

import argparse
import statistics
import time
from contextlib import suppress

import psutil

from benchmarks.stream.bench import bench, committed_rate
from tests.stream.rig import invent, until

PLAIN_SECONDS = 5


def cpu_seconds(pid):
    """Return the time of a process with its children, living and ended."""
    root, total = psutil.Process(pid), 0.0
    for process in (root, *root.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def ours(stack, rig, run, posts):
    worker = rig.worker("--run", run, "--stream", rig.name, "--take-over").ready()
    pids = {"worker": worker.pid} | {server.folder.name: server.process().pid for server in stack.servers}
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    while not rig.rows(f"SELECT 1 FROM commits WHERE run = '{run}' HAVING sum(posts) = {posts}"):
        assert worker.poll() is None, worker.log.read_text()
        time.sleep(0.5)
    costs = {name: (cpu_seconds(pid) - before[name]) / posts * 1e6 for name, pid in pids.items()}
    worker.stop()
    return committed_rate(rig, run), costs


def plain(rig, table):
    with rig.ledger.begin() as connection:
        columns = "subject text, post text, score float, at float, PRIMARY KEY (subject, post)"
        connection.exec_driver_sql(f"CREATE TABLE {table} ({columns})")
    agent = rig.start(
        rig.topics.names["posts"], rig.bundle, table, program=("-m", "benchmarks.stream.plain_agent")
    )
    until(lambda: rig.rows(f"SELECT 1 FROM {table} LIMIT 1"))
    time.sleep(PLAIN_SECONDS)
    agent.kill()
    return rig.rows(f"SELECT count(*) / (max(at) - min(at)) FROM {table}")[0][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("posts", 100_000), ("subjects", 10_000), ("repeats", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    rates = {"earlyrisk": [], "plain Faust": []}
    with bench() as (stack, rig):
        posts, started = list(invent(options.posts, options.subjects, words=60)), time.monotonic()
        rig.send(posts)
        print(f"replay: {options.posts / (time.monotonic() - started):,.0f} posts/s")
        for repeat in range(options.repeats):
            rate, costs = ours(stack, rig, f"run{repeat}", options.posts)
            rates["earlyrisk"].append(rate)
            rates["plain Faust"].append(plain(rig, f"plain{repeat}"))
            print("CPU microseconds a post:", ", ".join(f"{name} {cost:.0f}" for name, cost in costs.items()))
        (size,) = rig.rows("SELECT pg_total_relation_size('assessments') / count(*) FROM assessments")[0]
        print(f"ledger: {size} bytes a post")
    for name, values in rates.items():
        print(f"{name}: {statistics.median(values):,.0f} posts/s ({min(values):,.0f} to {max(values):,.0f})")


if __name__ == "__main__":
    main()
