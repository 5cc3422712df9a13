"""Labelled ticks for training, made by the engine's own filter, features and cuts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from offline_training.datasets import UNLABELLED, Dataset
from offline_training.modes import top_speed_mps
from stream_app.engine import shapes
from stream_app.engine.compiled import Array
from stream_app.engine.core import whole_tracks
from stream_app.engine.labelling import triage
from stream_app.engine.method import CHANGE, Findings, Pieces, Segmenter
from stream_app.engine.sequence.ticks import FEATURE_COUNT, FEATURES, MOTION, ticks_of, ticks_of_pieces
from stream_app.engine.tracker import Tracker

CONTEXT = 20  # unlabelled ticks that are kept on each side of labelled ones
IDLE = -1.4  # as `recent_speed`: about 0.4 m/s

EXAMPLE = np.dtype(
    [
        ("features", "f2", FEATURE_COUNT),
        ("mode", "i2"),  # or UNLABELLED
        ("weight", "f4"),  # how much it matters
        ("duration_s", "f4"),
        ("middle", "i8"),
        ("track", "i4"),
        ("opens", "?"),  # the first of its piece
    ]
)


def column(examples: Array, name: str) -> Array:
    return examples["features"][:, (FEATURES.names or ()).index(name)].astype("f4")


def track_examples(dataset: Dataset, modes: Sequence[str]) -> Array:
    """Rows of `EXAMPLE` for the first pass: whole tracks, less the long stretches without labels."""
    recorder = _Recorder()
    examples = _labelled(dataset, modes, recorder, recorder.take)
    is_labelled = examples["mode"] != UNLABELLED
    return examples[np.convolve(np.append(is_labelled, 0), np.ones(2 * CONTEXT + 1))[CONTEXT : -CONTEXT - 1] > 0]


def piece_examples(dataset: Dataset, modes: Sequence[str], segmenter: Segmenter) -> Array:
    """Rows of `EXAMPLE` for the second pass: the pieces that it would be asked about under this segmenter."""
    return _labelled(dataset, modes, segmenter, _asked)


class _Recorder:
    """A segmenter that finds nothing, and keeps the ticks."""

    state = np.dtype([("motion", MOTION)])

    def __init__(self) -> None:
        self.kept: list[Array] = []

    def follow(self, steps: Array, states: Array) -> Findings:
        self.kept.append(_examples(*ticks_of(steps, states)))
        return Findings(np.empty(0, CHANGE))

    def take(self, _: Pieces) -> Array:
        return self.kept.pop() if self.kept else np.empty(0, EXAMPLE)


def _asked(pieces: Pieces) -> Array:
    _, asked = triage(pieces, shapes.measure(pieces).distances_m)
    ticks, features, bounds = ticks_of_pieces(Pieces(pieces.rows[asked], pieces.points))
    examples = _examples(ticks, features)
    examples["opens"][bounds[bounds < len(examples)]] = True
    return examples


def _examples(ticks: Array, features: Array) -> Array:
    """Without modes, and with slots for tracks."""
    examples = np.zeros(len(ticks), EXAMPLE)
    examples["features"], examples["track"] = features, ticks["slot"]
    examples["duration_s"], examples["middle"] = (
        (ticks["end"] - ticks["start"]) / 1000,
        (ticks["start"] + ticks["end"]) // 2,
    )
    return examples


def _labelled(dataset: Dataset, modes: Sequence[str], segmenter: Segmenter, take: Callable[[Pieces], Array]) -> Array:
    labels = dataset.labels
    if "walk" in modes:  # the engine finds stays by rule; to the networks they are time on foot
        dataset = replace(dataset, labels=labels._replace(mode=np.where(labels.mode == "still", "walk", labels.mode)))
    examples = np.concatenate([np.empty(0, EXAMPLE), *_run(dataset, segmenter, take)])
    tracks, firsts = np.unique(examples["track"], return_index=True)
    for track, own in zip(tracks, np.split(examples, firsts)[1:], strict=True):
        own["mode"] = dataset.true_modes(dataset.fixes.tracks[track][0], own["middle"], modes)
    examples["mode"][column(examples, "new_trip") > 0] = UNLABELLED
    too_fast = (
        12 * column(examples, "linear_speed") > np.array([top_speed_mps(mode) for mode in modes])[examples["mode"]]
    )
    doubtful = too_fast | (column(examples, "recent_speed") < IDLE)
    examples["weight"] = np.sqrt(np.minimum(examples["duration_s"], 120) / 10) * np.where(doubtful, 0.3, 1)
    examples["weight"][examples["mode"] == UNLABELLED] = 0
    return examples


def _run(dataset: Dataset, segmenter: Segmenter, take: Callable[[Pieces], Array]) -> Iterator[Array]:
    tracker, numbers = Tracker(segmenter), {track: number for number, track in enumerate(dataset.fixes.tracks)}
    for batch in whole_tracks(dataset.fixes):
        for done in tracker.advance(batch).rounds:
            examples = take(done.pieces)
            slots, index = np.unique(examples["track"], return_inverse=True)
            examples["track"] = np.array([numbers[tracker.tracks[slot]] for slot in slots.tolist()], int)[index]
            yield examples
        for track in batch.tracks[:-1]:
            tracker.forget(track)
