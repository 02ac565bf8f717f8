"""The peer: Faust as its guide shows it, with the same model, and a Redis and a Postgres write a post.

python -m benchmarks.stream.plain_agent TOPIC BUNDLE TABLE
"""

import os
import sys
import time

import faust
import psycopg2
import redis

from earlyrisk.models.bundle import load_bundle

topic, bundle, table = sys.argv[1:]
model = load_bundle(bundle).model
cache = redis.from_url(os.environ["EARLYRISK_REDIS"])
database = psycopg2.connect(os.environ["EARLYRISK_DB"])
database.autocommit = True
app = faust.App(
    table,
    broker=f"kafka://{os.environ['EARLYRISK_KAFKA']}",
    broker_credentials=faust.SASLCredentials(
        username=os.environ["EARLYRISK_KAFKA_USERNAME"], password=os.environ["EARLYRISK_KAFKA_PASSWORD"]
    ),
    store="memory://",
    web_enabled=False,
    datadir=f"{bundle}-{table}",
)


@app.agent(app.topic(topic, value_serializer="json"))
async def assess(posts):
    cursor = database.cursor()
    async for post in posts:
        (reading,) = model.read([post["text"]])
        cache.set(f"{table}:{post['subject']}", reading.weight)
        row = (post["subject"], post["id"], reading.weight, time.time())
        cursor.execute(f"INSERT INTO {table} VALUES (%s, %s, %s, %s)", row)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
