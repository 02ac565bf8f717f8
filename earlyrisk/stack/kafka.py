"""One Apache Kafka node that is both broker and controller (KRaft)."""

from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from earlyrisk.records import MAX_MESSAGE_BYTES
from earlyrisk.stack import programs
from earlyrisk.stack.server import HOST, Server

CONFIG = "server.properties"


@dataclass(frozen=True)
class Kafka(Server):
    controller_port: int

    ready_line = "Kafka Server started"

    @property
    def url(self) -> str:
        return f"{HOST}:{self.port}"

    def prepare(self) -> None:
        if (self.folder / "data" / "meta.properties").exists():
            return
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.url},CONTROLLER://{HOST}:{self.controller_port}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{HOST}:{self.controller_port}",
            "log.dirs": "data",
            "num.partitions": 12,  # for a topic that a producer makes
            "log.retention.ms": -1,
            "log.cleaner.dedupe.buffer.size": 2**23,
            "message.max.bytes": MAX_MESSAGE_BYTES,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
        }
        (self.folder / CONFIG).write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        formatting = ["kafka.tools.StorageTool", "format", "-t", f"A{uuid4().hex[:20]}A", "-c", CONFIG]
        programs.call([*_java(), *formatting], cwd=self.folder)

    def launch(self) -> None:
        self.spawn([*_java(), "kafka.Kafka", CONFIG])


def _java() -> list[str | Path]:
    # The quick compiler and the serial collector leave a small machine's cores to the encoder.
    tuning = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return [programs.find("java"), *tuning, "-cp", programs.kafka_jars() / "*"]
