"""Each user's fixes as they were sent, compressed: a Redis Stream of chunks, each of one device."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import cramjam
import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import FIX, Fixes, Kind, Track
from stream_app.engine.validation import Verdict, validate
from stream_app.errors import UnderwayError
from stream_app.store.directory import Directory
from stream_app.store.history import History
from stream_app.store.partitions import PartitionStore
from stream_app.store.retention import days_as_ms

FORMAT = 1
# Each column is kept as a whole number of these parts: positions to a centimetre.
SCALES = {"time": 1, "lat": 1e7, "lon": 1e7, "accuracy_m": 100, "speed_mps": 100, "utc_offset_s": 1}
UNREPORTED = -(2**50)
PAGE = 1000

# KEYS[1] is a history shard, whose hash tag keeps its users' streams on one node.
APPEND = """
local keep_ms = tonumber(ARGV[1])
local oldest = string.format('%d', math.max(redis.call('TIME')[1] * 1000 - keep_ms, 0))
for _, chunk in ipairs(cmsgpack.unpack(ARGV[2])) do
  local key, device, first, final = KEYS[1] .. 'fixes:' .. chunk[1], unpack(chunk, 2)
  redis.call('XADD', key, 'MINID', keep_ms > 0 and oldest or 0, '*', device, ARGV[3]:sub(first, final))
  if keep_ms > 0 then redis.call('PEXPIRE', key, ARGV[1]) else redis.call('PERSIST', key) end
end
"""


class Archive:
    def __init__(self, history: History, prefix: str, keep_days: float = 0) -> None:
        """With `keep_days`, appending also deletes what was appended that long ago."""
        self._history, self._redis, self._prefix = history, history.redis, prefix
        self._keep_ms = days_as_ms(keep_days)
        self._append = history.redis.register_script(APPEND)

    async def append(self, tracks: Sequence[Track], rows: Sequence[bytearray]) -> None:
        """Add each track's rows of `FIX`. Safe to repeat, since reading drops repeats."""
        shards: dict[str, tuple[list[object], bytearray]] = defaultdict(lambda: ([], bytearray()))
        for (user, device), chunk in zip(tracks, _compress(rows), strict=True):
            index, chunks = shards[self._history.shard_of(user)]
            index.append((user, device, len(chunks) + 1, len(chunks) + len(chunk)))  # Lua cannot unpack bytes
            chunks += chunk
        await asyncio.gather(
            *(
                self._append([shard], [self._keep_ms, msgspec.msgpack.encode(index), bytes(chunks)])
                for shard, (index, chunks) in shards.items()
            )
        )

    async def read(self, user: str) -> Fixes:
        """All of a user's fixes, by track and time, including the newest, which only the journal has yet."""
        parts = [await self._journalled(user)]  # first, since fixes move from there to here
        key, after = self._key(user), "-"
        while page := await self._redis.xrange(key, after, count=PAGE):
            parts[-1:-1] = [
                Fixes([(user, device.decode())], _decompress(chunk)) for _, one in page for device, chunk in one.items()
            ]
            after = f"({page[-1][0].decode()}"
        fixes = Fixes.joined(parts).by_track()
        return fixes[(np.diff(fixes.rows["track"], prepend=-1) != 0) | (np.diff(fixes.rows["time"], prepend=-1) != 0)]

    async def erase(self, user: str) -> None:
        await self._redis.unlink(self._key(user))

    async def _journalled(self, user: str) -> Fixes:
        [home] = await Directory(self._redis, self._prefix).homes([user])
        journal = [] if home is None else (await PartitionStore(self._redis, self._prefix, home).open()).journal
        parts = []
        for entry in journal:
            if theirs := [number for number, track in enumerate(entry.tracks) if track[0] == user]:
                rows = np.frombuffer(entry.rows, FIX)
                valid = validate(rows, np.frombuffer(entry.arrivals_ms, "i8")) == Verdict.KEPT
                rows = rows[valid & (rows["kind"] == Kind.FIX) & np.isin(rows["track"], theirs)]
                rows["track"] = np.searchsorted(theirs, rows["track"])
                parts.append(Fixes([entry.tracks[number] for number in theirs], rows))
        return Fixes.joined(parts)

    def _key(self, user: str) -> str:
        return f"{self._history.shard_of(user)}fixes:{user}"


def _compress(parts: Sequence[bytearray]) -> list[bytes]:
    """Differences between rows, as whole numbers folded to be positive, with like bytes side by side."""
    rows = np.frombuffer(b"".join(parts), FIX)
    bounds = np.cumsum([0, *map(len, parts)]) // FIX.itemsize
    table = np.column_stack([rows[column].astype("f8") * scale for column, scale in SCALES.items()])
    whole = np.where(np.abs(table) < -UNREPORTED, table.round(), UNREPORTED).astype("i8")
    steps = np.diff(whole, axis=0, prepend=0)
    steps[bounds[:-1]] = whole[bounds[:-1]]
    planes = ((steps << 1) ^ (steps >> 63)).view("u1").T
    return [
        bytes([FORMAT]) + bytes(cramjam.zstd.compress(planes[:, first:stop].tobytes(), 1))
        for first, stop in pairwise(bounds.tolist())
    ]


def _decompress(chunk: bytes) -> Array:
    if chunk[0] > FORMAT:
        raise UnderwayError(f"Redis holds fixes in format {chunk[0]}, newer than {FORMAT}: upgrade Underway")
    planes = np.frombuffer(bytes(cramjam.zstd.decompress(chunk[1:])), "u1").reshape(8 * len(SCALES), -1)
    folded = planes.T.copy().view("i8")
    whole = ((folded >> 1) ^ -(folded & 1)).cumsum(axis=0)
    rows = np.zeros(len(whole), FIX)
    for (column, scale), values in zip(SCALES.items(), whole.T, strict=True):
        rows[column] = np.where(values == UNREPORTED, np.nan, values / scale)
    return rows
