"""Counts that add up over tracks, users and folds, and the scores that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self, TypeAlias

import numpy as np

from offline_training.datasets import UNLABELLED, paint
from offline_training.evaluation.changes import find_changes, match_changes
from offline_training.evaluation.predictions import Prediction
from offline_training.evaluation.steps import LONGEST_STEP_S, Steps, in_beijing
from offline_training.modes import PAPER_MODES, top_speed_mps
from stream_app.engine.compiled import Array

Scores: TypeAlias = dict[str, float | None]

LIVE_WITHIN_MS = 60_000
CONFIDENCE_BINS = 10
INTERVALS_S = (2, 5, 15, 45, 120)  # the upper edges of all the bands of sampling interval but the last
MEANINGS = {
    "macro_f1": "mean F1 of the modes, by time: the headline",
    "accuracy": "share of the time with the right mode",
    "accuracy_by_distance": "the same by distance, for walk, bike, bus and car in Beijing",
    "change_precision": "predicted changes of mode that match a true one",
    "change_recall": "true changes of mode that were found",
    "change_f1": "the harmonic mean of those two",
    "segments_per_leg": "segments for each true leg; about 1 is best",
    "scored_hours": "labelled time in motion",
    "true_changes": "changes of mode in the labels",
    "live_macro_f1": "macro_f1 of the live labels known within a minute",
    "delay_median_s": "from a true change until the segment that it ends is out",
    "delay_p90_s": "the same, for nine changes in ten",
    "calibration_error": "mean gap between confidence and being right",
}


@dataclass(frozen=True)
class Judged:
    """One track's steps with their true and predicted modes. A prediction of `len(modes)` is any other, or none."""

    steps: Steps
    prediction: Prediction
    truth: Array
    guess: Array
    scored: Array

    @classmethod
    def of(cls, steps: Steps, labelled: Array, prediction: Prediction, modes: Sequence[str]) -> Self:
        """`labelled` is the true mode at the middle of each step."""
        truth, segments = np.where(steps.durations_s > LONGEST_STEP_S, UNLABELLED, labelled), prediction.segments
        guess = paint(steps.middles_ms, segments["start"], segments["end"], segments["code"].tolist())
        guess[guess == UNLABELLED] = len(modes)
        possible = steps.lengths_m <= np.array([top_speed_mps(mode) for mode in modes])[truth] * steps.durations_s
        return cls(steps, prediction, truth, guess, (truth != UNLABELLED) & steps.moving & possible)


@dataclass(frozen=True)
class Tally:
    """A confusion matrix has a row for each true mode, a column for each predicted one, and one more column."""

    by_interval_s: Array  # a confusion matrix for each band
    by_distance_m: Array  # in Beijing
    live_s: Array
    calibration_s: Array  # for each bin: all the time, the time that was right, and the time that was expected to be
    true_changes: int
    predicted_changes: int
    delays_s: list[float]  # one for each matched change
    legs: int
    segments: int

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def by_time_s(self) -> Array:
        matrix: Array = self.by_interval_s.sum(axis=0)
        return matrix

    def scores(self, modes: Sequence[str]) -> Scores:
        by_time, hits, changes = self.by_time_s, len(self.delays_s), self.true_changes + self.predicted_changes
        paper = [code for code, mode in enumerate(modes) if mode in PAPER_MODES]
        total_s, right_s, expected_s = self.calibration_s.T
        is_live = self.live_s[:, :-1].any()
        return {
            "macro_f1": macro_f1(by_time),
            "accuracy": _ratio(by_time.trace(), by_time.sum()),
            "accuracy_by_distance": _ratio(self.by_distance_m[paper, paper].sum(), self.by_distance_m[paper].sum()),
            "change_precision": hits / max(self.predicted_changes, 1),
            "change_recall": hits / max(self.true_changes, 1),
            "change_f1": 2 * hits / max(changes, 1),
            "segments_per_leg": _ratio(self.segments, self.legs),
            **{f"f1_{modes[code]}": f1 for code, f1 in f1_by_mode(by_time).items()},
            "scored_hours": float(by_time.sum() / 3600),
            "true_changes": self.true_changes,
            "live_macro_f1": macro_f1(self.live_s) if is_live else None,
            "delay_median_s": float(np.median(self.delays_s)) if hits else None,
            "delay_p90_s": float(np.quantile(self.delays_s, 0.9)) if hits else None,
            "calibration_error": _ratio(np.abs(right_s - expected_s).sum(), total_s.sum()),
        }


def shown(score: float | None) -> str:
    if score is None:
        return "-"
    return f"{score:,.0f}" if isinstance(score, int) or abs(score) >= 30 else f"{score:.3f}"


def scores_as_text(scores: Scores) -> str:
    return "\n".join(f"{key:21}{shown(score):>7}  {MEANINGS.get(key, '')}".rstrip() for key, score in scores.items())


def f1_by_mode(confusion: Array) -> dict[int, float]:
    """For the modes that truly occur."""
    true, predicted = confusion.sum(axis=1), confusion.sum(axis=0)
    return {i: float(2 * confusion[i, i] / (true[i] + predicted[i])) for i in np.flatnonzero(true).tolist()}


def macro_f1(confusion: Array) -> float | None:
    f1 = f1_by_mode(confusion)
    return _ratio(sum(f1.values()), len(f1))


def confusion_matrix(truth: Array, guess: Array, weights: Array, mode_count: int) -> Array:
    cells = truth.astype("i8") * (mode_count + 1) + guess
    return np.bincount(cells, weights, mode_count * (mode_count + 1)).reshape(mode_count, -1).astype("f8")


def tally(track: Judged, mode_count: int) -> Tally:
    steps, scored, segments = track.steps, track.scored, track.prediction.segments
    truth, guess, at_ms = track.truth[scored], track.guess[scored], steps.middles_ms[scored]
    weights_s, bands = steps.weights_s[scored], np.searchsorted(INTERVALS_S, steps.durations_s[scored])
    by_interval_s = [
        confusion_matrix(truth, guess, weights_s * (bands == band), mode_count) for band in range(len(INTERVALS_S) + 1)
    ]
    beijing_m = (steps.lengths_m * in_beijing(steps.fixes[1:]))[scored]
    true_changes, predicted_changes, delays_s = _changes(track, mode_count)
    return Tally(
        by_interval_s=np.array(by_interval_s),
        by_distance_m=confusion_matrix(truth, guess, beijing_m, mode_count),
        live_s=confusion_matrix(truth, _live_guesses(track.prediction.live, at_ms, mode_count), weights_s, mode_count),
        calibration_s=_calibration(_confidences(segments, at_ms), truth == guess, weights_s),
        true_changes=true_changes,
        predicted_changes=predicted_changes,
        delays_s=delays_s,
        legs=int(((np.diff(truth) != 0) | (np.diff(at_ms) > LONGEST_STEP_S * 1000)).sum()) + (len(truth) > 0),
        segments=int((at_ms.searchsorted(segments["end"], "right") > at_ms.searchsorted(segments["start"])).sum()),
    )


def _changes(track: Judged, other: int) -> tuple[int, int, list[float]]:
    """How many are true and how many predicted, and for each match how long the segment that it ends took to come."""
    fixes, segments = track.steps.fixes, track.prediction.segments
    true = find_changes(track.truth, fixes["time"], other)
    predicted = find_changes(np.where(track.truth == UNLABELLED, UNLABELLED, track.guess), fixes["time"], other)
    true_index, predicted_index = match_changes(true, predicted, fixes).T
    ended = np.searchsorted(segments["end"], track.steps.middles_ms[predicted.last_steps[predicted_index]])
    delays_ms = segments["emitted"][ended] - fixes["time"][true.ends[true_index]].mean(axis=1)
    return len(true.ends), len(predicted.ends), (delays_ms / 1000).tolist()


def _live_guesses(live: Array, at_ms: Array, other: int) -> Array:
    about = np.searchsorted(live["start"], at_ms, "right")
    emitted = np.searchsorted(live["emitted"], at_ms + LIVE_WITHIN_MS, "right")
    return np.append(other, live["code"])[np.minimum(about, emitted)]


def _confidences(segments: Array, at_ms: Array) -> Array:
    """Zero where no segment covers the time."""
    index = np.searchsorted(segments["end"], at_ms)
    covered = np.append(segments["start"], np.inf)[index] <= at_ms
    return np.where(covered, np.append(segments["confidence"], 0)[index], 0)


def _calibration(confidences: Array, right: Array, weights_s: Array) -> Array:
    bins = np.minimum(confidences * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype("i8")
    return np.column_stack([np.bincount(bins, weights_s * part, CONFIDENCE_BINS) for part in (1, right, confidences)])


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
