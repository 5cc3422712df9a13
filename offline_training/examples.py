"""What a classifier learns from: the very pieces that it is asked about in serving, with their true modes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from offline_training.datasets import UNLABELLED, Dataset
from stream_app.engine import shapes
from stream_app.engine.compiled import Array
from stream_app.engine.core import whole_tracks
from stream_app.engine.fixes import Fixes
from stream_app.engine.labelling import durations_s, triage
from stream_app.engine.method import PIECE, POINT, Pieces, Segmenter
from stream_app.engine.tracker import Tracker
from stream_app.errors import UnderwayError

FEWEST_EXAMPLES = 3
HEAVIEST_S = 600
LEAST_SHARE = 0.5  # of a piece's duration, for its commonest true mode


@dataclass(frozen=True)
class Examples:
    """Pieces, and for each its user and its true mode as an index into a list of modes."""

    pieces: Pieces
    users: Array
    modes: Array

    @classmethod
    def of(cls, examples: Sequence[tuple[Array, float, str, int]]) -> Self:
        """From each example's rows of `POINT`, UTC offset, user and mode."""
        points, offsets_s, users, modes = zip(*examples, strict=True) if examples else ((), (), (), ())
        rows, sizes = np.zeros(len(examples), PIECE), np.array([len(part) for part in points], "i8")
        rows["stop"], rows["fix_count"], rows["utc_offset_s"] = np.cumsum(sizes), sizes, offsets_s
        rows["first"] = rows["stop"] - sizes
        pieces = Pieces(rows, np.concatenate([np.empty(0, POINT), *points], dtype=POINT))
        return cls(pieces, np.array(users, str), np.array(modes, "i8"))

    def __len__(self) -> int:
        return len(self.modes)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(Pieces(self.pieces.rows[index], self.pieces.points), self.users[index], self.modes[index])

    def learnable(self, modes: Sequence[str]) -> tuple[Self, tuple[str, ...]]:
        """The modes that have enough examples to learn from, and those examples, numbered by the shorter list."""
        codes = np.flatnonzero(np.bincount(self.modes, minlength=len(modes)) >= FEWEST_EXAMPLES)
        if len(codes) < 2:
            raise UnderwayError(
                f"training needs {FEWEST_EXAMPLES} or more labelled segments in each of two modes, and there are "
                f"{len(self)} in all: add data, and check that the labels' times match the fixes'"
            )
        kept = self[np.isin(self.modes, codes)]
        return replace(kept, modes=np.searchsorted(codes, kept.modes)), tuple(modes[code] for code in codes.tolist())

    def balanced_draw(self, most: int, seed: int) -> Array:
        """Indices to train on: as many of each mode, as all count alike in a score, and long pieces more often."""
        random, codes = np.random.default_rng(seed), np.unique(self.modes)
        weights_s = np.minimum(durations_s(self.pieces), HEAVIEST_S)
        size = min(most, 4 * len(self)) // len(codes)
        members = [np.flatnonzero(self.modes == code) for code in codes]
        return np.concatenate([random.choice(own, size, p=weights_s[own] / weights_s[own].sum()) for own in members])


def served_examples(dataset: Dataset, segmenter: Segmenter, modes: Sequence[str]) -> Examples:
    """The pieces that the engine asks a classifier about, if one true mode fills most of each."""
    by_user: dict[str, list[tuple[Array, float]]] = {}
    for user, points, offset_s in _asked_pieces(dataset.fixes, segmenter):
        by_user.setdefault(user, []).append((points, offset_s))
    examples = []
    for user, pieces in by_user.items():
        found = _main_modes(dataset, user, [points["time"] for points, _ in pieces], modes)
        examples += [(*piece, user, mode) for piece, mode in zip(pieces, found, strict=True) if mode != UNLABELLED]
    return Examples.of(examples)


def _asked_pieces(fixes: Fixes, segmenter: Segmenter) -> Iterator[tuple[str, Array, float]]:
    tracker = Tracker(segmenter)
    for batch in whole_tracks(fixes):
        for _, _, pieces in tracker.advance(batch).rounds:
            _, asked = triage(pieces, shapes.measure(pieces).distances_m)
            for slot, first, stop, offset_s in pieces.rows[["slot", "first", "stop", "utc_offset_s"]][asked].tolist():
                yield tracker.tracks[slot][0], pieces.points[first:stop], offset_s
        for track in batch.tracks[:-1]:
            tracker.forget(track)


def _main_modes(dataset: Dataset, user: str, times: Sequence[Array], modes: Sequence[str]) -> list[int]:
    """Samples each piece's span evenly, since a label may begin or end between two fixes."""
    shares = (np.arange(20) + 0.5) / 20
    starts, ends = np.array([(piece[0], piece[-1]) for piece in times]).T
    samples, back = np.unique(starts[:, None] + np.outer(ends - starts, shares).astype("i8"), return_inverse=True)
    codes = dataset.true_modes(user, samples, modes)[back].reshape(len(times), len(shares))
    filled = (codes[:, :, None] == np.arange(len(modes))).mean(axis=1)
    main: list[int] = np.where(filled.max(axis=1) > LEAST_SHARE, filled.argmax(axis=1), UNLABELLED).tolist()
    return main
