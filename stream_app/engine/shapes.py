"""A piece's length and simplified line."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled, kernel
from stream_app.engine.geo import metres, offset_m
from stream_app.engine.method import Pieces

STRIDE_M = 25.0  # length is summed over strides at least this long, so that jitter adds next to nothing
TOLERANCE_M = 10.0


class Shapes(NamedTuple):
    distances_m: Array
    positions: Array  # longitude and latitude of all the lines' corners
    bounds: Array  # piece i has positions[bounds[i]:bounds[i + 1]]


@compiled
def measure(pieces: Pieces) -> Shapes:
    count = len(pieces.rows)
    distances_m, positions, bounds = np.zeros(count), np.empty((len(pieces.points), 2)), np.zeros(count + 1, np.int64)
    strides, corners = np.empty_like(pieces.points), np.empty(len(pieces.points), np.bool_)
    used = 0
    for i in range(count):
        points = pieces.points[pieces.rows[i].first : pieces.rows[i].stop]
        line = strides[: _stride(points, strides)]
        _simplify(line, corners)
        for k in range(len(line)):
            if k:
                distances_m[i] += metres(line[k - 1], line[k])
            if corners[k]:
                positions[used, 0], positions[used, 1] = line[k].lon, line[k].lat
                used += 1
        bounds[i + 1] = used
    return Shapes(distances_m, positions[:used], bounds)


@kernel
def _stride(points: Array, strides: Array) -> int:
    """Copy both ends and the points a stride apart. Returns how many that makes."""
    count = 0
    for i in range(len(points)):
        point = points[i]
        if i == 0 or i == len(points) - 1 or metres(strides[count - 1], point) >= max(STRIDE_M, 2 * point.accuracy_m):
            strides[count] = point
            count += 1
    return count


@kernel
def _simplify(line: Array, corners: Array) -> None:
    """Douglas-Peucker, from left to right, with the corners found so far in place of a stack."""
    for i in range(len(line)):
        corners[i] = i == 0 or i == len(line) - 1
    left = 0
    while left < len(line) - 1:
        right = left + 1
        while not corners[right]:
            right += 1
        furthest, furthest_m = 0, TOLERANCE_M
        east, north = offset_m(line[left], line[right])
        for i in range(left + 1, right):
            away_m = _away_m(line[i], line[left], east, north)
            if away_m > furthest_m:
                furthest, furthest_m = i, away_m
        if furthest:
            corners[furthest] = True
        else:
            left = right


@kernel
def _away_m(point: Record, start: Record, east: float, north: float) -> float:
    x, y = offset_m(start, point)
    along = min(max((x * east + y * north) / max(east * east + north * north, 1e-9), 0.0), 1.0)
    return math.sqrt((x - along * east) ** 2 + (y - along * north) ** 2)
