"""Finds labels that are probably wrong, so that nobody trains on them unawares."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from offline_training.datasets import Dataset
from offline_training.evaluation.steps import Steps
from offline_training.modes import NOT_LEARNED, mode_code
from stream_app.engine.compiled import Array

SHIFTS_H = np.arange(-14, 14.25, 0.25)
FEWEST_LABELS = 3  # fewer fit many shifts by chance
FITTING_SHARE, FITTING_S = 0.6, 300  # a label fits if the track moves for so much of it, or for so long


def audit(dataset: Dataset, modes: tuple[str, ...]) -> Iterator[str]:
    """A line for each kind of doubt, with its count. Every user must have labels."""
    labels, total = dataset.labels, len(dataset.labels.user)
    travel, matched = ~np.isin(labels.mode, NOT_LEARNED), np.zeros(total, bool)
    shifts_h: dict[str, float] = {}
    for (user, _), fixes in dataset.tracks():
        own, times = dataset.label_rows[user], fixes["time"]
        matched[own] |= times.searchsorted(labels.end[own], "right") > times.searchsorted(labels.start[own])
        if shifts_h.get(user) != 0:  # one device that fits is enough
            own = own[travel[own]]
            shifts_h[user] = _likely_shift_h(Steps.of(fixes), labels.start[own], labels.end[own])

    overlapping = sum(
        (labels.start[own][1:] < np.maximum.accumulate(labels.end[own])[:-1]).sum()
        for own in dataset.label_rows.values()
    )
    if overlapping:
        yield f"{overlapping:,} of {total:,} labels overlap an earlier one; where their modes differ, neither is used"
    if unmatched := total - int(matched.sum()):
        yield f"{unmatched:,} of {total:,} labels match no fixes"
    for shift_h in sorted(set(shifts_h.values()) - {0}):
        users = [user for user in shifts_h if shifts_h[user] == shift_h]
        count, way = np.isin(labels.user, users).sum(), "later" if shift_h > 0 else "earlier"
        yield (
            f"{count:,} labels (of {_some(users)}) seem to be in another time zone, as they fit the fixes "
            f"{abs(shift_h):g} h {way}: give all times their offset, or set --timezone"
        )
    others = Counter(name for name in labels.mode[travel].tolist() if mode_code(name, modes) == len(modes))
    if others:
        names = [f"{name} ({count:,})" for name, count in others.most_common()]
        yield f"{others.total():,} labels are left out because the model has no such mode: {_some(names)}"


def _likely_shift_h(steps: Steps, starts: Array, ends: Array) -> float:
    """The shift of the clock under which labels cover far more of a track's movement than as they are, or else 0."""
    so_far_s = np.append(0, np.cumsum(steps.weights_s * steps.moving))
    times, shifts_ms = steps.fixes["time"].astype("f8"), SHIFTS_H[:, None] * 3_600_000
    moving_s = np.interp(ends + shifts_ms, times, so_far_s) - np.interp(starts + shifts_ms, times, so_far_s)
    totals_s = moving_s.sum(axis=1)
    fitting = (moving_s > np.minimum(FITTING_SHARE * (ends - starts) / 1000, FITTING_S)).sum(axis=1)
    best, unshifted = totals_s.argmax(), len(SHIFTS_H) // 2
    is_better = totals_s[best] > 1.5 * totals_s[unshifted] and fitting[best] >= FEWEST_LABELS + fitting[unshifted]
    return float(SHIFTS_H[best]) if is_better else 0.0


def _some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
