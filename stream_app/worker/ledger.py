"""What the worker knows about the tracks in memory: which need a checkpoint, which are idle, whose timer is due."""

import numpy as np

from stream_app.engine.compiled import Array, kernel
from stream_app.engine.fixes import Kind
from stream_app.engine.limits import LONGEST_SILENCE_S, LONGEST_STAY_S, TRIP_GAP_S
from stream_app.engine.validation import Verdict

IDLE_S = 900  # then a track leaves memory
GRACE_S = 5  # no timer fires this soon after we handled its track, whatever the records' timestamps say

ACCOUNT = np.dtype(
    [
        ("unsaved_since", "i8"),  # the first journal entry that the checkpoint lacks, by offset; 0 if none
        ("arrival_ms", "i8"),  # of the last fix
        ("silent_s", "f8"),  # the longest silence that an end record has reported since
        ("used_s", "f8"),  # by the worker's clock; 0 if the slot is free
    ]
)


class Ledger:
    """A row of `ACCOUNT` for each of the engine's slots."""

    def __init__(self, silence_s: float) -> None:
        self.accounts = np.zeros(0, ACCOUNT)
        # A silence closes the open segment, then the trip, then an open stay; at last the position is forgotten.
        self._stages_s = np.array([*sorted((silence_s, TRIP_GAP_S, LONGEST_STAY_S, LONGEST_SILENCE_S)), np.inf])

    def open(self, slot: int, arrival_ms: int, silent_s: float, now_s: float) -> None:
        if slot >= len(self.accounts):
            self.accounts = np.concatenate([self.accounts, np.zeros(slot + 1, ACCOUNT)])
        self.accounts[slot] = (0, arrival_ms, silent_s, now_s)

    def due_ms(self, slots: Array | slice = slice(None)) -> Array:
        """When each track's next timer runs out; infinite if it has none."""
        accounts = self.accounts[slots]
        stages = np.searchsorted(self._stages_s[:-1], accounts["silent_s"] + 0.01, "right")
        due_ms: Array = accounts["arrival_ms"] + 1000 * self._stages_s[stages]
        return due_ms

    def expired(self, now_s: float) -> tuple[Array, Array]:
        """The slots whose timers have run out, and the longest stage of silence that each has reached."""
        used_s = self.accounts["used_s"]
        slots = np.flatnonzero((used_s > 0) & (used_s <= now_s - GRACE_S) & (self.due_ms() <= now_s * 1000))
        silent_s = now_s - self.accounts["arrival_ms"][slots] / 1000
        return slots, self._stages_s[np.maximum(np.searchsorted(self._stages_s, silent_s, "right") - 1, 0)]

    def longest_unsaved(self, count: int) -> Array:
        unsaved = np.flatnonzero(self.accounts["unsaved_since"])
        return unsaved[_smallest(self.accounts["unsaved_since"][unsaved], count)]

    def oldest_entry(self) -> float:
        """The oldest journal entry that some track still needs."""
        since = self.accounts["unsaved_since"]
        return float(since[since > 0].min(initial=np.iinfo("i8").max))

    def idle(self, now_s: float, most_tracks: int) -> Array:
        """The slots to free: those long unused, and the least recently used beyond the limit."""
        held = np.flatnonzero(self.accounts["used_s"])
        used_s = self.accounts["used_s"][held]
        return held[_smallest(used_s, max(len(held) - most_tracks, int((used_s < now_s - IDLE_S).sum())))]


def _smallest(values: Array, count: int) -> Array:
    return np.argpartition(values, count - 1)[:count] if 0 < count < len(values) else np.arange(min(count, len(values)))


@kernel
def note_rows(accounts: Array, windows: Array, slots: Array, rows: Array, arrivals_ms: Array, verdicts: Array) -> None:
    """Restart the timers of tracks that got a fix, and advance those of tracks that were ended."""
    for i in range(len(rows)):
        account, row = accounts[slots[i]], rows[i]
        if verdicts[i] != Verdict.KEPT:
            continue
        if row.kind == Kind.FIX:
            account.arrival_ms, account.silent_s = arrivals_ms[i], 0.0
        elif windows[slots[i]].newest_ms <= row.time:
            account.silent_s = max(account.silent_s, LONGEST_STAY_S if np.isinf(row.silent_s) else row.silent_s)
