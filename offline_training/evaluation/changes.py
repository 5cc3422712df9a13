"""Changes of mode, and which predicted ones match true ones."""

from typing import NamedTuple

import numpy as np

from offline_training.evaluation.steps import LONGEST_STEP_S, distances_m
from stream_app.engine.compiled import Array

MATCH_M, MATCH_S = 150, 600


class Changes(NamedTuple):
    last_steps: Array
    """The last step in the old mode."""

    ends: Array
    """Two fixes for each: the last of the old mode, and the first of the new."""


def find_changes(codes: Array, times: Array, other: int) -> Changes:
    """The changes within trips, from each step's mode. Negative codes are passed over."""
    known, others = np.flatnonzero((codes >= 0) & (codes < other)), np.flatnonzero(codes == other)
    old, new = known[:-1], known[1:]
    changed = (codes[old] != codes[new]) & (times[new] - times[old + 1] <= LONGEST_STEP_S * 1000)
    ends = np.column_stack([old[changed] + 1, new[changed]])
    # A stay or a hole between two modes is one change, at its middle.
    first, stop = np.searchsorted(others, ends).T
    ends[stop > first] = others[((first + stop) // 2)[stop > first], None]
    return Changes(old[changed], ends)


def match_changes(true: Changes, predicted: Changes, fixes: Array) -> Array:
    """Rows of a true change's index and that of the first predicted one near it that is still free."""
    true_ms, predicted_ms = fixes["time"][true.ends], fixes["time"][predicted.ends]
    firsts = np.searchsorted(predicted_ms[:, 1], true_ms[:, 0] - MATCH_S * 1000)
    stops = np.searchsorted(predicted_ms[:, 0], true_ms[:, 1] + MATCH_S * 1000, "right")
    matches: dict[int, int] = {}
    for i, ends in enumerate(true.ends):
        for k in range(firsts[i], stops[i]):
            if k not in matches and distances_m(fixes, ends.repeat(2), np.tile(predicted.ends[k], 2)).min() <= MATCH_M:
                matches[k] = i
                break
    return np.array([(i, k) for k, i in matches.items()], "i8").reshape(-1, 2)
