"""Google's location history: `Records.json` from Takeout, and the Timeline that phones export.

Only measured positions are read. Visits and activities are Google's own conclusions, and overlap the paths.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from stream_app.engine.fixes import Fixes
from stream_app.files.records import Record, collect, instant, make_fix, member, number
from stream_app.files.screening import Skip, Skipped

NEAR_MS = 120_000


def parse_record(record: Any) -> Record:
    return make_fix(
        member(record, "timestamp") or member(record, "timestampMs"),
        _degrees(member(record, "latitudeE7")),
        _degrees(member(record, "longitudeE7")),
        accuracy_m=member(record, "accuracy"),
        speed_mps=member(record, "velocity"),
        device=member(record, "deviceTag"),
    )


def read_timeline(segments: Iterable[Any], signals: Iterable[Any], skipped: Skipped) -> Fixes:
    """Paths have times in whole minutes, so they yield to the raw fixes that Android keeps of the last weeks."""
    paths = collect((record for segment in segments for record in _path(segment)), skipped)
    raw = collect(map(_signal, signals), skipped)
    raw_ms, path_ms = np.sort(raw.rows["time"]), paths.rows["time"]
    alone = raw_ms.searchsorted(path_ms - NEAR_MS) == raw_ms.searchsorted(path_ms + NEAR_MS)
    skipped.add("of a path that raw fixes cover more exactly", int(np.count_nonzero(~alone)))
    return Fixes.joined([paths[alone], raw])


def _degrees(value: Any) -> float | None:
    """Some exports write negative values as unsigned 32-bit numbers."""
    e7 = number(value)
    return None if e7 is None else (e7 - 2**32 if e7 > 1_800_000_000 else e7) / 1e7


def _path(segment: Any) -> Iterator[Record]:
    points = member(segment, "timelinePath")
    if type(points) is not list:
        yield Skip.NOT_A_FIX
        return
    start_s = instant(segment.get("startTime"))
    for point in points:
        minutes = number(member(point, "durationMinutesOffsetFromStartTime"))  # iOS
        time = member(point, "time") if start_s is None or minutes is None else start_s + 60 * minutes
        yield make_fix(time, *_position(member(point, "point")))


def _signal(signal: Any) -> Record:
    fix = member(signal, "position")
    if type(fix) is not dict:
        return Skip.NOT_A_FIX
    return make_fix(
        fix.get("timestamp"),
        *_position(fix.get("LatLng") or fix.get("latLng")),
        accuracy_m=fix.get("accuracyMeters"),
        speed_mps=fix.get("speedMetersPerSecond"),
    )


def _position(value: Any) -> tuple[str, str]:
    """Android writes `47.10°, 8.20°`, and iOS `geo:47.10,8.20`."""
    text = str(value).removeprefix("geo:")
    lat, lon, *_ = *text.split("°," if "°," in text else ","), ""
    return lat, lon.removesuffix("°")
