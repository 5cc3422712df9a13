"""JSON Lines, JSON and GeoJSON."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, TypeAlias

import msgspec

from stream_app.engine.events import Segment
from stream_app.files.labelled import Labelled

Batches: TypeAlias = Iterable[Sequence[Any]]

ENCODER = msgspec.json.Encoder()
BATCH_EVENTS = 4096


def event_lines(labelled: Labelled, sink: BinaryIO) -> None:
    sink.writelines(map(ENCODER.encode_lines, _in_batches(labelled.events)))


def fix_lines(labelled: Labelled, sink: BinaryIO) -> None:
    sink.writelines(map(ENCODER.encode_lines, _fixes(labelled)))


def event_array(labelled: Labelled, sink: BinaryIO) -> None:
    _array(_in_batches(labelled.events), sink)


def fix_array(labelled: Labelled, sink: BinaryIO) -> None:
    _array(_fixes(labelled), sink)


def segment_features(labelled: Labelled, sink: BinaryIO) -> None:
    def feature(segment: Segment) -> dict[str, Any]:
        fields = msgspec.structs.asdict(segment)
        return {"type": "Feature", "id": segment.id, "geometry": fields.pop("geometry"), "properties": fields}

    _collection((list(map(feature, batch)) for batch in _in_batches(labelled.segments)), sink)


def fix_features(labelled: Labelled, sink: BinaryIO) -> None:
    def feature(fix: dict[str, Any]) -> dict[str, Any]:
        point = {"type": "Point", "coordinates": (fix.pop("lon"), fix.pop("lat"))}
        return {"type": "Feature", "geometry": point, "properties": fix}

    _collection((list(map(feature, batch)) for batch in _fixes(labelled)), sink)


def _fixes(labelled: Labelled) -> Iterator[list[dict[str, Any]]]:
    from stream_app.files.writers.rows import fix_dicts  # brings Arrow, which events do without

    return fix_dicts(labelled)


def _in_batches(events: Sequence[Any]) -> Batches:
    return (events[first : first + BATCH_EVENTS] for first in range(0, len(events), BATCH_EVENTS))


def _collection(batches: Batches, sink: BinaryIO) -> None:
    _array(batches, sink, b'{"type":"FeatureCollection","features":', b"}")


def _array(batches: Batches, sink: BinaryIO, before: bytes = b"", after: bytes = b"") -> None:
    sink.write(before + b"[\n")
    for number, batch in enumerate(batches):
        sink.write((b",\n" if number else b"") + b",\n".join(map(ENCODER.encode, batch)))
    sink.write(b"\n]" + after + b"\n")
