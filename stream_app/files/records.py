"""Fixes from formats that are read one record at a time. The gateway reads request bodies with the same functions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeAlias

from stream_app.engine.fixes import Fixes, Track
from stream_app.files.screening import BATCH_ROWS, Skip, Skipped, clean_name
from stream_app.wire import Fix, epoch_ms

Record: TypeAlias = Fix | Skip

MEASURED = ("lat", "lon", "accuracy_m", "speed_mps", "utc_offset_s")


def number(value: Any) -> float | None:
    """A finite number, or text that is wholly one, with a decimal point or comma."""
    if type(value) is str:
        value = value.replace(",", ".")
    elif type(value) not in (int, float):
        return None
    try:
        parsed = float(value)
    except (ValueError, OverflowError):
        return None
    return parsed if math.isfinite(parsed) else None


def instant(value: Any) -> float | None:
    """An epoch time as it was given, or ISO 8601 as epoch seconds. Formats with a layout of their own use UTC."""
    if type(value) is not str or ":" not in value:
        return number(value)
    with suppress(ValueError):
        moment = datetime.fromisoformat(value.strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


def member(value: Any, *keys: str) -> Any:
    """`value[a][b]`, or None where the JSON has another shape."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def make_fix(
    time: Any,
    lat: Any,
    lon: Any,
    *,
    accuracy_m: Any = None,
    speed_mps: Any = None,
    user: Any = None,
    device: Any = None,
) -> Record:
    """A fix from values of any type. Apps write zero or less for an unknown accuracy, and -1 for an unknown speed."""
    lat, lon = number(lat), number(lon)
    if lat is None or lon is None:
        return Skip.NO_POSITION
    if (time := instant(time)) is None:
        return Skip.NO_TIME
    accuracy_m, speed_mps = number(accuracy_m), number(speed_mps)
    return Fix(
        user=str(user) if type(user) in (str, int) and user != "" else None,
        device=str(device) if type(device) in (str, int) else "",
        time=time,
        lat=lat,
        lon=lon,
        accuracy_m=accuracy_m if accuracy_m is not None and accuracy_m > 0 else None,
        speed_mps=speed_mps if speed_mps is not None and speed_mps >= 0 else None,
    )


def collect(records: Iterable[Record], skipped: Skipped) -> Fixes:
    """Records as columns. Tracks that name nobody get the empty user."""
    parts = map(columns, _batches(records, skipped))
    return Fixes.joined(
        Fixes([(clean_name(user), clean_name(device)) for user, device in p.tracks], p.rows) for p in parts
    )


def _batches(records: Iterable[Record], skipped: Skipped) -> Iterator[list[Fix]]:
    batch: list[Fix] = []
    for record in records:
        if isinstance(record, Skip):
            skipped.add(record)
            continue
        batch.append(record)
        if len(batch) == BATCH_ROWS:
            yield batch
            batch = []
    yield batch


def columns(batch: Sequence[Fix]) -> Fixes:
    numbers: dict[Track, int] = {}
    track = [numbers.setdefault((fix.user or "", fix.device or ""), len(numbers)) for fix in batch]
    return Fixes.of(
        list(numbers),
        track=track,
        time=epoch_ms(fix.time for fix in batch),
        **{name: [getattr(fix, name) for fix in batch] for name in MEASURED},
    )
