from typing import Annotated

from typer import Option

from earlyrisk.cli.options import (
    Db,
    Device,
    Kafka,
    KeepText,
    ModelName,
    Partitions,
    PolicyText,
    Redis,
    RunName,
    Stream,
)
from earlyrisk.stream import PARTITIONS, SESSION_TIMEOUT


def command(
    run: RunName,
    kafka: Kafka,
    redis: Redis,
    db: Db,
    model: ModelName = None,
    policy: PolicyText = None,
    stream: Stream = None,
    keep_text: KeepText = False,
    device: Device = None,
    partitions: Partitions = PARTITIONS,
    health: Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve /health and /metrics.")] = None,
    session_timeout: Annotated[
        float, Option(min=1, max=300, help="Seconds before a silent worker's partitions go to the others.")
    ] = SESSION_TIMEOUT,
) -> None:
    """Assess a stream from Kafka and publish its alerts, until stopped. Start more of these to scale."""
    from functools import partial

    from earlyrisk.cli.logs import start_logging
    from earlyrisk.stream.patience import Patience

    start_logging(structured=True)
    patience = Patience().stop_on_signals()

    from earlyrisk.engine.monitor import Monitor
    from earlyrisk.models.bundle import load_bundle
    from earlyrisk.stream.worker import Settings, work

    bundle = load_bundle(model, device)
    monitor = partial(Monitor, bundle, policy, db=db, run=run, stream=stream, keep_text=keep_text)
    work(monitor, Settings(kafka, redis, partitions, session_timeout, health), patience)
