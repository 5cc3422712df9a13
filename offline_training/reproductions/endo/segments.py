"""What the paper classifies: each label's stretch of track, whole or in windows, clean or noisy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from offline_training.datasets import Dataset
from offline_training.examples import Examples
from stream_app.engine.compiled import Array
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.limits import FEWEST_POINTS
from stream_app.engine.method import POINT, Pieces

MODES = ("walk", "bus", "car", "bike", "taxi", "subway", "train")
FEWEST_LABELS = 11  # for each user
WINDOW_MS = 180_000
WINDOW_COUNT = 14_019  # as many as the paper's Kanto data has


def labelled_segments(dataset: Dataset) -> Examples:
    """An example for each label of the seven modes that has fixes."""
    return Examples.of([(points, 0.0, user, mode) for points, user, mode in _stretches(dataset)])


def windows(segments: Examples, seed: int) -> Examples:
    """The segments cut every three minutes, and at most `WINDOW_COUNT` of the parts drawn at random."""
    parts = []
    for row, user, mode in zip(segments.pieces.rows, segments.users.tolist(), segments.modes.tolist(), strict=True):
        points = segments.pieces.points[row["first"] : row["stop"]]
        cuts = np.flatnonzero(np.diff((points["time"] - points["time"][0]) // WINDOW_MS)) + 1
        parts += [(part, 0.0, user, mode) for part in np.split(points, cuts) if len(part) >= FEWEST_POINTS]
    drawn = np.random.default_rng(seed).permutation(len(parts))[:WINDOW_COUNT]
    return Examples.of([parts[i] for i in np.sort(drawn)])


def noisy(examples: Examples, sigma_m: float, seed: int) -> Examples:
    """With independent Gaussian error added to each fix, to the east and to the north."""
    points = examples.pieces.points.copy()
    east, north = np.random.default_rng(seed).normal(0, sigma_m / METRES_PER_DEGREE, (2, len(points)))
    points["lon"] += east / np.cos(np.radians(points["lat"]))
    points["lat"] += north
    return replace(examples, pieces=Pieces(examples.pieces.rows, points))


def _stretches(dataset: Dataset) -> Iterator[tuple[Array, str, int]]:
    for (user, _), rows in dataset.tracks():
        labels = dataset.labels_of(user)
        if len(labels.mode) < FEWEST_LABELS:
            continue
        points = np.zeros(len(rows), POINT)
        points[["time", "lat", "lon"]] = rows[["time", "lat", "lon"]]
        firsts, stops = np.searchsorted(rows["time"], labels.start), np.searchsorted(rows["time"], labels.end, "right")
        for first, stop, mode in zip(firsts, stops, labels.mode.tolist(), strict=True):
            if mode in MODES and stop - first >= FEWEST_POINTS:
                yield points[first:stop], user, MODES.index(mode)
