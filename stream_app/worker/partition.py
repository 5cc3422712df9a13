"""One partition's processor: records in, one commit to Redis, events out. It knows nothing of the transport."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Self

import msgspec
import numpy as np

from stream_app.engine.core import Engine, Output
from stream_app.engine.events import Erased, Event
from stream_app.engine.fixes import FIX, Fixes, Kind, Track
from stream_app.engine.limits import LONGEST_SILENCE_S
from stream_app.engine.method import Model
from stream_app.engine.trips import identify, moment
from stream_app.engine.validation import LATEST_MS
from stream_app.store.partitions import Commit, Entry, new_fence
from stream_app.store.profiles import Profile
from stream_app.wire import Control, Correct, Message, Preferences, Record, encode
from stream_app.worker import metrics
from stream_app.worker.corrections import Refused, check_never, corrected
from stream_app.worker.decoding import Decoded, rejection_message, rejection_of
from stream_app.worker.patience import patiently
from stream_app.worker.roster import NO_PROFILE, Roster, after_erasure
from stream_app.worker.setup import Setup, Stores

ROWS_PER_CHECKPOINT = 128  # so the journal holds about this many fixes for each active track
FORWARDED_AT_ONCE = 200  # fixes in one message, which keeps it within the size limit
TIMERS_AT_ONCE = 5000


class Partition:
    """After any exception, `Fenced` above all, discard it and `open` the partition again."""

    def __init__(self, setup: Setup, stores: Stores, number: int) -> None:
        self.number = number
        self.offset = 0
        """The next record to process."""
        self.is_new = True
        """Whether Redis holds nothing of it."""
        self._setup, self._stores = setup, stores
        self._roster = Roster(setup, stores, number)
        self._journal: deque[int] = deque()  # each entry's offset

    @classmethod
    async def open(cls, setup: Setup, number: int) -> Self:
        """Take the partition over: publish what its last owner may not have, and rebuild its tracks."""
        self = cls(setup, await patiently(lambda: Stores.open(setup, number)), number)
        offset, outbox, journal = await patiently(self._stores.partition.open)
        self.offset, self.is_new = offset or 0, offset is None
        await self._publish(outbox)
        if journal:
            await self._replay(journal)
        return self

    async def process(self, records: Sequence[Record], end_offset: int) -> None:
        """Handle the log from `offset` up to `end_offset`. Records before `offset` are skipped."""
        if records and records[0].offset < self.offset:
            records = [record for record in records if record.offset >= self.offset]
        unread = iter(records)
        while self.offset < end_offset:
            decoded = Decoded(self.number, unread)
            await self._take(decoded, end_offset if decoded.stopped_at is None else decoded.stopped_at)
            if decoded.control:
                await self._obey(*decoded.control)

    async def tidy(self, lag: int = 0) -> None:
        """Let idle tracks go from memory, and report to the dashboard. Call it every second or so."""
        if len(self._roster.ledger.idle(time.time(), self._setup.max_tracks)):
            await self._commit()
        metrics.TRACKS.labels(self.number).set(len(self._roster.slots))
        await patiently(lambda: self._roster.reporter.report(lag))

    async def fire_timers(self, now_s: float) -> None:
        """Write end records for the tracks that were silent at a time up to which the log has been processed."""
        most = min(TIMERS_AT_ONCE, self._setup.max_tracks)  # or they would leave memory again before their turn
        await self._roster.load(await patiently(lambda: self._stores.partition.due(now_s * 1000, most)))
        if ends := self._roster.silent(now_s):
            messages = [Message("fixes", str(end.user).encode(), encode(end), self.number) for end in ends]
            await patiently(lambda: self._setup.publish(messages))

    async def drain(self, *, resume_at: int) -> None:
        """End every track, publish what that closes, and delete the state. For when the log can no longer do it."""
        tracks = list(self._roster.slots)
        while tracks or (tracks := await self._stores.partition.due(np.inf, TIMERS_AT_ONCE)):
            await self._roster.load(tracks)
            count, times = len(tracks), np.full(2 * len(tracks), LATEST_MS)
            silent_s = np.repeat([np.inf, LONGEST_SILENCE_S], count)  # the second leaves no timer
            ends = Fixes.of(tracks, track=np.tile(range(count), 2), time=times, kind=Kind.END, silent_s=silent_s)
            output = self._roster.feed(ends, times, self.offset)
            await self._commit(_announce(output.events), output.slots.tolist())
            tracks = []
        self.offset = resume_at
        await patiently(lambda: self._stores.partition.reset(resume_at))

    async def _take(self, decoded: Decoded, end_offset: int) -> None:
        # 1. Bring the tracks that are not in memory from Redis, but never those of erased users.
        if profiles := await self._roster.profiles(decoded.fixes.tracks):
            decoded.keep(after_erasure(decoded.fixes, decoded.arrivals_ms, profiles))
        fixes, arrivals_ms = decoded.fixes, decoded.arrivals_ms
        await self._roster.load(fixes.tracks, profiles)
        # 2. Run the engine.
        output = self._roster.feed(fixes, arrivals_ms, end_offset)
        decoded.reject_rows(output.verdicts)
        outbox = _announce(output.events)
        outbox += [Message("live", live.user.encode(), encode(live)) for live in output.live]
        outbox += map(rejection_message, decoded.rejections)
        outbox += await self._forwards(decoded)
        # 3. Commit fixes, state, offset and outbox in one fenced step. 4. Publish the outbox, and empty it.
        entry = Entry(end_offset, fixes.tracks, fixes.rows.tobytes(), arrivals_ms.tobytes()) if len(fixes) else None
        self.offset = end_offset
        await self._commit(outbox, self._worth_saving(output), entry)
        self._roster.reporter.saw(fixes, output)
        metrics.count(output, decoded.rejections)

    async def _replay(self, journal: list[Entry]) -> None:
        """Tracks are checkpointed whenever they close a segment, so this finds events only under a new model."""
        parts = [Fixes(entry.tracks, np.frombuffer(entry.rows, FIX)) for entry in journal]
        fixes = Fixes.joined(parts)
        arrivals_ms = np.frombuffer(b"".join(entry.arrivals_ms for entry in journal), "i8")
        self._journal.extend(entry.offset for entry in journal)
        offsets = np.repeat(self._journal, list(map(len, parts)))
        saved_at = await self._roster.load(fixes.tracks)
        unsaved = offsets > np.array([saved_at.get(track, 0) for track in fixes.tracks])[fixes.rows["track"]]
        output = self._roster.feed(fixes[unsaved], arrivals_ms[unsaved], journal[0].offset)
        if output.events:
            await self._commit(_announce(output.events), self._worth_saving(output))

    def _worth_saving(self, output: Output) -> list[int]:
        """The tracks that closed something, and this batch's share of those longest unsaved."""
        share = self._roster.ledger.longest_unsaved(-(-len(output.slots) // ROWS_PER_CHECKPOINT))
        return [*output.slots[output.causes].tolist(), *share.tolist()]

    async def _forwards(self, decoded: Decoded) -> list[Message]:
        if not decoded.unkeyed:
            return []
        homes = await patiently(lambda: self._stores.directory.homes([user for user, _ in decoded.unkeyed]))
        return [
            Message("fixes", user.encode(), encode(items[start : start + FORWARDED_AT_ONCE]), home, arrival_ms)
            for ((user, arrival_ms), items), home in zip(decoded.unkeyed.items(), homes, strict=True)
            for start in range(0, len(items), FORWARDED_AT_ONCE)
        ]

    async def _obey(self, control: Control, record: Record) -> None:
        """What is written outside a commit here is safe to repeat, as it will be after a crash."""
        user = str(control.user)
        try:
            if isinstance(control, Correct):
                outbox = await self._correct(user, control)
            elif isinstance(control, Preferences):
                outbox = await self._prefer(user, control.never)
            else:
                outbox = await self._erase(user, min(record.timestamp, LATEST_MS))
        except Refused as refusal:
            rejection = rejection_of(self.number, record, record.value or b"", *refusal.args)
            metrics.REJECTED.labels(rejection.reason).inc()
            outbox = [rejection_message(rejection)]
        self.offset = record.offset + 1
        await self._commit(outbox)

    async def _correct(self, user: str, correction: Correct) -> list[Message]:
        segment = await patiently(lambda: self._stores.history.segment(user, correction.id))
        revised = corrected(segment, correction.mode, self._setup.model.modes)
        return _announce([revised] if revised else [])

    async def _prefer(self, user: str, never: list[str]) -> list[Message]:
        check_never(never, self._setup.model.modes)
        # Save them first, or their journal rows would be replayed under the new list.
        await self._commit(saving=self._roster.devices(user).values())
        earlier = (await patiently(lambda: self._stores.profiles.of([user]))).get(user, NO_PROFILE)
        profile = msgspec.structs.replace(earlier, never=tuple(sorted(set(never))))
        await patiently(lambda: self._stores.profiles.put(user, profile))
        for track in self._roster.devices(user):
            self._roster.apply(track, profile)
        return []

    async def _erase(self, user: str, time_ms: int) -> list[Message]:
        roster, stores = self._roster, self._stores
        await self.tidy()  # so that no report of the user is left to be written later
        roster.forget(roster.devices(user).values())
        saved = await patiently(lambda: stores.partition.devices(user))
        # The journal mixes all users' fixes. With everyone else saved, none of it is needed.
        await self._commit(saving=roster.ledger.longest_unsaved(len(roster.slots)).tolist(), deleting=saved)
        await patiently(lambda: stores.erase(user, Profile(erased_ms=time_ms)))
        return _announce([Erased(id=identify("erased", (user, ""), time_ms), user=user, time=moment(time_ms))])

    async def _commit(
        self,
        outbox: Sequence[Message] = (),
        saving: Iterable[int] = (),
        entry: Entry | None = None,
        deleting: Iterable[Track] = (),
    ) -> None:
        """Also saves the idle tracks, and lets them go. The journal keeps only what some track still needs."""
        roster, ledger = self._roster, self._roster.ledger
        idle = ledger.idle(time.time(), self._setup.max_tracks)
        save = roster.save({*saving, *idle[ledger.accounts["unsaved_since"][idle] > 0].tolist()}, self.offset)
        if entry:
            self._journal.append(entry.offset)
        needed = ledger.oldest_entry()
        while self._journal and self._journal[0] < needed:
            self._journal.popleft()
        tracks = save.checkpoints + [(track, None, np.inf) for track in deleting]
        commit = Commit(self.offset, outbox, entry, len(self._journal), tracks, new_fence())

        if save.tracks:  # first, since the commit may drop these fixes from the journal
            await patiently(self._stores.partition.check)
            await patiently(lambda: self._stores.archive.append(save.tracks, save.rows))
        await patiently(lambda: self._stores.partition.commit(commit))
        self.is_new = False
        roster.forget(idle.tolist())
        await self._publish(outbox)

    async def _publish(self, outbox: Sequence[Message]) -> None:
        if outbox:
            await patiently(lambda: self._setup.publish(outbox))
            await patiently(self._stores.partition.check)
            await patiently(lambda: self._stores.history.record(outbox))
            await patiently(self._stores.partition.published)


def _announce(events: Iterable[Event | Erased]) -> list[Message]:
    return [Message("segments", event.user.encode(), encode(event)) for event in events]


def warm_up(model: Model) -> None:
    """Compile or load the kernels now. On a first start that takes longer than a group waits for a member."""
    steps = np.arange(100)
    fixes = Fixes.of([("", "")], time=LATEST_MS - 5000 * steps[::-1], lat=1 + steps / 5000, lon=1.0)
    Engine(model).feed(Fixes.joined([fixes, fixes.ends()]))
