import json
from pathlib import Path

import jsonschema
import pytest

from earlyrisk import read
from earlyrisk.stream import messages
from earlyrisk.stream.schemas import schemas

ROOT = Path(__file__).parents[2]


def test_the_published_schemas_are_those_of_the_records():
    assert {path.name: path.read_bytes() for path in (ROOT / "schemas").iterdir()} == schemas(), (
        "make schemas"
    )


def test_what_replay_sends_follows_the_schema_and_a_bad_post_does_not():
    validator = jsonschema.Draft202012Validator(json.loads(schemas()["posts.json"]))
    for round in read(ROOT / "docs" / "demo" / "posts.jsonl").rounds():
        validator.validate(json.loads(messages.encode(round)))
    with pytest.raises(jsonschema.ValidationError):
        validator.validate({"subject": 7, "text": "tea"})
