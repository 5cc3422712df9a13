"""One partition's processor: records in, one commit to Redis, events out. It knows nothing of the transport."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.core import Engine, Output
from stream_app.engine.events import Segment
from stream_app.engine.fixes import FIX, Fixes, Kind, Track
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.engine.validation import LATEST_MS, Verdict
from stream_app.store.connection import Client
from stream_app.store.directory import Directory
from stream_app.store.history import KEEP_DAYS, History
from stream_app.store.partitions import Commit, Entry, PartitionStore, Saved, new_fence
from stream_app.wire import End, Message, Publish, Record, encode
from stream_app.worker import metrics
from stream_app.worker.decoding import Decoded, rejection_message
from stream_app.worker.ledger import Ledger, note_rows
from stream_app.worker.patience import patiently
from stream_app.worker.reporter import Reporter

ROWS_PER_CHECKPOINT = 128  # so the journal holds about this many fixes for each active track
FORWARDED_AT_ONCE = 200  # fixes in one message, which keeps it within the size limit
TIMERS_AT_ONCE = 5000


@dataclass(frozen=True)
class Setup:
    """What all of a worker's partitions share."""

    redis: Client
    prefix: str
    model: Model
    publish: Publish
    settings: Settings = Settings()
    max_tracks: int = 50_000  # in memory, for each partition
    keep_days: float = KEEP_DAYS  # of history; 0 is for ever


class Partition:
    """After any exception, `Fenced` above all, discard it and `open` the partition again."""

    def __init__(self, setup: Setup, number: int, history: History) -> None:
        self.number = number
        self.offset = 0
        """The next record to process."""
        self.is_new = True
        """Whether Redis holds nothing of it."""
        self._setup = setup
        self._store = PartitionStore(setup.redis, setup.prefix, number)
        self._directory = Directory(setup.redis, setup.prefix)
        self._engine = Engine(setup.model, setup.settings, live=True)
        self._tracker = self._engine.tracker
        self._ledger = Ledger(setup.settings.silence_s)
        self._publish_and_record = history.recording(setup.publish)
        self._reporter = Reporter(history, number, setup.settings.max_accuracy_m)
        self._journal: deque[int] = deque()  # each entry's offset

    @classmethod
    async def open(cls, setup: Setup, number: int) -> Self:
        """Take the partition over: publish what its last owner may not have, and rebuild its tracks."""
        self = cls(setup, number, await patiently(lambda: History.open(setup.redis, setup.prefix, setup.keep_days)))
        offset, outbox, journal = await patiently(self._store.open)
        self.offset, self.is_new = offset or 0, offset is None
        await self._publish(outbox)
        if journal:
            await self._replay(journal)
        return self

    async def process(self, records: Sequence[Record], end_offset: int) -> None:
        """Handle the log from `offset` up to `end_offset`. Records before `offset` are skipped."""
        if records and records[0].offset < self.offset:
            records = [record for record in records if record.offset >= self.offset]
        if end_offset <= self.offset:
            return
        # 1. Decode, and bring the tracks that are not in memory from Redis.
        decoded = Decoded(self.number, records)
        fixes, arrivals_ms = decoded.fixes, decoded.arrivals_ms
        await self._load(fixes.tracks)
        # 2. Run the engine.
        output = self._feed(fixes, arrivals_ms, end_offset)
        decoded.reject_rows(output.verdicts)
        outbox = [Message("live", live.user.encode(), encode(live)) for live in output.live]
        outbox += map(rejection_message, decoded.rejections)
        outbox += await self._forwards(decoded)
        # 3. Commit fixes, state, offset and outbox in one fenced step. 4. Publish the outbox, and empty it.
        entry = Entry(end_offset, fixes.tracks, fixes.rows.tobytes(), arrivals_ms.tobytes()) if len(fixes) else None
        self.offset = end_offset
        await self._commit(output, outbox, entry)
        self._reporter.saw(fixes, output)
        _count(decoded, output)

    async def tidy(self, lag: int = 0) -> None:
        """Let idle tracks go from memory, and report to the dashboard. Call it every second or so."""
        if len(self._ledger.idle(time.time(), self._setup.max_tracks)):
            await self._commit()
        metrics.TRACKS.labels(self.number).set(len(self._tracker.slots))
        await patiently(lambda: self._reporter.report(lag))

    async def fire_timers(self, now_s: float) -> None:
        """Write end records for the tracks that were silent at a time up to which the log has been processed."""
        await self._load(await patiently(lambda: self._store.due(now_s * 1000, TIMERS_AT_ONCE)))
        slots, stages_s = self._ledger.expired(now_s)
        self._ledger.accounts["used_s"][slots] = now_s  # gives the records time to come round
        newest_ms = self._tracker.memory.windows["newest_ms"]
        messages = []
        for slot, silent_s in zip(slots.tolist(), stages_s.tolist(), strict=True):
            user, device = self._tracker.tracks[slot]
            end = End(user=user, device=device, time=newest_ms.item(slot), silent_s=silent_s)
            messages.append(Message("fixes", user.encode(), encode(end), self.number))
        if messages:
            await patiently(lambda: self._setup.publish(messages))

    async def drain(self, *, resume_at: int) -> None:
        """End every track, publish what that closes, and delete the state. For when the log can no longer do it."""
        tracks = list(self._tracker.slots)
        while tracks or (tracks := await self._store.due(np.inf, TIMERS_AT_ONCE)):
            await self._load(tracks)
            ends = Fixes.of(tracks, track=range(len(tracks)), time=[LATEST_MS] * len(tracks), silent_s=np.inf)
            ends.rows["kind"] = Kind.END
            output = self._feed(ends, np.zeros(len(ends), "i8"), self.offset)
            await self._commit(output, also=self._tracker.slots_of(tracks))
            tracks = []
        self.offset = resume_at
        await patiently(lambda: self._store.reset(resume_at))

    async def _load(self, tracks: Sequence[Track]) -> dict[Track, int]:
        """Bring tracks into memory. Returns the offset of each checkpoint that was read."""
        missing = [track for track in tracks if track not in self._tracker.slots]
        if not missing:
            return {}
        found = await patiently(lambda: self._store.tracks(missing))
        if newcomers := {track[0] for track, saved in zip(missing, found, strict=True) if not saved}:
            await patiently(lambda: self._directory.settle(newcomers, self.number))
        offsets, now_s = {}, time.time()
        for track, slot, saved in zip(missing, self._tracker.slots_of(missing).tolist(), found, strict=True):
            if saved:
                self._engine.restore(track, saved.checkpoint)
                self._ledger.open(slot, saved.arrival_ms, saved.silent_s, now_s)
                offsets[track] = saved.offset
            else:
                self._ledger.open(slot, 0, np.inf, now_s)
            self._reporter.open(slot, self._tracker.memory.windows["newest_ms"].item(slot))
        return offsets

    async def _replay(self, journal: list[Entry]) -> None:
        """Tracks are checkpointed whenever they close a segment, so this finds events only under a new model."""
        parts = [Fixes(entry.tracks, np.frombuffer(entry.rows, FIX)) for entry in journal]
        fixes = Fixes.joined(parts)
        arrivals_ms = np.frombuffer(b"".join(entry.arrivals_ms for entry in journal), "i8")
        self._journal.extend(entry.offset for entry in journal)
        offsets = np.repeat(self._journal, list(map(len, parts)))
        saved_at = await self._load(fixes.tracks)
        unsaved = offsets > np.array([saved_at.get(track, 0) for track in fixes.tracks])[fixes.rows["track"]]
        output = self._feed(fixes[unsaved], arrivals_ms[unsaved], journal[0].offset)
        if output.events:
            await self._commit(output)

    def _feed(self, fixes: Fixes, arrivals_ms: Array, entry_offset: int) -> Output:
        output = self._engine.feed(fixes, arrivals_ms)
        accounts, slots = self._ledger.accounts, output.slots
        note_rows(accounts, self._tracker.memory.windows, slots, fixes.rows, arrivals_ms, output.verdicts)
        accounts["used_s"][slots] = time.time()
        accounts["unsaved_since"][slots[accounts["unsaved_since"][slots] == 0]] = entry_offset
        return output

    async def _forwards(self, decoded: Decoded) -> list[Message]:
        if not decoded.unkeyed:
            return []
        homes = await patiently(lambda: self._directory.homes([user for user, _ in decoded.unkeyed]))
        return [
            Message("fixes", user.encode(), encode(items[start : start + FORWARDED_AT_ONCE]), home, arrival_ms)
            for ((user, arrival_ms), items), home in zip(decoded.unkeyed.items(), homes, strict=True)
            for start in range(0, len(items), FORWARDED_AT_ONCE)
        ]

    async def _commit(
        self,
        output: Output | None = None,
        outbox: Sequence[Message] = (),
        entry: Entry | None = None,
        also: Sequence[int] | Array = (),
    ) -> None:
        """Checkpoint the tracks that closed something, those leaving memory, and a share of the longest unsaved."""
        ledger, tracks = self._ledger, self._tracker.tracks
        idle = ledger.idle(time.time(), self._setup.max_tracks)
        chosen = {*also, *idle[ledger.accounts["unsaved_since"][idle] > 0]}
        if output:
            outbox = [*(Message("segments", event.user.encode(), encode(event)) for event in output.events), *outbox]
            chosen.update(output.slots[output.causes])
            chosen.update(ledger.longest_unsaved(-(-len(output.slots) // ROWS_PER_CHECKPOINT)))
        slots = np.array(sorted(chosen), "i8")
        saves = [
            (tracks[slot], Saved(self.offset, arrival_ms, silent_s, self._engine.save(tracks[slot])), due_ms)
            for slot, (_, arrival_ms, silent_s, _), due_ms in zip(
                slots.tolist(), ledger.accounts[slots].tolist(), ledger.due_ms(slots).tolist(), strict=True
            )
        ]
        ledger.accounts["unsaved_since"][slots] = 0
        if entry:
            self._journal.append(entry.offset)
        needed = ledger.oldest_entry()
        while self._journal and self._journal[0] < needed:
            self._journal.popleft()

        commit = Commit(self.offset, outbox, entry, len(self._journal), saves, new_fence())
        await patiently(lambda: self._store.commit(commit))
        self.is_new = False
        for slot in idle.tolist():
            self._engine.forget(tracks[slot])
        ledger.accounts["used_s"][idle] = 0
        await self._publish(outbox)

    async def _publish(self, outbox: Sequence[Message]) -> None:
        if outbox:
            await patiently(lambda: self._publish_and_record(outbox))
            await patiently(self._store.published)


def warm_up(model: Model) -> None:
    """Compile or load the kernels now. On a first start that takes longer than a group waits for a member."""
    steps = np.arange(100)
    fixes = Fixes.of([("", "")], time=LATEST_MS - 5000 * steps[::-1], lat=1 + steps / 5000, lon=1.0)
    Engine(model).feed(Fixes.joined([fixes, fixes.ends()]))


def _count(decoded: Decoded, output: Output) -> None:
    metrics.FIXES.inc(len(decoded.fixes))
    for verdict in np.flatnonzero(output.dropped > 0).tolist():
        metrics.DROPPED.labels(Verdict(verdict).name.lower()).inc(output.dropped.item(verdict))
    for reason, count in Counter(rejection.reason for rejection in decoded.rejections).items():
        metrics.REJECTED.labels(reason).inc(count)
    for mode, count in Counter(event.mode for event in output.events if isinstance(event, Segment)).items():
        metrics.SEGMENTS.labels(mode).inc(count)
