"""Writes docs/schemas from the types. `make schemas` runs it."""

from pathlib import Path

import msgspec

from stream_app.engine.events import Erased, Live, Segment, Trip
from stream_app.wire import Control, End, Fix, Rejected

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
TOPICS = {
    "fixes": [Fix | list[Fix], End | Control],
    "segments": [Segment | Trip | Erased],
    "live": [Live],
    "rejected": [Rejected],
}


def schema(topic: str) -> bytes:
    choices, definitions = msgspec.json.schema_components(TOPICS[topic])
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", "anyOf": choices, "$defs": definitions}
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in TOPICS:
        (FOLDER / f"{name}.json").write_bytes(schema(name))
