"""Finds labels that are probably wrong, so that nobody trains on them unawares."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from offline_training.datasets import Dataset
from offline_training.evaluation.steps import Steps
from offline_training.modes import NOT_LEARNED, mode_code
from stream_app.engine.compiled import Array
from stream_app.files.labels import Labels

SHIFTS_H = np.arange(-14, 14.25, 0.25)
FEWEST_LABELS = 3  # fewer fit many shifts by chance
FITTING_SHARE, FITTING_S = 0.6, 300  # a label fits if the track moves for so much of it, or for so long


def audit(dataset: Dataset, modes: tuple[str, ...]) -> Iterator[str]:
    """A line for each kind of doubt, with its count."""
    labels, total = dataset.labels, len(dataset.labels.user)
    matched = np.zeros(total, bool)
    moving_s: dict[str, Array] = {}
    travel = np.array([name not in NOT_LEARNED for name in labels.mode.tolist()])
    for (user, _), fixes in dataset.tracks():
        own, times = labels.user == user, fixes["time"]
        matched[own] |= times.searchsorted(labels.end[own], "right") > times.searchsorted(labels.start[own])
        if (own & travel).sum() >= FEWEST_LABELS:
            found = _moving_s(Steps.of(fixes), labels.start[own & travel], labels.end[own & travel])
            moving_s[user] = np.maximum(moving_s.get(user, 0), found)

    if overlapping := _overlapping(labels):
        yield f"{overlapping:,} of {total:,} labels overlap an earlier one; where their modes differ, neither is used"
    if unmatched := total - int(matched.sum()):
        yield f"{unmatched:,} of {total:,} labels match no fixes"
    shifted: dict[float, list[str]] = {}
    for user, by_shift in moving_s.items():
        if shift_h := _likely_shift_h(by_shift, (labels.end - labels.start)[travel & (labels.user == user)] / 1000):
            shifted.setdefault(shift_h, []).append(user)
    for shift_h, users in shifted.items():
        count, way = np.isin(labels.user, users).sum(), "later" if shift_h > 0 else "earlier"
        yield (
            f"{count:,} labels (of {_some(users)}) seem to be in another time zone, as they fit the fixes "
            f"{abs(shift_h):g} h {way}: give all times their offset, or set --timezone"
        )
    others = Counter(name for name in labels.mode[travel].tolist() if mode_code(name, modes) == len(modes))
    if others:
        names = [f"{name} ({count:,})" for name, count in others.most_common()]
        yield f"{others.total():,} labels are left out because their mode is not in --modes: {_some(names)}"


def _overlapping(labels: Labels) -> int:
    count = 0
    for user in np.unique(labels.user):
        own = np.flatnonzero(labels.user == user)
        own = own[np.argsort(labels.start[own], kind="stable")]
        count += int((labels.start[own][1:] < np.maximum.accumulate(labels.end[own])[:-1]).sum())
    return count


def _moving_s(steps: Steps, starts: Array, ends: Array) -> Array:
    """For each shift of the clock and each label, how long the track moves within the label."""
    so_far_s = np.append(0, np.cumsum(steps.weights_s * steps.moving))
    times, shifts_ms = steps.fixes["time"].astype("f8"), SHIFTS_H[:, None] * 3_600_000
    within_s: Array = np.interp(ends + shifts_ms, times, so_far_s) - np.interp(starts + shifts_ms, times, so_far_s)
    return within_s


def _likely_shift_h(moving_s: Array, durations_s: Array) -> float:
    """The shift under which the labels fit well and far better than as they are, or else 0."""
    totals_s = moving_s.sum(axis=1)
    fitting = (moving_s > np.minimum(FITTING_SHARE * durations_s, FITTING_S)).sum(axis=1)
    best, unshifted = totals_s.argmax(), len(SHIFTS_H) // 2
    is_better = totals_s[best] > 1.5 * totals_s[unshifted] and fitting[best] >= FEWEST_LABELS + fitting[unshifted]
    return float(SHIFTS_H[best]) if is_better else 0.0


def _some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
