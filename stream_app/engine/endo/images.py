"""Trajectory images: Algorithm 1 of Endo et al. (2016)."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, compiled
from stream_app.engine.geo import seconds, wrapped
from stream_app.engine.method import Pieces

# The paper's frame is so many degrees wide at Beijing's latitude. Ours covers that much ground everywhere.
BEIJING_COSINE = math.cos(math.radians(40))


class Frame(NamedTuple):
    """How a piece becomes an image."""

    interval_s: float  # the paper's T
    range_deg: float  # W_p and H_p
    size: int  # W_m and H_m


@compiled
def sampled(points: Array, interval_s: float) -> Array:
    """The first point, and then always the later one that is nearest to `interval_s` after the last taken."""
    taken = np.zeros(len(points), np.bool_)
    taken[0], last = True, 0
    for i in range(1, len(points)):
        early_s = interval_s - seconds(points[last], points[i])
        if i + 1 == len(points):
            taken[i] = early_s <= interval_s / 2
        elif early_s <= seconds(points[last], points[i + 1]) - interval_s:
            taken[i], last = True, i
    return points[taken]


@compiled
def centred(points: Array) -> tuple[Array, Array]:
    """How many degrees east and north of their centroid the points lie."""
    east, north = np.empty(len(points)), np.empty(len(points))
    for i, point in enumerate(points):
        east[i], north[i] = wrapped(point.lon - points[0].lon), point.lat
    middle = north.mean()
    return (east - east.mean()) * (math.cos(math.radians(middle)) / BEIJING_COSINE), north - middle


@compiled
def trajectory_images(pieces: Pieces, frame: Frame) -> Array:
    """For each piece, how many of its samples fall in each pixel around their centroid. Row 0 is the southernmost."""
    images = np.zeros((len(pieces.rows), frame.size, frame.size), np.float32)
    for i, piece in enumerate(pieces.rows):
        east, north = centred(sampled(pieces.points[piece.first : piece.stop], frame.interval_s))
        for j in range(len(east)):
            x = (east[j] / frame.range_deg + 0.5) * frame.size
            y = (north[j] / frame.range_deg + 0.5) * frame.size
            if 0 <= x < frame.size and 0 <= y < frame.size:
                images[i, int(y), int(x)] += 1
    return images
