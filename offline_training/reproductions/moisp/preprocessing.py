"""The paper's trips and true segments. Unlike the engine, this filters by the true labels, as the paper does."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pyproj import Geod

from offline_training.datasets import UNLABELLED, Dataset
from offline_training.evaluation.steps import LONGEST_STEP_S, in_beijing
from offline_training.examples import Examples
from offline_training.modes import PAPER_MODES, top_speed_mps
from stream_app.engine.compiled import Array
from stream_app.engine.method import POINT
from stream_app.engine.moisp.features import Geodesics

TOP_SPEEDS_MPS = np.array([top_speed_mps(mode) for mode in PAPER_MODES])
TOP_ACCELERATIONS_MPS2 = np.array([3.0, 3.0, 2.0, 10.0])
FEWEST_FIXES = 10
BEIJING_OFFSET_S = 8 * 3600
WGS84 = Geod(ellps="WGS84")


class Trip(NamedTuple):
    """Each array has an entry for each fix. Lengths and bearings are of the step that leads to it."""

    user: str
    points: Array
    modes: Array
    lengths_m: Array
    bearings_deg: Array

    @property
    def changes(self) -> Array:
        """The first fix in each new mode."""
        return np.flatnonzero(np.diff(self.modes)) + 1


def paper_trips(dataset: Dataset) -> Iterator[Trip]:
    for (user, _), fixes in dataset.tracks():
        modes = dataset.true_modes(user, fixes["time"], PAPER_MODES)
        kept = np.flatnonzero((modes != UNLABELLED) & in_beijing(fixes))
        for index in np.split(kept, np.flatnonzero(np.diff(fixes["time"][kept]) > LONGEST_STEP_S * 1000) + 1):
            if len(index) >= FEWEST_FIXES:
                yield _without_outliers(user, fixes[index], modes[index])


def true_segments(trips: list[Trip]) -> tuple[Examples, Geodesics]:
    spans = [
        (trip, slice(first, stop))
        for trip in trips
        for first, stop in pairwise([0, *trip.changes, len(trip.modes)])
        if stop - first >= FEWEST_FIXES
    ]
    examples = [(trip.points[span], BEIJING_OFFSET_S, trip.user, trip.modes[span.start]) for trip, span in spans]
    lengths_m = np.concatenate([np.empty(0), *(trip.lengths_m[span] for trip, span in spans)])
    bearings_deg = np.concatenate([np.empty(0), *(trip.bearings_deg[span] for trip, span in spans)])
    return Examples.of(examples), Geodesics(lengths_m, bearings_deg)


def _without_outliers(user: str, fixes: Array, modes: Array) -> Trip:
    """The paper measures each point and then removes outliers, so an outlier takes its step's time and length along."""
    lat, lon, durations_ms = fixes["lat"], fixes["lon"], np.diff(fixes["time"])
    bearings_deg, _, lengths_m = WGS84.inv(lon[:-1], lat[:-1], lon[1:], lat[1:])
    speeds_mps = 1000 * lengths_m / durations_ms
    accelerations_mps2 = 1000 * np.abs(np.diff(speeds_mps, prepend=speeds_mps[0])) / durations_ms
    possible = (speeds_mps <= TOP_SPEEDS_MPS[modes[1:]]) & (accelerations_mps2 <= TOP_ACCELERATIONS_MPS2[modes[1:]])
    kept = np.append(True, possible)
    points = np.zeros(kept.sum(), POINT)
    points["lat"], points["lon"] = lat[kept], lon[kept]
    points["time"] = fixes["time"][0] + np.append(0, np.cumsum(durations_ms[possible]))
    return Trip(user, points, modes[kept], np.append(0, lengths_m[possible]), np.append(0, bearings_deg[possible]))
