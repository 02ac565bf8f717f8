import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from aiokafka import AIOKafkaConsumer

from earlyrisk import InputError
from earlyrisk.stack.servers import REDIS_CONFIG, Redis, free_ports
from earlyrisk.stream import cache
from earlyrisk.stream.agent import run_to_end
from earlyrisk.stream.retry import Patience
from earlyrisk.stream.transport import revive
from tests.stream.rig import invent, until

POSTS = list(invent(1500, 40))


@pytest.mark.parametrize(
    ("name", "spoken"), [("kafka", "Kafka"), ("redis", "Redis"), ("postgres", "the database")]
)
def test_a_server_stopped_mid_stream_is_waited_for_and_nothing_is_lost(rig, servers, name, spoken):
    server, worker = getattr(servers, name), rig.worker().ready()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(rig.send, POSTS, 300)
        until(lambda: rig.assessed() > 200)
        server.stop()
        try:
            worker.says(f"{spoken} does not answer", times=2)
        finally:
            servers.up()
        sending.result()
    later = list(invent(100, 40, seed=1))
    worker.says(f"{spoken} answers again")
    rig.send(later)
    rig.check(POSTS + later)
    assert servers.redis.password not in worker.log.read_text()


def test_sigterm_while_waiting_for_a_server_exits_0(rig, servers):
    worker = rig.worker().ready()
    servers.postgres.stop()
    rig.send(POSTS)
    assert worker.says("the database does not answer").stop() == 0


def test_sigterm_while_kafka_is_frozen_ends_the_worker(rig, servers):
    worker, broker = rig.worker().ready(), servers.kafka.process()
    broker.suspend()
    try:
        assert worker.stop() == 0
    finally:
        broker.resume()
    assert "a library's thread ended" not in worker.log.read_text()  # it did not wait for the client


def test_a_task_that_ignores_being_cancelled_does_not_hold_up_the_end():
    cancelled = []

    async def stubborn():
        while len(cancelled) < 3:
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                cancelled.append(True)

    async def main():
        await asyncio.wait([asyncio.ensure_future(stubborn())], timeout=0)

    run_to_end(main())
    assert len(cancelled) == 3


def test_a_client_whose_coordination_was_cancelled_joins_again(rig):
    async def main():
        topic, settings = rig.topics.names["posts"], rig.topics.client
        async with AIOKafkaConsumer(topic, group_id=rig.name, **settings) as client:
            await client.getmany(timeout_ms=100)
            coordinator = client._coordinator
            before = coordinator.generation
            tasks = [coordinator._heartbeat_task, coordinator._coordination_task]
            await asyncio.wait([task for task in tasks if task and task.cancel()])
            coordinator.request_rejoin()
            revive(coordinator)
            while coordinator.generation <= before:
                await client.getmany(timeout_ms=100)

    rig.topics.ensure()
    asyncio.run(asyncio.wait_for(main(), 60))


def test_redis_flushed_rolled_back_or_garbled_changes_no_result(rig):
    client = redis.from_url(rig.urls["redis"])
    rig.worker()
    rig.send(POSTS[:300])
    rig.settle()
    keys = client.keys(f"earlyrisk:{rig.rows('SELECT uuid FROM runs')[0][0]}:*")
    assert len(keys) == 40
    assert all(client.ttl(key) > 0 for key in keys)
    snapshot = dict(zip(keys, client.mget(keys), strict=True))
    damages = [client.flushall, lambda: client.mset(snapshot), lambda: client.mset(dict.fromkeys(keys, "?"))]
    for start, damage in zip((300, 700, 1100), damages, strict=True):
        damage()
        rig.send(POSTS[start : start + 400])
        rig.settle()
    rig.check(POSTS)


def test_a_redis_cluster_is_refused_and_not_taken_for_an_outage(tmp_path):
    port, bus = free_ports(2)
    server = Redis(tmp_path / "redis", port, "pw")
    server.set_up()
    with (server.folder / REDIS_CONFIG).open("a") as config:
        config.write(f"cluster-enabled yes\ncluster-port {bus}\n")
    server.start()
    try:
        server.wait()
        for url in (server.url, server.url.removesuffix("0") + "1"):
            with pytest.raises(InputError, match="is a Redis Cluster"):
                cache.RedisCache(cache.connect(url), "run", Patience()).check()
    finally:
        server.stop()
