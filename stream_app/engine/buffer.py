"""The points of a track's open segment, and how they leave as closed pieces."""

from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, kernel
from stream_app.engine.geo import seconds
from stream_app.engine.limits import FEWEST_POINTS
from stream_app.engine.method import ClosedBy, Nature, Pieces

CAPACITY = 768
UNTHINNED = 128  # the newest points, among which stays and changes are still to be placed
THINNED_TO = 400
SHORTEST_PIECE_S = 20

OPEN = np.dtype(
    [
        ("count", "i4"),  # of points; the first is where the last piece ended
        ("changes", "i4"),  # at least as many as are marked
        ("utc_offset_s", "f4"),
        ("live_mode", "i2"),
        ("live_ms", "i8"),
    ]
)
CURSOR = np.dtype([("pieces", "i8"), ("points", "i8"), ("slot", "i4"), ("cause", "i4")])


class Buffer(NamedTuple):
    """One track's open points, and where its closed pieces go."""

    state: Record
    points: Array
    closed: Pieces
    cursor: Record


@kernel
def last(buffer: Buffer) -> Record:
    return buffer.points[buffer.state.count - 1]


@kernel
def index_at(buffer: Buffer, time_ms: int) -> int:
    """The last point at or before a time, or else the first point."""
    i: int = buffer.state.count - 1
    while i > 0 and buffer.points[i].time > time_ms:
        i -= 1
    return i


@kernel
def append(buffer: Buffer, step: Record) -> None:
    if buffer.state.count == CAPACITY:
        _thin(buffer)
    buffer.state.count += 1
    buffer.state.utc_offset_s = step.utc_offset_s
    point = last(buffer)
    point.time, point.lat, point.lon, point.accuracy_m = step.time, step.lat, step.lon, step.accuracy_m
    point.fixes, point.change = 1, False


@kernel
def mark_change(buffer: Buffer, time_ms: int) -> None:
    if buffer.state.count:
        buffer.points[index_at(buffer, time_ms)].change = True
        buffer.state.changes += 1


@kernel
def discard(buffer: Buffer, upto: int) -> int:
    """Make point `upto` the first. Returns how many fixes came up to and with it."""
    points, fix_count = buffer.points, 0
    for i in range(upto + 1):
        fix_count += points[i].fixes
    buffer.state.count -= upto
    for i in range(buffer.state.count):
        points[i] = points[i + upto]
    points[0].fixes, points[0].change = 0, False
    return fix_count


@kernel
def write_piece(buffer: Buffer, nature: Nature, closed_by: ClosedBy, size: int) -> Record:
    """Add a piece with room for `size` points, for the caller to fill."""
    cursor = buffer.cursor
    piece = buffer.closed.rows[cursor.pieces]
    piece.slot, piece.cause, piece.nature, piece.closed_by = cursor.slot, cursor.cause, nature.value, closed_by.value
    piece.first, piece.stop, piece.fix_count = cursor.points, cursor.points + size, 0
    piece.utc_offset_s = buffer.state.utc_offset_s
    cursor.pieces += 1
    cursor.points += size
    return piece


@kernel
def end_trip(buffer: Buffer) -> None:
    write_piece(buffer, Nature.TRIP_END, ClosedBy.END, 0)


@kernel
def close(buffer: Buffer, upto: int, nature: Nature, closed_by: ClosedBy) -> None:
    """Close the points up to `upto` as one piece."""
    if upto > 0:
        piece = write_piece(buffer, nature, closed_by, upto + 1)
        for i in range(upto + 1):
            buffer.closed.points[piece.first + i] = buffer.points[i]
        piece.fix_count = discard(buffer, upto)


@kernel
def close_changes(buffer: Buffer, settled_ms: int) -> None:
    """Cut at the marked changes that leave a piece worth labelling on either side, up to `settled_ms`."""
    if not buffer.state.changes:
        return
    points, settled = buffer.points, index_at(buffer, settled_ms)
    buffer.state.changes = i = 0
    while i < buffer.state.count:
        if points[i].change and _is_long_enough(points, 0, i):
            if _is_long_enough(points, i, settled):
                close(buffer, i, Nature.TRAVEL, ClosedBy.MODE_CHANGE)
                settled, i = settled - i, 0
            else:
                buffer.state.changes += 1
        i += 1


@kernel
def close_travel(buffer: Buffer, end_ms: int, closed_by: ClosedBy) -> None:
    """Close all the travel up to a time."""
    close_changes(buffer, end_ms)
    close(buffer, index_at(buffer, end_ms), Nature.TRAVEL, closed_by)


@kernel
def _is_long_enough(points: Array, first: int, final: int) -> bool:
    return final - first + 1 >= FEWEST_POINTS and seconds(points[first], points[final]) >= SHORTEST_PIECE_S


@kernel
def _thin(buffer: Buffer) -> None:
    """Space the older points out evenly in time. A dropped point passes its count and its mark to the next."""
    points, old = buffer.points, CAPACITY - UNTHINNED
    spacing_s = seconds(points[0], points[old]) / THINNED_TO
    kept = 1
    for i in range(1, CAPACITY):
        if i < old and seconds(points[kept - 1], points[i]) < spacing_s:
            points[i + 1].fixes += points[i].fixes
            points[i + 1].change |= points[i].change
        else:
            points[kept] = points[i]
            kept += 1
    buffer.state.count = kept
