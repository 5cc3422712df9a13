"""Stays and silences: where travel stops and starts again.

A track always has a *place*: the mean of its recent points, since they last strayed from it. A place that lasts
five minutes is a stay. Travel before the place began is settled: no stay can claim it any more.
"""

import math

import numpy as np

from stream_app.engine.buffer import (
    Buffer,
    append,
    close,
    close_changes,
    close_travel,
    discard,
    end_trip,
    index_at,
    last,
    write_piece,
)
from stream_app.engine.compiled import Record, kernel
from stream_app.engine.geo import metres, seconds, wrapped
from stream_app.engine.limits import LONGEST_SILENCE_S, LONGEST_STAY_S, STAY_S, TRIP_GAP_S
from stream_app.engine.method import ClosedBy, Nature, Signal

ARRIVE_M, LEAVE_M = 50, 100  # a place's radius before and after it becomes a stay; reported accuracy is added
STRAY_S = 15  # how long two or more points must lie outside
EDGE_M = 15  # travel begins and ends this near the centre
UNDER_WAY_MPS, UNDER_WAY_S = 0.4, 25  # a track is under way at this net speed, over this long before and after
STIR_M = 4
MEMORY_S = 240  # how much of a stay is kept, to find where the departure began
LINGER_S = 120  # this long in one place, and then a silence: the stay began on arrival
LONGEST_TRAVEL_S = 7200

PLACE = np.dtype(
    [
        ("time", "i8"),  # when it began
        ("lat", "f8"),
        ("lon", "f8"),
        ("weight_s", "f8"),
        ("scatter_m", "f8"),
        ("outside_ms", "i8"),  # the first of the latest points, if they lie outside
        ("fresh_ms", "i8"),  # the last point that was not frozen
        ("fix_count", "i8"),  # of a stay, among the points already discarded
        ("staying", "?"),
        ("strays", "u1"),  # how many of the latest points, up to two, lay well beyond the usual scatter
    ]
)


@kernel
def advance(buffer: Buffer, place: Record, step: Record) -> None:
    """Take a track's next step."""
    if step.signal == Signal.BREAK:
        if buffer.state.count:
            _interrupt(buffer, place, step.silent_s)
        return
    if not buffer.state.count:
        append(buffer, step)
        _move_to(place, step)
    elif _has_rested(last(buffer), step):
        _rest(buffer, place, step)
    elif step.signal == Signal.RESUMED:
        _cross_silence(buffer, place, step)
    else:
        _follow(buffer, place, step)
    if step.signal != Signal.FROZEN:
        place.fresh_ms = step.time


@kernel
def seems_still(place: Record) -> bool:
    """For the live label, which cannot wait until a departure is certain."""
    return bool(place.staying and place.strays < 2)


@kernel
def _has_rested(before: Record, after: Record) -> bool:
    """Whether a gap was spent in one place. The longer it is, the further away a phone may wake."""
    gap_s = seconds(before, after)
    return gap_s >= STAY_S and metres(before, after) <= min(100 + 0.2 * gap_s, 1000)


@kernel
def _follow(buffer: Buffer, place: Record, step: Record) -> None:
    weight_s = min(seconds(last(buffer), step), 60)
    append(buffer, step)
    distance_m = metres(place, step)
    place.strays = min(place.strays + 1, 2) if distance_m > 2 * EDGE_M + 3 * place.scatter_m + step.accuracy_m else 0
    if distance_m <= _radius_m(place, step):
        is_leaving = distance_m > ARRIVE_M + step.accuracy_m  # perhaps; it must not drag the centre along
        _join(place, step, distance_m, 0.0 if is_leaving else weight_s)
        if place.staying:
            _remain(buffer, place)
        elif seconds(place, step) >= STAY_S:
            place.time = _arrival_ms(buffer, place)
            if seconds(place, step) >= STAY_S:
                _arrive(buffer, place, ClosedBy.STAY)
                end_trip(buffer)
    elif not place.outside_ms:
        place.outside_ms = step.time
    elif step.time - place.outside_ms >= STRAY_S * 1000:
        if place.staying:
            _depart(buffer, place)
        _move_on(buffer, place)
        close_changes(buffer, place.time)
    if not place.staying and seconds(buffer.points[0], step) >= LONGEST_TRAVEL_S:
        close_changes(buffer, place.time)
        if seconds(buffer.points[0], step) >= LONGEST_TRAVEL_S:
            close(buffer, index_at(buffer, place.time), Nature.TRAVEL, ClosedBy.LENGTH_LIMIT)


@kernel
def _radius_m(place: Record, point: Record) -> float:
    return (LEAVE_M if place.staying else ARRIVE_M) + float(point.accuracy_m)


@kernel
def _join(place: Record, point: Record, distance_m: float, weight_s: float) -> None:
    place.outside_ms = 0
    place.weight_s += weight_s
    share = weight_s / place.weight_s
    place.lat += share * (point.lat - place.lat)
    place.lon = wrapped(place.lon + share * wrapped(point.lon - place.lon))
    place.scatter_m += share * (distance_m - place.scatter_m)


@kernel
def _move_to(place: Record, point: Record) -> None:
    place.time, place.lat, place.lon = point.time, point.lat, point.lon
    place.weight_s, place.scatter_m, place.outside_ms, place.fix_count, place.staying = 1.0, 0.0, 0, 0, False


@kernel
def _move_on(buffer: Buffer, place: Record) -> None:
    """Begin a place at the newest point, dated from when the track came near it."""
    points, i, strayed_ms = buffer.points, buffer.state.count - 1, place.outside_ms
    _move_to(place, points[i])
    while i > 0 and points[i - 1].time >= strayed_ms and metres(place, points[i - 1]) <= ARRIVE_M:
        i -= 1
    place.time = points[i].time


@kernel
def _is_central(place: Record, point: Record) -> bool:
    return bool(metres(place, point) <= max(EDGE_M, 1.5 * place.scatter_m))


@kernel
def _is_under_way(buffer: Buffer, place: Record, step: int) -> bool:
    """Whether the track is going somewhere from point `step` to the next, rather than resting or jittering."""
    points, first, final = buffer.points, step, step + 1
    while first > 0 and seconds(points[first - 1], points[step + 1]) <= UNDER_WAY_S:
        first -= 1
    while final < buffer.state.count - 1 and seconds(points[step], points[final + 1]) <= UNDER_WAY_S:
        final += 1
    path_m, net_m = 0.0, metres(points[first], points[final])
    for i in range(first, final):
        path_m += metres(points[i], points[i + 1])
    return net_m >= max(UNDER_WAY_MPS * seconds(points[first], points[final]), 0.4 * path_m, float(place.scatter_m))


@kernel
def _arrival_ms(buffer: Buffer, place: Record) -> int:
    i = index_at(buffer, place.time)
    while i < buffer.state.count - 1 and not _is_central(place, buffer.points[i]):
        i += 1
    while i < buffer.state.count - 1 and _is_under_way(buffer, place, i):
        i += 1
    return int(buffer.points[i].time)


@kernel
def _arrive(buffer: Buffer, place: Record, closed_by: ClosedBy) -> None:
    """Close the travel at the place's beginning, and stay."""
    close_travel(buffer, place.time, closed_by)
    place.time, place.staying = buffer.points[0].time, True


@kernel
def _remain(buffer: Buffer, place: Record) -> None:
    newest = last(buffer)
    if seconds(place, newest) >= LONGEST_STAY_S:
        _close_stay(buffer, place, buffer.state.count - 1, ClosedBy.LENGTH_LIMIT)
    elif seconds(buffer.points[0], newest) > MEMORY_S + 60:
        place.fix_count += discard(buffer, index_at(buffer, newest.time - MEMORY_S * 1000))


@kernel
def _depart(buffer: Buffer, place: Record) -> None:
    """Close the stay where the way to its last central point began, or failing that to its last point inside."""
    inside = i = index_at(buffer, place.outside_ms - 1)
    while i >= 0 and not _is_central(place, buffer.points[i]):
        i -= 1
    i = latest = i if i >= 0 else inside
    while i > 0 and _is_under_way(buffer, place, i - 1):
        i -= 1
    origin, stirred = buffer.points[i], i  # a brisk start shows too far back
    while stirred < latest and metres(origin, buffer.points[stirred + 1]) < STIR_M:
        stirred += 1
    woke_moving = i == 0 and UNDER_WAY_MPS * seconds(origin, buffer.points[stirred]) <= STIR_M
    _close_stay(buffer, place, i if woke_moving else stirred, ClosedBy.MODE_CHANGE)


@kernel
def _close_stay(buffer: Buffer, place: Record, upto: int, closed_by: ClosedBy) -> None:
    place.fix_count += discard(buffer, upto)
    end_ms = buffer.points[0].time
    if end_ms > place.time:
        piece = write_piece(buffer, Nature.STAY, closed_by, 2)
        piece.fix_count = place.fix_count
        for i, time_ms in enumerate((place.time, end_ms)):
            point = buffer.closed.points[piece.first + i]
            point.time, point.lat, point.lon, point.accuracy_m = time_ms, place.lat, place.lon, 0.0
    else:
        buffer.points[0].fixes = place.fix_count  # they go to the next piece
    place.time, place.fix_count = end_ms, 0


@kernel
def _interrupt(buffer: Buffer, place: Record, silent_s: float) -> None:
    """Close what a silence of this length decides. A stay remains open: the silence may be more of it."""
    ended = math.isinf(silent_s)
    closed_by = ClosedBy.END if ended else ClosedBy.SILENCE
    if place.staying and place.outside_ms and index_at(buffer, place.outside_ms) < buffer.state.count - 1:
        _depart(buffer, place)
        _move_to(place, last(buffer))
    if not place.staying:
        arrival_ms = _arrival_ms(buffer, place)
        if not ended and not place.outside_ms and last(buffer).time - arrival_ms >= LINGER_S * 1000:
            place.time = arrival_ms
            _arrive(buffer, place, closed_by)
        else:
            close_travel(buffer, last(buffer).time, closed_by)
            _move_to(place, last(buffer))
    if silent_s >= TRIP_GAP_S:
        end_trip(buffer)
    if place.staying and silent_s >= LONGEST_STAY_S:
        _close_stay(buffer, place, buffer.state.count - 1, closed_by)
        _move_to(place, last(buffer))
    if silent_s >= LONGEST_SILENCE_S and not ended:
        buffer.state.count, place.lat, place.lon = 0, 0.0, 0.0


@kernel
def _rest(buffer: Buffer, place: Record, step: Record) -> None:
    """The gap before this step was a stay, or more of one."""
    if not place.staying:
        _move_to(place, last(buffer))
        _arrive(buffer, place, ClosedBy.STAY)
    end_trip(buffer)
    append(buffer, step)
    place.strays = 0
    place.fix_count += discard(buffer, buffer.state.count - 1)
    distance_m = metres(place, step)
    if distance_m <= _radius_m(place, step):
        place.weight_s += STAY_S
        _join(place, step, distance_m, STAY_S / 10)
        _remain(buffer, place)
    else:
        _close_stay(buffer, place, 0, ClosedBy.MODE_CHANGE)
        _move_to(place, step)


@kernel
def _cross_silence(buffer: Buffer, place: Record, step: Record) -> None:
    """The track went somewhere unseen. The break before this step has closed any travel."""
    gap_s = seconds(last(buffer), step)
    if place.staying:
        place.fix_count += discard(buffer, buffer.state.count - 1)
        departure = buffer.points[0]
        if gap_s < STAY_S and step.time - place.fresh_ms <= TRIP_GAP_S * 1000:
            departure.time = place.fresh_ms  # frozen, then far away: a tunnel rather than a stay
        if seconds(place, departure) < STAY_S:
            departure.time = place.time
        _close_stay(buffer, place, 0, ClosedBy.SILENCE)
    append(buffer, step)
    close(buffer, 1, Nature.SILENCE, ClosedBy.SILENCE)
    if gap_s >= TRIP_GAP_S:
        end_trip(buffer)
    _move_to(place, step)
