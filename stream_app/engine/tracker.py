"""The state of many tracks, and their way from fixes to unlabelled pieces."""

import mmap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_app.engine import buffer, outliers, passes, reorder, stays
from stream_app.engine.compiled import Array
from stream_app.engine.fixes import FIX, Fixes, Track
from stream_app.engine.limits import LONGEST_SILENCE_S
from stream_app.engine.method import NO_GUESS, PIECE, POINT, STEP, Pieces, Segmenter
from stream_app.engine.passes import Cutting, Filtering, Memory
from stream_app.engine.settings import Settings
from stream_app.engine.validation import LATEST_MS, Verdict, validate

ROUND = 1 << 17  # about the most steps, and closed points, that are in hand at once


class Round(NamedTuple):
    """What a run of steps led to."""

    steps: Array
    sightings: Array
    pieces: Pieces


class Progress(NamedTuple):
    """A batch on its way through. `verdicts` and `tally` are complete once `rounds` is used up."""

    rounds: Iterator[Round]
    slots: Array
    verdicts: Array
    """For each row. The outlier filter judges a fix after it has left its row, so those are only in `tally`."""

    tally: Array
    """Fixes dropped by the outlier filter, by `Verdict`."""


class Tracker:
    """All of the engine but the labels. Training uses it alone, to get the very steps and pieces that serving sees."""

    def __init__(self, segmenter: Segmenter, settings: Settings = Settings()) -> None:
        self.segmenter = segmenter
        self.settings = settings.checked()
        self.slots: dict[Track, int] = {}
        self.tracks: dict[int, Track] = {}
        self._free: list[int] = []
        self.memory = self._allocate(0, reorder.width(settings.reorder_s))

    def slots_of(self, tracks: Sequence[Track]) -> Array:
        """Each track's slot. An unknown track gets a blank one."""
        slots = list(map(self.slots.get, tracks))
        if None in slots:
            self.reserve(len(self.slots) + slots.count(None))
            slots = [self._admit(track) if slot is None else slot for track, slot in zip(tracks, slots, strict=True)]
        return np.array(slots, "i4")

    def forget(self, track: Track) -> None:
        slot = self.slots.pop(track)
        del self.tracks[slot]
        for states in self.memory:
            state = states[slot : slot + 1].view("u1").reshape(-1)
            if states is self.memory.points:  # as far as it was ever used, to leave the other pages untouched
                state = state[: np.count_nonzero(states["time"][slot]) * POINT.itemsize]
            state[:] = 0
        self._free.append(slot)

    def reserve(self, count: int, width: int = 0) -> None:
        """Make room for `count` tracks, each with `width` fixes in its reorder window."""
        old = self.memory
        size, old_width = old.held.shape
        if count <= size and width <= old_width:
            return
        new = self._allocate(max(count, 2 * size) if count > size else size, max(width, old_width))
        for name in set(Memory._fields) - {"held", "points"}:
            getattr(new, name)[:size] = getattr(old, name)
        new.held[:size, :old_width] = old.held
        for slot, used in enumerate(old.opens["count"].tolist()):  # leaves the unused pages untouched
            new.points[slot, :used] = old.points[slot, :used]
        self._free[:0] = range(len(new.opens) - 1, size - 1, -1)
        self.memory = new

    def advance(self, fixes: Fixes, arrival_ms: Array | int = LATEST_MS) -> Progress:
        rows = np.ascontiguousarray(fixes.rows)
        slots = self.slots_of(fixes.tracks)[rows["track"]]
        verdicts, tally = validate(rows, arrival_ms), np.zeros(len(Verdict), "i8")
        return Progress(self._rounds(rows, slots, verdicts, tally), slots, verdicts, tally)

    def _rounds(self, rows: Array, slots: Array, verdicts: Array, tally: Array) -> Iterator[Round]:
        room = min(2 * len(rows), ROUND) + passes.steps_per_row(self.memory.held.shape[1])
        done = 0
        while done < len(rows):
            work = Filtering(rows, slots, verdicts, tally, np.empty(room, STEP), np.zeros(1, outliers.CURSOR))
            done = passes.filter_rows(self.memory, self.settings, work, done)
            steps, start = work.steps[: work.cursor["count"][0]], 0
            forgetting = (steps["silent_s"] >= LONGEST_SILENCE_S) & np.isfinite(steps["silent_s"])
            for stop in (np.flatnonzero(forgetting) + 1).tolist():
                yield from self._cut(steps[start:stop])
                self.memory.segmenters[steps["slot"][stop - 1]], start = 0, stop  # it may hold the last position
            if start < len(steps):
                yield from self._cut(steps[start:])

    def _cut(self, steps: Array) -> Iterator[Round]:
        steps["ruled_out"] = self.memory.ruled_out[steps["slot"]]
        changes, guesses = self.segmenter.follow(steps, self.memory.segmenters)
        changes = changes[np.argsort(changes["step"], kind="stable")]
        sightings = np.zeros(len(steps), passes.SIGHTING)
        if guesses is None:
            sightings["mode"] = NO_GUESS
        else:
            sightings[["mode", "confidence"]] = guesses
        done = 0
        while done < len(steps):
            room = Pieces(
                np.empty(len(steps) // 8 + 2 * passes.PIECES_PER_STEP, PIECE),
                np.empty(2 * len(steps) + 2 * passes.POINTS_PER_STEP, POINT),
            )
            work = Cutting(steps, changes, sightings, room, np.zeros(1, buffer.CURSOR))
            start, done = done, passes.cut_steps(self.memory, self.settings, work, done)
            pieces = Pieces(room.rows[: work.cursor["pieces"][0]], room.points[: work.cursor["points"][0]])
            pieces.rows["ruled_out"] = self.memory.ruled_out[pieces.rows["slot"]]
            yield Round(steps[start:done], sightings[start:done], pieces)

    def _admit(self, track: Track) -> int:
        if track not in self.slots:
            self.slots[track] = slot = self._free.pop()
            self.tracks[slot] = track
        return self.slots[track]

    def _allocate(self, size: int, width: int) -> Memory:
        return Memory(
            windows=np.zeros(size, reorder.WINDOW),
            held=np.zeros((size, width), FIX),
            filters=np.zeros(size, outliers.FILTER),
            chains=np.zeros((size, outliers.CHAIN), FIX),
            places=np.zeros(size, stays.PLACE),
            opens=np.zeros(size, buffer.OPEN),
            points=_untouched((size, buffer.CAPACITY), POINT),
            segmenters=np.zeros(size, self.segmenter.state),
            ruled_out=np.zeros(size, "u4"),
        )


def _untouched(shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    """Zeros that take memory only where they are written. NumPy's own would come in huge pages."""
    pages = mmap.mmap(-1, max(shape[0] * shape[1] * dtype.itemsize, 1), access=mmap.ACCESS_COPY)
    return np.ndarray(shape, dtype, pages)
