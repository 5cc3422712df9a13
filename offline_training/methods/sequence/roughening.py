"""Copies of real recordings, as other phones might have made them."""

from dataclasses import replace

import numpy as np

from offline_training.datasets import Dataset
from stream_app.engine.fixes import Fixes
from stream_app.engine.geo import METRES_PER_DEGREE

COPIES = 2
SPELL_MS = 3 * 3_600_000  # a copy changes its habits this often


def with_rough_copies(dataset: Dataset, random: np.random.Generator) -> list[Dataset]:
    return [dataset, *(roughened(dataset, random) for _ in range(COPIES))]


def roughened(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """The same journeys: sparser, noisier, and a little faster or slower."""
    rows = dataset.fixes.by_track().rows
    is_first = (np.diff(rows["track"], prepend=-1) != 0) | (np.diff(rows["time"] // SPELL_MS, prepend=-1) != 0)
    spell, count = is_first.cumsum() - 1, is_first.sum()
    interval_ms = 1000 * random.choice([1, 1, 2, 3, 5, 10, 15, 20, 30, 30, 30, 45, 60], count)
    beats = (rows["time"] + random.integers(60_000, size=count)[spell]) // interval_ms[spell]
    kept = is_first | (np.diff(beats, prepend=-1) != 0)
    kept &= is_first | (random.random(len(rows)) > random.choice([0, 0, 0.1, 0.4], count)[spell])
    rows, spell, is_first = rows[kept], spell[kept], is_first[kept]
    moved = is_first | (np.diff(rows["lat"], prepend=0) != 0) | (np.diff(rows["lon"], prepend=0) != 0)
    fresh = np.maximum.accumulate(np.where(moved, np.arange(len(rows)), 0))  # a repeat stays a repeat
    noise_m = random.choice([0, 0, 0, 0.5, 1, 2, 4, 8], count)[spell]
    stretch = random.normal(1, 0.07, count)[spell]
    for name, metres in (("lon", METRES_PER_DEGREE * np.cos(np.radians(rows["lat"]))), ("lat", METRES_PER_DEGREE)):
        origin = rows[name][is_first][spell]
        rows[name] = (origin + stretch * (rows[name] - origin) + noise_m * random.normal(size=len(rows)) / metres)[
            fresh
        ]
    rows["accuracy_m"][(random.random(count) < 0.25)[spell]] = np.nan
    return replace(dataset, fixes=Fixes(dataset.fixes.tracks, rows))
