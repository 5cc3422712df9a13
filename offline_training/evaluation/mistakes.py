"""The stretches of a track that went most wrong, kept for the report's timelines."""

from typing import NamedTuple

import numpy as np

from offline_training.evaluation.measures import Judged
from offline_training.evaluation.steps import LONGEST_STEP_S
from stream_app.engine.compiled import Array

MOST_PER_TRACK = 2  # so that one user's bad labels do not fill the report
LONGEST_MS = 3 * 3_600_000


class Mistake(NamedTuple):
    """A stretch of labelled travel. `times_ms` is one longer than the arrays that follow it, which describe steps."""

    wrong_s: float
    user: str
    times_ms: Array
    speeds_mps: Array
    truth: Array
    guess: Array


def worst_mistakes(user: str, track: Judged) -> list[Mistake]:
    steps, scored = track.steps, np.flatnonzero(track.scored)
    wrong_s = steps.weights_s * (track.truth != track.guess)
    trips = np.split(scored, np.flatnonzero(np.diff(steps.middles_ms[scored]) > LONGEST_STEP_S * 1000) + 1)
    stretches = [part for trip in trips if len(trip) for part in _parts(trip, steps.middles_ms[trip])]
    mistakes = []
    for stretch in sorted(stretches, key=lambda stretch: -wrong_s[stretch].sum())[:MOST_PER_TRACK]:
        shown = np.arange(stretch[0], stretch[-1] + 1)
        times_ms = steps.fixes["time"][np.append(shown, shown[-1] + 1)]
        speeds_mps = steps.lengths_m[shown] / steps.durations_s[shown]
        if total_s := float(wrong_s[stretch].sum()):
            mistakes.append(Mistake(total_s, user, times_ms, speeds_mps, track.truth[shown], track.guess[shown]))
    return mistakes


def _parts(trip: Array, times_ms: Array) -> list[Array]:
    return np.split(trip, np.flatnonzero(np.diff((times_ms - times_ms[0]) // LONGEST_MS)) + 1)
