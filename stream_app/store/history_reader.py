"""Reads the history. Where `user` is None, the answer covers everyone."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import msgspec

from stream_app.store.history import Erasure, History, Kind, Stored, digest

HOUR_MS = 3_600_000
AT_ONCE = 16  # calls to Redis, so that any number of readers leave connections for the gateway
PAGE = 2000
NEVER = 2**53

Cursor: TypeAlias = Sequence[int]  # a stamp for each shard that is read
Sums: TypeAlias = tuple[int, int, int]  # segments, metres and milliseconds


class Entry(NamedTuple):
    stamp: int  # when it was written, in epoch microseconds
    name: bytes  # among segments, empty for an erasure
    value: bytes


_stored = msgspec.msgpack.Decoder(Stored).decode
_hour = msgspec.msgpack.Decoder(dict[str, Sums]).decode


class Reader:
    def __init__(self, history: History) -> None:
        self.history, self._redis, self._turns = history, history.redis, asyncio.Semaphore(AT_ONCE)

    def shards(self, user: str | None) -> list[str]:
        return self.history.shards if user is None else [self.history.shard_of(user)]

    def since(self, user: str | None, age_s: float) -> Cursor:
        return [int((time.time() - age_s) * 1e6)] * len(self.shards(user))

    async def now(self, user: str | None) -> Cursor:
        """The cursor after all that has been written."""
        return [int(at or 0) for at in await self._all(self._redis.get(f"{one}clock") for one in self.shards(user))]

    async def changes(
        self, kind: Kind, user: str | None, cursor: Cursor, most: int = PAGE, *, backwards: bool = False
    ) -> tuple[list[Entry], Cursor]:
        """Entries in the order of writing, with events as their values, and the cursor to go on from."""
        whose = () if user is None else (user,)
        found = await self._all(
            self.history.run(shard, "read", kind, stamp, backwards, most, *whose)
            for shard, stamp in zip(self.shards(user), cursor, strict=True)
        )
        return _merged(found, cursor, most, kind == "segments", backwards)

    async def news(self, user: str | None, cursor: Cursor, most: int) -> tuple[list[Entry], Cursor]:
        """The changes of segments, with erasures in their places between them."""
        whose = () if user is None else (user,)
        found = await self._all(
            self.history.run(shard, "news", stamp, most, *whose)
            for shard, stamp in zip(self.shards(user), cursor, strict=True)
        )
        entries, reached = _merged(found, cursor, most, True, False)
        return [one for one in entries if one.name or user is None or _erases(one.value, user)], reached

    async def erased(self, user: str, cursor: Cursor) -> int:
        """The stamp of a user's first erasure after their cursor, or 0."""
        key = f"{self.history.shard_of(user)}erasures"
        found = await self._redis.zrangebyscore(key, cursor[0] + 1, "inf", withscores=True)
        return next((int(stamp) for value, stamp in found if _erases(value, user)), 0)

    async def last_erasure(self) -> int:
        """The stamp of anyone's, or 0."""
        found = await self._all(
            self._redis.zrange(f"{shard}erasures", -1, -1, withscores=True) for shard in self.shards(None)
        )
        return max((int(stamp) for _, stamp in chain(*found)), default=0)

    async def segments(
        self, user: str, from_ms: int, to_ms: int, most: int, *, skip: int = 0, backwards: bool = False
    ) -> list[Stored]:
        """Those that start in a period, without its end, in order of their start."""
        shard, bounds = self.history.shard_of(user), (from_ms, to_ms - 1)
        first, last = bounds[::-1] if backwards else bounds
        async with self._turns:
            ids = await self._redis.zrange(
                f"{shard}starts:{user}", first, last, desc=backwards, byscore=True, offset=skip, num=most
            )
            found = await self._redis.hmget(f"{shard}segments:{user}", ids) if ids else []
        return [_stored(one) for one in found if one]

    async def all_segments(self, user: str, from_ms: int, to_ms: int) -> AsyncIterator[Stored]:
        count = 0
        while found := await self.segments(user, from_ms, to_ms, PAGE, skip=count):
            count += len(found)
            for one in found:
                yield one

    async def totals(self, user: str | None, from_ms: int, to_ms: int) -> dict[str, Sums]:
        """By mode, of the segments that start in a period. Everyone's period is widened to whole hours."""
        parts: dict[str, list[Sums]] = defaultdict(list)
        if user is None:
            hours = await self._all(self._hours(shard, from_ms, to_ms) for shard in self.shards(None))
            for hour in filter(None, chain(*hours)):
                for mode, sums in _hour(hour).items():
                    parts[mode].append(sums)
        else:
            async for one in self.all_segments(user, from_ms, to_ms):
                parts[one.mode].append((1, one.distance_m, one.duration_ms))
        return {mode: _added(sums) for mode, sums in parts.items()}

    async def users(self, after: str, most: int) -> list[str]:
        """Those of whom anything is held, in order of their names."""
        found = await self._all(
            self._redis.zrangebylex(f"{shard}users", f"({after}", "+", start=0, num=most) for shard in self.shards(None)
        )
        return [name.decode() for name in sorted(chain(*found))[:most]]

    async def knows(self, user: str) -> bool:
        return await self._redis.zscore(f"{self.history.shard_of(user)}users", user) is not None

    async def _hours(self, shard: str, from_ms: int, to_ms: int) -> Any:
        hours = await self._redis.zrangebyscore(f"{shard}hours", from_ms // HOUR_MS, (to_ms - 1) // HOUR_MS)
        return await self._redis.hmget(f"{shard}totals", hours) if hours else []

    async def _all(self, calls: Iterable[Awaitable[Any]]) -> list[Any]:
        async def in_turn(call: Awaitable[Any]) -> Any:
            async with self._turns:
                return await call

        # A client that leaves would cancel its calls, and each cancelled call costs a connection.
        return await asyncio.shield(asyncio.gather(*map(in_turn, calls)))


def _merged(
    found: list[Any], cursor: Cursor, most: int, of_segments: bool, backwards: bool
) -> tuple[list[Entry], Cursor]:
    merged: list[Any] = [(*entry, shard) for shard, some in enumerate(found) for entry in some]
    merged.sort(reverse=backwards)
    entries, reached = [], list(cursor)
    for stamp, name, value, shard in merged[:most]:
        reached[shard] = stamp
        entries.append(Entry(stamp, name, _stored(value).event.encode() if of_segments and name else value))
    return entries, reached


def _erases(erasure: bytes, user: str) -> bool:
    return msgspec.json.decode(erasure, type=Erasure).user_sha256 == digest(user)


def _added(parts: list[Sums]) -> Sums:
    segments, metres, milliseconds = map(sum, zip(*parts, strict=True))
    return segments, metres, milliseconds
