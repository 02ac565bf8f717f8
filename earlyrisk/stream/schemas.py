"""Each topic's JSON Schema, made from the records: `python -m earlyrisk.stream.schemas FOLDER`."""

import sys
from pathlib import Path
from typing import Any

import msgspec

from earlyrisk.records import Alert, Followup, Post, Rejection, Round

_RECORDS = {"posts": (Post, Round), "decisions": (Alert,), "followups": (Followup,), "rejected": (Rejection,)}


def schemas() -> dict[str, bytes]:
    return {
        f"{topic}.json": msgspec.json.format(msgspec.json.encode(_schema(topic))) + b"\n"
        for topic in _RECORDS
    }


def _schema(topic: str) -> dict[str, Any]:
    choices, definitions = msgspec.json.schema_components(_RECORDS[topic])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A message of earlyrisk.<stream>.{topic}",
        "anyOf": choices,
        "$defs": definitions,
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(sys.argv[1], name).write_bytes(schema)
