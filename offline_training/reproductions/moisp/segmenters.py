"""Table 4: five ways to find a trip's change points, each as indices of its fixes, and how they are scored."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from offline_training.evaluation.changes import MATCH_M, Changes, match_changes
from offline_training.evaluation.steps import distances_m
from offline_training.reproductions.moisp.preprocessing import Trip
from stream_app.engine.compiled import Array, compiled
from stream_app.engine.geo import metres, seconds
from stream_app.engine.moisp import segmentation
from stream_app.engine.moisp.segmentation import CERTAIN_MM, MOST_UNCERTAIN, SHORT_MM, WALK_MPS, WALK_MPS2

# The paper gives none of these four.
FIXED_LENGTH_M, FIXED_DURATION_S = 500, 180
STAY_RADIUS_M, STAY_S = 30, 60


def fixed_length(trip: Trip) -> Array:
    return _where_changed(np.cumsum(trip.lengths_m) // FIXED_LENGTH_M)


def fixed_duration(trip: Trip) -> Array:
    return _where_changed((trip.points["time"] - trip.points["time"][0]) // (FIXED_DURATION_S * 1000))


def stay_points(trip: Trip) -> Array:
    """Liang et al.: the middle of each short stay."""
    return np.flatnonzero(_stay_middles(trip.points))


def walk_based(trip: Trip) -> Array:
    """Zheng et al.: as Algorithm 1, but each short run joins the segment before it, however many follow each other."""
    durations_s = np.diff(trip.points["time"]) / 1000
    speeds_mps, lengths_mm = trip.lengths_m[1:] / durations_s, 1000 * trip.lengths_m[1:]
    walking = (speeds_mps < WALK_MPS) & (np.abs(np.diff(speeds_mps, prepend=speeds_mps[:1])) / durations_s < WALK_MPS2)
    is_long = _run_totals(walking, lengths_mm) >= SHORT_MM
    walking = walking[np.maximum.accumulate(np.arange(len(walking)) * is_long)]
    uncertain = _run_totals(walking, lengths_mm) < CERTAIN_MM
    begins = np.diff(walking, prepend=~walking[:1])
    return _where_changed(walking & ~(uncertain & (_run_totals(uncertain, begins) > MOST_UNCERTAIN)))


def algorithm_1(trip: Trip) -> Array:
    times = np.ascontiguousarray(trip.points["time"])
    return np.searchsorted(times, segmentation.change_times(times, trip.lengths_m))


SEGMENTERS: dict[str, Callable[[Trip], Array]] = {
    "Fixed length": fixed_length,
    "Fixed duration": fixed_duration,
    "Stay points (Liang et al.)": stay_points,
    "Walk-based (Zheng et al.)": walk_based,
    "Algorithm 1": algorithm_1,
}


class Matches(NamedTuple):
    true: int
    found: int  # true changes with a predicted one near them
    predicted: int
    near: int  # predicted changes with a true one near them
    paired: int  # one to one, as `underway evaluate` matches them


def matches(trip: Trip, predicted: Array) -> Matches:
    true = trip.changes
    apart_m = distances_m(trip.points, true.repeat(len(predicted)), np.tile(predicted, len(true)))
    near = (apart_m <= MATCH_M).reshape(len(true), len(predicted))
    ours, theirs = (Changes(at - 1, np.column_stack([at, at])) for at in (predicted, true))
    paired = match_changes(theirs, ours, trip.points)
    return Matches(len(true), int(near.any(axis=1).sum()), len(predicted), int(near.any(axis=0).sum()), len(paired))


def _where_changed(values: Array) -> Array:
    return np.flatnonzero(np.diff(values)) + 1


def _run_totals(labels: Array, amounts: Array) -> Array:
    """For each entry, the total over its run of equal labels."""
    runs = np.cumsum(np.diff(labels, prepend=labels[:1]))
    totals: Array = np.bincount(runs, amounts)[runs]
    return totals


@compiled
def _stay_middles(points: Array) -> Array:
    is_middle, first = np.zeros(len(points), np.bool_), 0
    while first < len(points):
        final = first
        while final + 1 < len(points) and metres(points[first], points[final + 1]) <= STAY_RADIUS_M:
            final += 1
        if seconds(points[first], points[final]) >= STAY_S:
            is_middle[(first + final) // 2] = True
            first = final
        first += 1
    return is_middle
