"""Tracks that head east at given speeds."""

import numpy as np

from stream_app.engine.events import Segment
from stream_app.engine.fixes import Fixes
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.simulation import START_MS
from tests.support import events_of

SILENT = "silent"


def draw(*legs, interval_s=1, noise_m=0.5, origin=(47.0, 8.0)):
    """Each leg is (seconds, metres per second), with SILENT added if it has no fixes."""
    bounds = np.cumsum([0, *(leg[0] for leg in legs)])
    seconds = np.arange(round(bounds[-1] / interval_s) + 1) * interval_s
    for leg, start, end in zip(legs, bounds, bounds[1:], strict=False):
        if SILENT in leg:
            seconds = seconds[(seconds <= start) | (seconds >= end)]
    east = np.interp(seconds, bounds, np.cumsum([0, *(leg[0] * leg[1] for leg in legs)]))
    north, jitter = np.random.default_rng(0).normal(0, noise_m, (2, len(seconds)))
    lon = origin[1] + (east + jitter) / METRES_PER_DEGREE / np.cos(np.radians(origin[0]))
    time = START_MS + np.round(seconds * 1000)
    return Fixes.of([("a", "")], time=time, lat=origin[0] + north / METRES_PER_DEGREE, lon=(lon + 180) % 360 - 180)


def shift(fixes, rows, north_m):
    """A copy with some rows moved."""
    moved = Fixes(fixes.tracks, fixes.rows.copy())
    moved.rows["lat"][rows] += north_m / METRES_PER_DEGREE
    return moved


def offset_s(moment):
    return moment.timestamp() - START_MS / 1000


def segments_of(model, fixes):
    return [event for event in events_of(model, fixes) if isinstance(event, Segment)]
