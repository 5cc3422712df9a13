"""The two compiled passes over a batch, one on each side of the segmenter.

Each stops early when its output might not hold what one more row can release, and returns where to go on from.
"""

from typing import NamedTuple

import numpy as np

from stream_app.engine import buffer, outliers, reorder, stays
from stream_app.engine.buffer import CAPACITY, Buffer
from stream_app.engine.compiled import Array, kernel
from stream_app.engine.fixes import Kind
from stream_app.engine.method import Pieces, Signal
from stream_app.engine.outliers import Filter
from stream_app.engine.settings import Settings
from stream_app.engine.validation import Verdict

STILL = -2  # a provisional mode, beside the model's own and NO_GUESS
PIECES_PER_STEP = CAPACITY
POINTS_PER_STEP = 2 * CAPACITY
SIGHTING = np.dtype([("mode", "i2"), ("confidence", "f4"), ("due", "?")])  # due: worth a live event


class Memory(NamedTuple):
    """The state of all tracks. Each array has a row for each slot."""

    windows: Array
    held: Array
    filters: Array
    chains: Array
    places: Array
    opens: Array
    points: Array
    segmenters: Array
    ruled_out: Array


class Filtering(NamedTuple):
    rows: Array
    slots: Array
    verdicts: Array
    tally: Array
    steps: Array
    cursor: Array


class Cutting(NamedTuple):
    steps: Array
    changes: Array  # in order of step
    sightings: Array  # one for each step
    closed: Pieces
    cursor: Array


@kernel
def steps_per_row(width: int) -> int:
    """A fix lets out at most itself, a break and a repeat; a row can release all that are held."""
    return 4 * (width + outliers.CHAIN)


@kernel
def filter_rows(memory: Memory, settings: Settings, work: Filtering, start: int) -> int:
    """Reorder and filter rows into steps."""
    cursor = work.cursor[0]
    limit = len(work.steps) - steps_per_row(memory.held.shape[1])
    for i in range(start, len(work.rows)):
        if cursor.count > limit:
            return i
        if work.verdicts[i] != Verdict.KEPT:
            continue
        row, slot, cursor.cause = work.rows[i], work.slots[i], i
        window, held = memory.windows[slot], memory.held[slot]
        track = Filter(memory.filters[slot], memory.chains[slot], slot, settings, work.steps, cursor, work.tally)
        if row.kind == Kind.FIX:
            work.verdicts[i] = reorder.hold(window, held, row).value
            while reorder.is_due(window, held, settings.reorder_s):
                outliers.admit(track, reorder.release(window, held))
        elif window.newest_ms <= row.time:
            while window.head < window.tail:
                outliers.admit(track, reorder.release(window, held))
            outliers.interrupt(track, row.silent_s)
    return len(work.rows)


@kernel
def cut_steps(memory: Memory, settings: Settings, work: Cutting, start: int) -> int:
    """Cut steps into pieces at stays, silences and the segmenter's changes."""
    cursor, changes = work.cursor[0], work.changes
    change = 0
    while change < len(changes) and changes[change].step < start:
        change += 1
    for i in range(start, len(work.steps)):
        spare_pieces, spare_points = len(work.closed.rows) - cursor.pieces, len(work.closed.points) - cursor.points
        if spare_pieces < PIECES_PER_STEP or spare_points < POINTS_PER_STEP:
            return i
        step = work.steps[i]
        cursor.slot, cursor.cause = step.slot, step.cause
        state, place = memory.opens[step.slot], memory.places[step.slot]
        track = Buffer(state, memory.points[step.slot], work.closed, cursor)
        while change < len(changes) and changes[change].step == i:
            buffer.mark_change(track, changes[change].time)
            change += 1
            if not place.staying:
                buffer.close_changes(track, place.time)
        stays.advance(track, place, step)

        sighting = work.sightings[i]
        if stays.seems_still(place):
            sighting.mode, sighting.confidence = STILL, 1.0
        is_news = sighting.mode != state.live_mode or step.time - state.live_ms >= settings.heartbeat_s * 1000
        sighting.due = is_news and step.signal != Signal.BREAK
        if sighting.due:
            state.live_mode, state.live_ms = sighting.mode, step.time
    return len(work.steps)
