"""The features of Table 1, apart from the grid's. docs/reproductions/moisp.md says how each name was read."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled, kernel
from stream_app.engine.geo import metres, offset_m, seconds, wrapped
from stream_app.engine.method import Pieces

HEADING_CHANGE_DEG, STOP_MPS, RELATIVE_CHANGE = 19.0, 3.4, 0.26
SPEED_BANDS_MPS = (2.5, 8.0)  # between low, medium and high
ACCELERATION_BANDS_MPS2 = (0.25, 1.0)
RUSH_HOURS = ((7, 10), (16, 21))

_SUMMARY = (
    "expectation",
    "variance",
    "min",
    "p25",
    "median",
    "p75",
    "p85",
    "third_max",
    "second_max",
    "max",
    "interquartile_range",
    "interquartile_mean",
    "low_rate",
    "medium_rate",
    "high_rate",
    "change_rate",
)
SUMMARY = np.dtype([(name, "f4") for name in _SUMMARY])
_WHOLE = (
    "duration_s",
    "distance_m",
    "mean_speed",
    "mean_acceleration",
    "covariance",
    "heading_change_rate",
    "stop_rate",
    "bearing",
    "bearing_rate",
    "jerk",
    "rush_hour",
    "weekday",
)
FEATURES = np.dtype([*((name, "f4") for name in _WHOLE), ("speed", SUMMARY), ("acceleration", SUMMARY)])
NAMES = (*_WHOLE, *(f"{series}_{name}" for series in ("speed", "acceleration") for name in _SUMMARY))
"""The columns of `motion_features`."""


class Geodesics(NamedTuple):
    """For each point of a piece but its first, the way to it from the point before."""

    lengths_m: Array
    bearings_deg: Array


@compiled
def strided(pieces: Pieces, stride_s: float) -> Pieces:
    """The same pieces, with only their ends and the points at least `stride_s` from each other and from the ends."""
    rows, used = pieces.rows.copy(), 0
    points = np.empty((rows["stop"] - rows["first"]).sum(), pieces.points.dtype)
    for piece in rows:
        own, piece.first = pieces.points[piece.first : piece.stop], used
        for i, point in enumerate(own):
            if i in (0, len(own) - 1) or min(seconds(points[used - 1], point), seconds(point, own[-1])) >= stride_s:
                points[used] = point
                used += 1
        piece.stop = used
    return Pieces(rows, points[:used])


@compiled
def on_sphere(pieces: Pieces) -> Geodesics:
    points = pieces.points
    lengths_m, bearings_deg = np.empty(len(points)), np.empty(len(points))
    for piece in pieces.rows:
        for i in range(piece.first + 1, piece.stop):
            east, north = offset_m(points[i - 1], points[i])
            lengths_m[i], bearings_deg[i] = metres(points[i - 1], points[i]), math.degrees(math.atan2(east, north))
    return Geodesics(lengths_m, bearings_deg)


def motion_features(pieces: Pieces, geodesics: Geodesics) -> Array:
    """A row of 32-bit features for each piece of two points or more."""
    features = np.zeros(len(pieces.rows), FEATURES)
    _describe_all(pieces, geodesics, features)
    return features.view("f4").reshape(len(features), len(NAMES))


@compiled
def _describe_all(pieces: Pieces, geodesics: Geodesics, features: Array) -> None:
    for i, piece in enumerate(pieces.rows):
        points, steps = pieces.points[piece.first : piece.stop], slice(piece.first + 1, piece.stop)
        _describe_speed(points, geodesics.lengths_m[steps], features[i])
        _describe_heading(geodesics.bearings_deg[steps], features[i])
        _describe_clock(points[0].time / 1000 + piece.utc_offset_s, features[i])


@compiled
def _describe_speed(points: Array, lengths_m: Array, out: Record) -> None:
    count = len(lengths_m)
    speeds, accelerations = np.empty(count), np.zeros(max(count - 1, 1))
    previous_mps2 = jerk = change_mps = stops = 0.0
    for i in range(count):
        step_s = seconds(points[i], points[i + 1])
        speeds[i] = lengths_m[i] / step_s
        stops += speeds[i] < STOP_MPS
        if i > 0:
            signed_mps2 = (speeds[i] - speeds[i - 1]) / step_s
            accelerations[i - 1] = abs(signed_mps2)
            change_mps += abs(speeds[i] - speeds[i - 1])
            if i > 1:
                jerk += abs(signed_mps2 - previous_mps2) / step_s
            previous_mps2 = signed_mps2
    out.duration_s, out.distance_m = seconds(points[0], points[count]), lengths_m.sum()
    out.mean_speed, out.mean_acceleration = out.distance_m / out.duration_s, change_mps / out.duration_s
    out.stop_rate, out.jerk = stops / _kilometres(out), jerk / max(count - 2, 1)
    if count > 1:
        out.covariance = _covariance(speeds[1:], accelerations)
    _summarise(speeds, SPEED_BANDS_MPS, _kilometres(out), out.speed)
    _summarise(accelerations, ACCELERATION_BANDS_MPS2, _kilometres(out), out.acceleration)


@compiled
def _summarise(values: Array, bands: tuple[float, float], distance_km: float, out: Record) -> None:
    count = len(values)
    changes = low = high = 0
    for i in range(count):
        changes += i > 0 and abs(values[i] - values[i - 1]) > RELATIVE_CHANGE * values[i - 1]
        low += values[i] < bands[0]
        high += values[i] >= bands[1]
    out.low_rate, out.medium_rate, out.high_rate = low / count, (count - low - high) / count, high / count
    out.change_rate = changes / distance_km
    out.expectation, out.variance = values.mean(), _covariance(values, values)
    values.sort()
    out.min, out.max = values[0], values[count - 1]
    out.second_max, out.third_max = values[max(count - 2, 0)], values[max(count - 3, 0)]
    out.p25, out.median = _quantile(values, 0.25), _quantile(values, 0.5)
    out.p75, out.p85 = _quantile(values, 0.75), _quantile(values, 0.85)
    out.interquartile_range = out.p75 - out.p25
    out.interquartile_mean = values[count // 4 : count - count // 4].mean()


@kernel
def _describe_heading(bearings_deg: Array, out: Record) -> None:
    total_deg, turned_deg, turns = 0.0, 0.0, 0
    for i in range(len(bearings_deg)):
        total_deg += bearings_deg[i] + (360 if bearings_deg[i] < 0 else 0)
        if i > 0:
            turn_deg = abs(wrapped(bearings_deg[i] - bearings_deg[i - 1]))
            turned_deg += turn_deg
            turns += turn_deg > HEADING_CHANGE_DEG
    out.bearing, out.bearing_rate = total_deg / len(bearings_deg), turned_deg / max(len(bearings_deg) - 1, 1)
    out.heading_change_rate = turns / _kilometres(out)


@kernel
def _describe_clock(local_s: float, out: Record) -> None:
    day, hour = divmod(int(local_s // 3600), 24)
    out.weekday = (day + 3) % 7 < 5  # the epoch began on a Thursday
    for start, end in RUSH_HOURS:
        out.rush_hour += start <= hour < end


@kernel
def _kilometres(features: Record) -> float:
    """What rates are counted over. It is never zero."""
    return max(float(features.distance_m), 1.0) / 1000


@kernel
def _covariance(a: Array, b: Array) -> float:
    mean_a, mean_b, total = a.mean(), b.mean(), 0.0
    for i in range(len(a)):
        total += (a[i] - mean_a) * (b[i] - mean_b)
    return total / len(a)


@kernel
def _quantile(ordered: Array, share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(below + (above - below) * (place - math.floor(place)))
