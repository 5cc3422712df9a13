"""The tracks of one partition that are in memory: bringing them in, feeding them, saving them, letting them go."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.core import Engine, Output
from stream_app.engine.fixes import FIX, Fixes, Kind, Track
from stream_app.engine.validation import CLOCK_SKEW_MS, Verdict
from stream_app.store.partitions import Saved
from stream_app.store.profiles import Profile
from stream_app.wire import End
from stream_app.worker.ledger import Ledger, note_rows
from stream_app.worker.patience import patiently
from stream_app.worker.reporter import Reporter
from stream_app.worker.setup import Setup, Stores

NO_PROFILE = Profile()


class Save(NamedTuple):
    """Tracks on their way to Redis."""

    checkpoints: list[tuple[Track, Saved | None, float]]
    tracks: list[Track]  # those with fixes for the archive
    rows: list[bytearray]


class Roster:
    def __init__(self, setup: Setup, stores: Stores, number: int) -> None:
        self.ledger = Ledger(setup.settings.silence_s)
        self.reporter = Reporter(stores.history, number, setup.settings.max_accuracy_m)
        self._stores, self._number = stores, number
        self._engine = Engine(setup.model, setup.settings, live=True)
        self._tracker = self._engine.tracker
        self.slots = self._tracker.slots
        self._profiles: dict[Track, Profile] = {}  # of the few tracks in memory that have one
        self._unarchived: dict[int, bytearray] = defaultdict(bytearray)  # by slot

    async def profiles(self, tracks: Sequence[Track]) -> dict[Track, Profile]:
        """For those of the tracks whose users have one."""
        known = {track: self._profiles[track] for track in self._profiles.keys() & tracks} if self._profiles else {}
        if missing := [track for track in tracks if track not in self.slots]:
            found = await patiently(lambda: self._stores.profiles.of({user for user, _ in missing}))
            known |= {track: found[track[0]] for track in missing if track[0] in found}
        return known

    async def load(self, tracks: Sequence[Track], profiles: dict[Track, Profile] | None = None) -> dict[Track, int]:
        """Bring tracks into memory. Returns the offset of each checkpoint that was read."""
        missing = [track for track in tracks if track not in self.slots]
        if not missing:
            return {}
        profiles = await self.profiles(missing) if profiles is None else profiles
        found = await patiently(lambda: self._stores.partition.tracks(missing))
        if newcomers := {track[0] for track, saved in zip(missing, found, strict=True) if not saved}:
            await patiently(lambda: self._stores.directory.settle(newcomers, self._number))
        offsets, now_s = {}, time.time()
        for track, slot, saved in zip(missing, self._tracker.slots_of(missing).tolist(), found, strict=True):
            if track in profiles:
                self.apply(track, profiles[track])
            if saved:
                self._engine.restore(track, saved.checkpoint)
                self.ledger.open(slot, saved.arrival_ms, saved.silent_s, now_s)
                offsets[track] = saved.offset
            else:
                self.ledger.open(slot, 0, np.inf, now_s)
            self.reporter.open(slot, self._newest_ms(slot) if saved else 0)
        return offsets

    def apply(self, track: Track, profile: Profile) -> None:
        self._profiles[track] = profile
        self._engine.rule_out(track, profile.never)

    def feed(self, fixes: Fixes, arrivals_ms: Array, entry_offset: int) -> Output:
        """Run rows of the journal entry at an offset through the engine."""
        output = self._engine.feed(fixes, arrivals_ms)
        accounts, slots = self.ledger.accounts, output.slots
        note_rows(accounts, self._tracker.memory.windows, slots, fixes.rows, arrivals_ms, output.verdicts)
        accounts["used_s"][slots] = time.time()
        accounts["unsaved_since"][slots[accounts["unsaved_since"][slots] == 0]] = entry_offset
        is_fix = (fixes.rows["kind"] == Kind.FIX) & (output.verdicts <= Verdict.LATE)
        self._hold_for_archive(fixes.rows, slots, np.flatnonzero(is_fix))
        return output

    def save(self, chosen: Iterable[int], offset: int) -> Save:
        """The state of the tracks in these slots. From now on they count as saved."""
        slots, tracks, ledger = np.array(sorted(chosen), "i8"), self._tracker.tracks, self.ledger
        ledger.accounts["unsaved_since"][slots] = 0
        slots = slots[self._tracker.memory.windows["newest_ms"][slots] > 0]  # the others never had a valid fix
        checkpoints: list[tuple[Track, Saved | None, float]] = [
            (tracks[slot], Saved(offset, arrival_ms, silent_s, self._engine.save(tracks[slot])), due_ms)
            for slot, (_, arrival_ms, silent_s, _), due_ms in zip(
                slots.tolist(), ledger.accounts[slots].tolist(), ledger.due_ms(slots).tolist(), strict=True
            )
        ]
        holding = [slot for slot in slots.tolist() if slot in self._unarchived]
        return Save(checkpoints, [tracks[slot] for slot in holding], list(map(self._unarchived.pop, holding)))

    def forget(self, slots: Iterable[int]) -> None:
        for slot in slots:
            track = self._tracker.tracks[slot]
            self._engine.forget(track)
            self._profiles.pop(track, None)
            self._unarchived.pop(slot, None)
            self.ledger.accounts[slot] = 0

    def devices(self, user: str) -> dict[Track, int]:
        """A user's tracks in memory, with their slots."""
        return {track: slot for track, slot in self.slots.items() if track[0] == user}

    def silent(self, now_s: float) -> list[End]:
        """End records for the tracks whose timers have run out."""
        slots, stages_s = self.ledger.expired(now_s)
        self.ledger.accounts["used_s"][slots] = now_s  # gives the records time to come round
        tracks = self._tracker.tracks
        return [
            End(user=tracks[slot][0], device=tracks[slot][1], time=self._newest_ms(slot), silent_s=silent_s)
            for slot, silent_s in zip(slots.tolist(), stages_s.tolist(), strict=True)
        ]

    def _newest_ms(self, slot: int) -> int:
        return int(self._tracker.memory.windows["newest_ms"][slot])

    def _hold_for_archive(self, rows: Array, slots: Array, kept: Array) -> None:
        order = kept[np.argsort(slots[kept], kind="stable")]
        grouped = rows.view(f"V{FIX.itemsize}")[order].tobytes()
        firsts = np.flatnonzero(np.diff(slots[order], prepend=-1))
        bounds, unarchived = [*(firsts * FIX.itemsize).tolist(), len(grouped)], self._unarchived
        for slot, first, stop in zip(slots[order[firsts]].tolist(), bounds, bounds[1:], strict=False):
            unarchived[slot] += grouped[first:stop]


def after_erasure(fixes: Fixes, arrivals_ms: Array, profiles: dict[Track, Profile]) -> Array:
    """Which rows are newer than their user's erasure, by both their own time and their arrival."""
    erased_ms = np.array([profiles.get(track, NO_PROFILE).erased_ms for track in fixes.tracks])[fixes.rows["track"]]
    # A timer's record may have been on its way. If the user is back, the timer writes another.
    is_timer = (fixes.rows["kind"] == Kind.END) & np.isfinite(fixes.rows["silent_s"])
    times_ms = np.minimum(fixes.rows["time"], arrivals_ms - CLOCK_SKEW_MS * is_timer)
    is_newer: Array = (erased_ms == 0) | (times_ms > erased_ms)
    return is_newer
