"""Algorithm 1, one fix at a time. The step numbers are the paper's.

The paper makes three passes over a whole trip. Here each pass hands the next what it can no longer take back:
a run once it is not short, and a segment once it is certain. Lengths are whole millimetres, so that it does not
matter in which order they are added.
"""

from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, kernel
from stream_app.engine.geo import metres, seconds
from stream_app.engine.method import CHANGE, Findings, Signal

WALK_MPS, WALK_MPS2 = 1.8, 0.6  # V_thd and a_thd
SHORT_MM, CERTAIN_MM = 10_000, 50_000  # dist_thd1 and dist_thd2
MOST_UNCERTAIN = 3  # limit_thd
STRIDE_S = 4.5  # over less, a few decimetres of jitter are an acceleration above a_thd
NOTHING, WALK, NON_WALK = 0, 1, 2

SPAN = np.dtype([("start", "i8"), ("length_mm", "i8"), ("label", "i8")])
STATE = np.dtype(
    [
        ("time", "i8"),  # of the last fix; 0 before the first
        ("lat", "f8"),
        ("lon", "f8"),
        ("speed_mps", "f8"),
        ("run", SPAN),  # the latest points with one label
        ("shorts", SPAN),  # the short runs just before it
        ("segment", SPAN),  # the latest result of step 5
        ("uncertain", SPAN, MOST_UNCERTAIN),  # the first of the uncertain segments just before it
        ("uncertain_count", "i8"),
        ("label", "i8"),  # of the latest result of step 7
    ]
)
CHANGES_PER_STEP = 2 * (MOST_UNCERTAIN + 2)
CURSOR = np.dtype([("step", "i8"), ("count", "i8")])


class Found(NamedTuple):
    """Where changes go."""

    changes: Array
    cursor: Record


class WalkSegmenter:
    """Cuts a track where walking begins or ends. It looks at fixes `stride_s` apart; the paper looks at all."""

    state = STATE

    def __init__(self, stride_s: float = STRIDE_S) -> None:
        self.stride_s = float(stride_s)

    def follow(self, steps: Array, states: Array) -> Findings:
        changes, cursor = np.empty(CHANGES_PER_STEP * len(steps), CHANGE), np.zeros(1, CURSOR)
        _follow(steps, states, self.stride_s, changes, cursor)
        return Findings(changes[: cursor["count"][0]])


def change_times(times: Array, lengths_m: Array) -> Array:
    """The changes in one whole trip. `lengths_m[i]` is the distance to fix i from the fix before it."""
    changes, cursor = np.empty(len(times), CHANGE), np.zeros(1, CURSOR)
    _follow_trip(times, lengths_m, np.zeros(1, STATE), changes, cursor)
    return changes["time"][: cursor["count"][0]]


@kernel
def _follow(steps: Array, states: Array, stride_s: float, changes: Array, cursor: Array) -> None:
    found = Found(changes, cursor[0])
    for i, step in enumerate(steps):
        state, found.cursor.step = states[step.slot], i
        if step.signal == Signal.BREAK:
            _finish(state, found)
        elif seconds(state, step) >= stride_s:
            if state.time:
                _label_step(state, found, state.time, step.time, metres(state, step))
            state.time, state.lat, state.lon = step.time, step.lat, step.lon


@kernel
def _follow_trip(times: Array, lengths_m: Array, states: Array, changes: Array, cursor: Array) -> None:
    found = Found(changes, cursor[0])
    for i in range(1, len(times)):
        _label_step(states[0], found, times[i - 1], times[i], lengths_m[i])
    _finish(states[0], found)


@kernel
def _label_step(state: Record, found: Found, start: int, end: int, length_m: float) -> None:
    """Steps 1 and 2: tell walking from the rest, and join equal labels into runs."""
    duration_s = (end - start) / 1000
    speed_mps, run = length_m / duration_s, state.run
    acceleration_mps2 = abs(speed_mps - state.speed_mps) / duration_s if run.label else 0.0
    label = WALK if speed_mps < WALK_MPS and acceleration_mps2 < WALK_MPS2 else NON_WALK
    state.speed_mps = speed_mps
    if label != run.label:
        _end_run(state)
        run.start, run.length_mm, run.label = start, 0, label
    length_mm = int(length_m * 1000)
    run.length_mm += length_mm
    if run.length_mm - length_mm >= SHORT_MM:
        _extend(state, found, label, start, length_mm)
    elif run.length_mm >= SHORT_MM:
        _place_shorts(state, found)
        _extend(state, found, label, run.start, run.length_mm)


@kernel
def _end_run(state: Record) -> None:
    """Steps 3 and 4: consecutive short runs become one."""
    run, shorts = state.run, state.shorts
    if run.label and run.length_mm < SHORT_MM:
        if not shorts.label:
            shorts.start, shorts.length_mm, shorts.label = run.start, 0, NON_WALK
        shorts.length_mm += run.length_mm


@kernel
def _place_shorts(state: Record, found: Found) -> None:
    """Step 5: what is still short joins the segment before it, or at a trip's start the one after it."""
    shorts = state.shorts
    if shorts.label:
        label = (state.segment.label or state.run.label) if shorts.length_mm < SHORT_MM else NON_WALK
        _extend(state, found, label, shorts.start, shorts.length_mm)
        shorts.label = NOTHING


@kernel
def _extend(state: Record, found: Found, label: int, start: int, length_mm: int) -> None:
    """Step 6: join equal labels into segments, which are uncertain until they are long."""
    segment = state.segment
    if label != segment.label:
        _end_segment(state)
        segment.start, segment.length_mm, segment.label = start, 0, label
    segment.length_mm += length_mm
    if segment.length_mm >= CERTAIN_MM:
        _place_uncertain(state, found)
        _emit(state, found, label, segment.start)


@kernel
def _end_segment(state: Record) -> None:
    if state.segment.label and state.segment.length_mm < CERTAIN_MM:
        if state.uncertain_count < MOST_UNCERTAIN:
            state.uncertain[state.uncertain_count] = state.segment
        state.uncertain_count += 1


@kernel
def _place_uncertain(state: Record, found: Found) -> None:
    """Step 7: many uncertain segments in a row are one that is not walked."""
    if state.uncertain_count > MOST_UNCERTAIN:
        _emit(state, found, NON_WALK, state.uncertain[0].start)
    else:
        for i in range(state.uncertain_count):
            _emit(state, found, state.uncertain[i].label, state.uncertain[i].start)
    state.uncertain_count = 0


@kernel
def _emit(state: Record, found: Found, label: int, start: int) -> None:
    """Step 8: walk and non-walk segments alternate."""
    if state.label and label != state.label:
        change = found.changes[found.cursor.count]
        change.step, change.time = found.cursor.step, start
        found.cursor.count += 1
    state.label = label


@kernel
def _finish(state: Record, found: Found) -> None:
    """Decide what is left of a trip, and be ready for the next."""
    _end_run(state)
    _place_shorts(state, found)
    _end_segment(state)
    _place_uncertain(state, found)
    state.time, state.run.label, state.segment.label, state.label = 0, NOTHING, NOTHING, NOTHING
