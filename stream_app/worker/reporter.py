"""Tells the dashboard how a partition is doing: its throughput and lag, and how well each track's fixes come in."""

from collections import Counter
from enum import IntEnum

import numpy as np

from stream_app.engine.compiled import Array, compiled
from stream_app.engine.core import Output
from stream_app.engine.events import Segment
from stream_app.engine.fixes import Fixes, Kind, Track
from stream_app.engine.validation import Verdict
from stream_app.store.history import History

SPARSE_MS = 120_000
BACKLOG = 5000  # records


class Condition(IntEnum):
    UNKNOWN = 0
    FINE = 1
    SPARSE = 2
    COARSE = 3


WATCH = np.dtype([("time", "i8"), ("last", "u1"), ("reported", "u1")])  # of a track's last fix, and its conditions


class Reporter:
    """A condition is written only when it changes, so a healthy track costs Redis nothing."""

    def __init__(self, history: History, partition: int, max_accuracy_m: float) -> None:
        self._history, self._partition, self._max_accuracy_m = history, partition, max_accuracy_m
        self._watches = np.zeros(0, WATCH)  # one for each of the engine's slots
        self._conditions: dict[Track, str] = {}
        self._counts: Counter[str] = Counter()

    def open(self, slot: int, newest_ms: int) -> None:
        if slot >= len(self._watches):
            self._watches = np.concatenate([self._watches, np.zeros(slot + 1, WATCH)])
        self._watches[slot] = (newest_ms, Condition.UNKNOWN, Condition.UNKNOWN)

    def saw(self, fixes: Fixes, output: Output) -> None:
        self._counts["fixes"] += len(fixes)
        self._counts["segments"] += sum(isinstance(event, Segment) for event in output.events)
        changes = judge(self._watches, output.slots, fixes.rows, output.verdicts, self._max_accuracy_m)
        rows = np.flatnonzero(changes)
        for track, condition in zip(fixes.rows["track"][rows].tolist(), changes[rows].tolist(), strict=True):
            self._conditions[fixes.tracks[track]] = NAMES[condition]

    async def report(self, lag: int) -> None:
        await self._history.note(self._conditions)
        self._conditions.clear()
        self._history.behind = lag > BACKLOG
        await self._history.pulse.add(self._counts, self._partition, lag)
        self._counts.clear()
        await self._history.expire()


NAMES = [condition.name.lower() for condition in Condition]


@compiled
def judge(watches: Array, slots: Array, rows: Array, verdicts: Array, max_accuracy_m: float) -> Array:
    """For each row, its track's new condition, or 0. It takes two fixes in a row to change one."""
    changes = np.zeros(len(rows), np.uint8)
    for i in range(len(rows)):
        watch, row = watches[slots[i]], rows[i]
        if row.kind != Kind.FIX or verdicts[i] not in (Verdict.KEPT, Verdict.COARSE) or row.time <= watch.time:
            continue
        condition = Condition.FINE
        if row.accuracy_m > max_accuracy_m:
            condition = Condition.COARSE
        elif watch.time > 0 and row.time - watch.time > SPARSE_MS:
            condition = Condition.SPARSE
        if condition != watch.reported and (condition == watch.last or watch.reported == Condition.UNKNOWN):
            watch.reported = changes[i] = condition.value
        watch.time, watch.last = row.time, condition.value
    return changes
