"""Labelled ticks for training: the engine's own filter and features, over recordings and roughened copies of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from offline_training.datasets import UNLABELLED, Dataset
from offline_training.modes import top_speed_mps
from stream_app.engine.compiled import Array
from stream_app.engine.core import whole_tracks
from stream_app.engine.fixes import Fixes
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.method import CHANGE, Findings
from stream_app.engine.sequence.ticks import FEATURE_COUNT, FEATURES, MOTION, ticks_of
from stream_app.engine.tracker import Tracker

CONTEXT = 20  # unlabelled ticks that are kept on each side of labelled ones
SPELL_MS = 3 * 3_600_000  # a roughened copy changes its habits this often

EXAMPLE = np.dtype(
    [
        ("features", "f2", FEATURE_COUNT),
        ("mode", "i2"),
        ("weight", "f4"),
        ("user", "i4"),
        ("start", "i8"),
        ("end", "i8"),
    ]
)


def column(examples: Array, name: str) -> Array:
    return examples["features"][:, list(FEATURES.fields or ()).index(name)].astype("f4")


class _Recorder:
    """A segmenter that finds nothing, and keeps the ticks."""

    state = np.dtype([("motion", MOTION)])

    def __init__(self) -> None:
        self.found: list[tuple[Array, Array]] = []

    def follow(self, steps: Array, states: Array) -> Findings:
        self.found.append(ticks_of(steps, states))
        return Findings(np.empty(0, CHANGE))


def examples_of(dataset: Dataset, modes: Sequence[str]) -> Array:
    """Rows of `EXAMPLE`, one track after another."""
    labels = dataset.labels
    if "walk" in modes:  # the engine finds stays by rule; to the network they are time on foot
        dataset = replace(dataset, labels=labels._replace(mode=np.where(labels.mode == "still", "walk", labels.mode)))
    examples = _ticks(dataset.fixes)
    users = {user: number for number, user in enumerate(sorted({user for user, _ in dataset.fixes.tracks}))}
    for own in np.split(examples, np.flatnonzero(np.diff(examples["user"])) + 1) if len(examples) else ():
        user = dataset.fixes.tracks[own["user"][0]][0]
        own["mode"], own["user"] = dataset.true_modes(user, (own["start"] + own["end"]) // 2, modes), users[user]
    speeds = 12 * column(examples, "linear_speed")
    too_fast = speeds > np.array([top_speed_mps(mode) for mode in modes])[examples["mode"]]
    examples["mode"][column(examples, "new_trip") > 0] = UNLABELLED
    examples["weight"] = np.sqrt(np.minimum(examples["end"] - examples["start"], 120_000) / 10_000)
    examples["weight"] *= np.where(too_fast | (column(examples, "recent_speed") < -1.4), 0.3, 1)
    labelled = examples["mode"] != UNLABELLED
    return examples[np.convolve(labelled, np.ones(2 * CONTEXT + 1))[CONTEXT:-CONTEXT] > 0]


def _ticks(fixes: Fixes) -> Array:
    """Examples without modes, whose `user` is still the number of the track."""
    recorder, parts = _Recorder(), [np.empty(0, EXAMPLE)]
    tracker, numbers = Tracker(recorder), {track: number for number, track in enumerate(fixes.tracks)}
    for batch in whole_tracks(fixes):
        for _ in tracker.advance(batch).rounds:
            pass
        for ticks, features in recorder.found:
            part = np.zeros(len(ticks), EXAMPLE)
            part["features"], part["start"], part["end"] = features, ticks["start"], ticks["end"]
            slots, index = np.unique(ticks["slot"], return_inverse=True)
            part["user"] = np.array([numbers[tracker.tracks[slot]] for slot in slots.tolist()], int)[index]
            parts.append(part)
        recorder.found.clear()
        for track in batch.tracks[:-1]:
            tracker.forget(track)
    return np.concatenate(parts)


def roughened(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """The same journeys as other phones might have seen them: sparser, noisier, and a little faster or slower."""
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
