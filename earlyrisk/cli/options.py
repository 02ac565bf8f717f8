"""Options that several commands share."""

from typing import Annotated

from typer import Option

DEFAULT_DB = "sqlite:///earlyrisk.db"

_DB = Option(envvar="EARLYRISK_DB", help="The ledger: a SQLAlchemy URL or a SQLite file.")
_KAFKA = Option(envvar="EARLYRISK_KAFKA", help="Brokers, as host:port,host:port.")
_REDIS = Option(envvar="EARLYRISK_REDIS", help="A redis:// or rediss:// URL.")

Db = Annotated[str, _DB]
Kafka = Annotated[str, _KAFKA]
Redis = Annotated[str, _REDIS]
OptionalDb = Annotated[str | None, _DB]
OptionalKafka = Annotated[str | None, _KAFKA]
OptionalRedis = Annotated[str | None, _REDIS]
Partitions = Annotated[
    int, Option(min=1, max=10_000, help="Of a new posts topic: the most workers it can use.")
]
RunName = Annotated[str, Option("--run", help="The run's name.")]
OptionalRun = Annotated[str | None, Option("--run", help="The run's name; optional if there is only one.")]
Stream = Annotated[str | None, Option(help="The stream's name, where it is not the run's.")]
ModelName = Annotated[str | None, Option("--model", help="A bundle's folder, or a shipped bundle's name.")]
PolicyText = Annotated[
    str | None, Option("--policy", help="Such as threshold:0.6 or published. Default: the bundle's.")
]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU where there is one.")]
KeepText = Annotated[bool, Option("--keep-text", help="Store the text of each alert's evidence.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
