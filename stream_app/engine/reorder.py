"""The reorder window: holds each track's newest fixes, sorted, until nothing older is expected."""

import numpy as np

from stream_app.engine.compiled import Array, Record, kernel
from stream_app.engine.validation import Verdict

BEAT_MS = 500  # one fix is kept in each beat, which bounds the window however fast a device reports

WINDOW = np.dtype(
    [
        ("newest_ms", "i8"),
        ("released_beat", "i8"),
        ("head", "i4"),  # the waiting fixes are held[head:tail]
        ("tail", "i4"),
    ]
)


def width(reorder_s: float) -> int:
    """Room for every beat of the window, both partial ones at its ends, and a newcomer."""
    return int(reorder_s * 1000) // BEAT_MS + 4


@kernel
def hold(window: Record, held: Array, fix: Record) -> Verdict:
    """Put a fix in its place. Of two in one beat the earlier stays, and of two at one instant the first to come."""
    beat = fix.time // BEAT_MS
    if beat <= window.released_beat:
        return Verdict.DUPLICATE if beat == window.released_beat else Verdict.LATE
    if window.tail == len(held):
        _compact(window, held)
    place = window.tail
    while place > window.head and held[place - 1].time // BEAT_MS > beat:
        place -= 1
    window.newest_ms = max(window.newest_ms, fix.time)
    if place > window.head and held[place - 1].time // BEAT_MS == beat:
        if fix.time < held[place - 1].time:
            held[place - 1] = fix
        return Verdict.DUPLICATE
    for i in range(window.tail, place, -1):
        held[i] = held[i - 1]
    held[place] = fix
    window.tail += 1
    return Verdict.KEPT


@kernel
def is_due(window: Record, held: Array, reorder_s: float) -> bool:
    """Whether the oldest waiting fix has been overtaken by the length of the window."""
    horizon = (window.newest_ms - int(reorder_s * 1000)) // BEAT_MS
    return bool(window.head < window.tail and held[window.head].time // BEAT_MS < horizon)


@kernel
def release(window: Record, held: Array) -> Record:
    fix = held[window.head]
    window.head += 1
    window.released_beat = fix.time // BEAT_MS
    return fix


@kernel
def _compact(window: Record, held: Array) -> None:
    for i in range(window.head, window.tail):
        held[i - window.head] = held[i]
    window.tail -= window.head
    window.head = 0
