import json
import re

import jsonschema
import pytest

from scripts.schemas import FOLDER, TOPICS, schema
from stream_app.engine.core import label_tracks
from stream_app.simulation import journey
from stream_app.wire import encode, to_wire


def check(topic, values):
    assert values
    validator = jsonschema.Draft202012Validator(json.loads((FOLDER / f"{topic}.json").read_bytes()))
    for value in values:
        validator.validate(json.loads(value))


@pytest.mark.parametrize("topic", TOPICS)
def test_the_published_schemas_are_current(topic):
    assert json.loads((FOLDER / f"{topic}.json").read_bytes()) == json.loads(schema(topic)), "run `make schemas`"


def test_real_events_fit_them(moisp):
    [(fixes, output)] = label_tracks(moisp, journey([("walk", 300), ("still", 600)]).fixes, live=True)
    check("fixes", list(map(encode, to_wire(fixes[-3:]))))
    check("segments", list(map(encode, output.events)))
    check("live", list(map(encode, output.live)))


def test_the_examples_in_the_docs_fit_them():
    page = (FOLDER.parent / "topics.md").read_text()
    for topic in TOPICS:
        section = page.split(f"## underway.{topic}\n")[1].split("\n## ")[0]
        check(topic, re.findall(r"^\{.*?\}$(?!\n )", section, re.MULTILINE | re.DOTALL))
