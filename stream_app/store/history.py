"""Writes what the dashboard shows: each user's segments, and each device's last position, condition and rejection.

Users are spread over shards. A shard's keys share a hash tag, so one script call writes all that a commit has
for it. A single Redis server has one shard. history.lua holds the layout, and history_reader.py reads it.
"""

import asyncio
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from typing import Any, Literal, Self, TypeAlias

import msgspec
from redis.asyncio import RedisCluster

from stream_app.engine.events import Erased, Segment
from stream_app.engine.fixes import Track
from stream_app.errors import UnderwayError
from stream_app.store.connection import Client
from stream_app.store.pulse import Pulse
from stream_app.store.retention import days_as_ms
from stream_app.wire import MAX_NAME_CHARACTERS, Message, Publish, Rejected, encode

FORMAT = 1
CLUSTER_SHARDS = 32
SCRIPT = files(__package__).joinpath("history.lua").read_text()

Kind: TypeAlias = Literal["segments", "live", "conditions", "rejections", "erasures"]


class Layout(msgspec.Struct):
    format: int
    shards: int


class Stored(msgspec.Struct, array_like=True, gc=False):
    """A segment's event, behind what the script needs to know of it."""

    revision: int
    start_ms: int
    mode: str
    distance_m: int
    duration_ms: int
    event: str


class Refusal(msgspec.Struct, gc=False):
    """What is kept of a rejection. The payload is left to the topic."""

    reason: str
    detail: str


class Erasure(msgspec.Struct, tag="erased", kw_only=True, gc=False):
    """An `erased` event as history keeps it: without the name."""

    schema: int = 1
    id: str
    user_sha256: str
    time: datetime


class _Event(msgspec.Struct, gc=False):
    """As much as history needs of any event. Skipping the rest is quicker than decoding it."""

    type: str = ""
    user: str = ""
    device: str = ""
    id: str = ""
    revision: int = 0
    mode: str = ""
    start: datetime | None = None
    distance_m: int = 0
    duration_s: float = 0


Entries: TypeAlias = dict[Kind, dict[tuple[str, str], Stored | str]]  # by user and name
_event, _rejected = msgspec.json.Decoder(_Event).decode, msgspec.json.Decoder(Rejected).decode
_erased = msgspec.json.Decoder(Erased).decode


class History:
    def __init__(self, redis: Client, prefix: str, shards: int, keep_days: float) -> None:
        self.redis, self.pulse = redis, Pulse(redis, prefix)
        self.shards = [f"{{{prefix}:history:{number}}}:" for number in range(shards)]
        """How each shard's keys begin."""
        self.behind = False
        """While set, positions wait for the next `note`: in a backlog, most are outdated by then."""
        self._modes = f"{{{prefix}}}:modes"
        self._held: dict[Track, Stored | str] = {}
        self._keep_us = 1000.0 * days_as_ms(keep_days)
        self._script = redis.register_script(SCRIPT)

    @classmethod
    async def open(cls, redis: Client, prefix: str, keep_days: float = 0) -> Self:
        """With `keep_days`, writing also deletes what was written that long ago, whatever its dates."""
        key, shards = f"{{{prefix}}}:history", CLUSTER_SHARDS if isinstance(redis, RedisCluster) else 1
        if not await cls.exists(redis, prefix):
            await redis.set(key, encode(Layout(FORMAT, shards)), nx=True)
        layout = msgspec.json.decode(await redis.get(key), type=Layout)
        if layout.format > FORMAT:
            raise UnderwayError(f"Redis holds history in format {layout.format}, newer than {FORMAT}: upgrade Underway")
        return cls(redis, prefix, layout.shards, keep_days)

    @staticmethod
    async def exists(redis: Client, prefix: str) -> bool:
        """Whether a server or worker has ever run here."""
        return bool(await redis.exists(f"{{{prefix}}}:history"))

    async def offer(self, modes: Sequence[str]) -> None:
        """Tell the servers and commands, which have no model, what modes the workers' has."""
        if tuple(modes) != await self.modes():
            await self.redis.set(self._modes, encode(modes))

    async def modes(self) -> tuple[str, ...]:
        """Those of the model that started last; none before the first."""
        return msgspec.json.decode(await self.redis.get(self._modes) or b"[]", type=tuple[str, ...])

    def recording(self, publish: Publish) -> Publish:
        """A `Publish` that returns only once history has the messages too."""

        async def publish_and_record(messages: Sequence[Message]) -> None:
            await publish(messages)
            await self.record(messages)

        return publish_and_record

    async def record(self, messages: Iterable[Message]) -> None:
        """Safe to repeat: a segment is replaced only by a higher revision."""
        entries: Entries = defaultdict(dict)
        reasons: Counter[str] = Counter()
        positions = self._held if self.behind else entries["live"]
        for topic, _, value, _, _ in messages:
            if topic == "live":
                event = _event(value)
                positions[event.user, event.device] = value.decode()
            elif topic == "segments" and (event := _event(value)).type == "segment":
                stored, name = _stored(event, value), (event.user, event.id)
                rival = entries["segments"].get(name)
                if not isinstance(rival, Stored) or rival.revision < stored.revision:
                    entries["segments"][name] = stored
            elif topic == "segments" and event.type == "erased":
                erasure = Erasure(id=event.id, user_sha256=digest(event.user), time=_erased(value).time)
                entries["erasures"][event.user, event.id] = encode(erasure).decode()
            elif topic == "rejected":
                rejection = _rejected(value)
                reasons[f"rejected:{rejection.reason}"] += 1
                if rejection.key:
                    refusal = encode(Refusal(rejection.reason, rejection.detail)).decode()
                    entries["rejections"][rejection.key, _device(rejection)] = refusal
        await self._write(entries)
        if reasons:
            await self.pulse.add(reasons)

    async def note(self, conditions: dict[Track, str]) -> None:
        """Record how well these tracks' fixes come in, and the positions that were held back."""
        await self._write({"conditions": {**conditions}, "live": self._held})
        self._held.clear()

    async def expire(self) -> None:
        """Every write deletes some of what is too old. Call this now and then, for the shards that get none."""
        if self._keep_us:
            await self.run(random.choice(self.shards), "write", self._keep_us, {})

    async def segment(self, user: str, id: str) -> Segment | None:
        """The newest revision."""
        found = await self.redis.hget(f"{self.shard_of(user)}segments:{user}", id)
        return msgspec.json.decode(msgspec.msgpack.decode(found, type=Stored).event, type=Segment) if found else None

    async def erase(self, user: str) -> None:
        """Remove all of a user's entries, and their share of the totals."""
        await self.run(self.shard_of(user), "erase", user)

    def shard_of(self, user: str) -> str:
        return self.shards[zlib.crc32(user.encode()) % len(self.shards) if len(self.shards) > 1 else 0]

    async def run(self, shard: str, action: str, *arguments: object) -> Any:
        return await self._script([shard], [action, msgspec.msgpack.encode(arguments)])

    async def _write(self, entries: Entries) -> None:
        shards: dict[str, dict[Kind, list[object]]] = defaultdict(lambda: defaultdict(list))
        for kind, values in entries.items():
            for (user, name), value in values.items():
                shards[self.shard_of(user)][kind].append((user, name, value))
        await asyncio.gather(*(self.run(shard, "write", self._keep_us, some) for shard, some in shards.items()))


def digest(user: str) -> str:
    return sha256(user.encode()).hexdigest()


def _stored(event: _Event, value: bytes) -> Stored:
    start_ms = round(event.start.timestamp() * 1000) if event.start else 0
    duration_ms = round(event.duration_s * 1000)
    return Stored(event.revision, start_ms, event.mode, event.distance_m, duration_ms, value.decode())


def _device(rejection: Rejected) -> str:
    """The device that the payload names, if it can be read."""
    try:
        return _event(rejection.payload or "").device[:MAX_NAME_CHARACTERS]
    except (ValueError, RecursionError):
        return ""
