"""Results as Arrow tables: a row for each segment, or for each fix."""

import json
import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.engine.events import LineString, Point, Segment
from stream_app.files.labelled import Labelled, positions
from stream_app.files.screening import BATCH_ROWS, is_time
from stream_app.files.tables.cells import WKB_POINT

TIME = pa.timestamp("ms", "UTC")
SEGMENT_FIELDS = {
    **dict.fromkeys(("id", "user", "device", "trip_id", "mode"), pa.string()),
    "confidence": pa.float64(),
    "start": TIME,
    "end": TIME,
    "duration_s": pa.float64(),
    "distance_m": pa.int64(),
    "fix_count": pa.int64(),
    **dict.fromkeys(("closed_by", "continues", "model"), pa.string()),
}
CORRECTION_FIELDS = {"revision": pa.int64(), "detected_mode": pa.string()}
REPORTED = ("accuracy_m", "speed_mps", "utc_offset_s")
FIX_FIELDS = {"segment_id": "id", "trip_id": "trip_id", "mode": "mode", "confidence": "confidence"}


def segment_table(labelled: Labelled) -> pa.Table:
    segments = labelled.segments
    names = [*SEGMENT_FIELDS, *(CORRECTION_FIELDS if labelled.is_history else ())]
    columns = {name: _column(segments, name) for name in names}
    for name, index in (("start", 0), ("end", -1)):
        lon, lat = np.array([positions(segment)[index] for segment in segments], "f8").reshape(-1, 2).T
        columns |= {f"{name}_lat": lat, f"{name}_lon": lon}
    for mode in labelled.modes:
        chances = [segment.probabilities and segment.probabilities.get(mode) for segment in segments]
        columns[f"p_{mode}"] = pa.array(chances, pa.float64())
    return pa.table(columns)


def fix_tables(labelled: Labelled) -> Iterator[pa.Table]:
    """In the order of the input, a batch at a time."""
    users, devices = (pa.array([track[part] for track in labelled.fixes.tracks], pa.string()) for part in (0, 1))
    of_segments = {name: _column(labelled.segments, field) for name, field in FIX_FIELDS.items()}
    for first in range(0, len(labelled.fixes), BATCH_ROWS):
        rows = labelled.fixes.rows[first : first + BATCH_ROWS]
        track, time, lat, lon = (np.ascontiguousarray(rows[name]) for name in ("track", "time", "lat", "lon"))
        found = labelled.segment_of(rows)
        index = pa.array(found, mask=found < 0)
        own = {"time": pa.array(time, TIME, mask=~is_time(time)), "lat": lat, "lon": lon}
        for name in REPORTED if labelled.is_history else ():
            own[name] = pa.array(rows[name].astype("f8").round(2), from_pandas=True)  # NaN becomes null
        taken = {name: column.take(index) for name, column in of_segments.items()}
        yield pa.table({"user": users.take(track), "device": devices.take(track), **own, **taken})


def fix_dicts(labelled: Labelled) -> Iterator[list[dict[str, Any]]]:
    for table in map(with_text_times, fix_tables(labelled)):
        names, columns = table.column_names, [column.to_numpy().tolist() for column in table.columns]
        yield [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def with_text_times(table: pa.Table) -> pa.Table:
    """ISO 8601, with milliseconds only where there are any."""
    for place, field in enumerate(table.schema):
        if field.type == TIME:
            text = pc.replace_substring(table[place].cast(pa.timestamp("ms")).cast(pa.string()), ".000", "")
            text = pc.binary_join_element_wise(pc.binary_replace_slice(text, 10, 11, "T"), "Z", "")
            table = table.set_column(place, field.name, text)
    return table


def with_shapes(table: pa.Table, segments: list[Segment]) -> pa.Table:
    shapes = pa.array([_wkb(segment.geometry) for segment in segments], pa.binary())
    return _with_geometry(table, shapes, ["Point", "LineString"])


def with_points(table: pa.Table) -> pa.Table:
    points = np.ones(len(table), WKB_POINT)
    points["lon"], points["lat"] = table["lon"], table["lat"]
    shapes = pa.Array.from_buffers(pa.binary(WKB_POINT.itemsize), len(table), [None, pa.py_buffer(points.tobytes())])
    return _with_geometry(table, shapes.cast(pa.binary()), ["Point"])


def _column(segments: list[Segment], name: str) -> pa.Array:
    return pa.array([getattr(segment, name) for segment in segments], (SEGMENT_FIELDS | CORRECTION_FIELDS)[name])


def _with_geometry(table: pa.Table, shapes: pa.Array, kinds: list[str]) -> pa.Table:
    """Well-known binary, described as GeoParquet asks. With no `crs`, it is longitude and latitude in WGS 84."""
    column = {"encoding": "WKB", "geometry_types": kinds}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    return table.append_column("geometry", shapes).replace_schema_metadata({"geo": json.dumps(geo)})


def _wkb(shape: Point | LineString) -> bytes:
    if isinstance(shape, Point):
        return struct.pack("<BI2d", 1, 1, *shape.coordinates)
    count = len(shape.coordinates)
    return struct.pack(f"<BII{2 * count}d", 1, 2, count, *chain.from_iterable(shape.coordinates))
