"""What stands in for topics on one machine: Redis Streams of the input not yet processed, and of rejections."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from stream_app.store.connection import Client
from stream_app.store.retention import days_as_ms
from stream_app.wire import Message

# An entry is a run of records, and its id is the offset after them. The first number in an id tells the format.
APPEND = "redis.call('XADD', KEYS[1], '1-' .. redis.call('INCRBY', KEYS[2], ARGV[1]), 'records', ARGV[2])"
ENTRIES_AT_ONCE = 64
ERASED = b'{"type":"erased"'  # how these events begin
LATE = b'{"type":"rejected","schema":1,"reason":"late"'


class StreamRecord(msgspec.Struct, array_like=True, gc=False):
    timestamp: int
    key: bytes | None
    value: bytes | None
    offset: int = 0


class Backlog(NamedTuple):
    records: list[StreamRecord]
    entries: list[bytes]


_pack, _records = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(list[StreamRecord]).decode


class InputStream:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis, self._append = redis, redis.register_script(APPEND)
        self._stream, self._end = f"{{{prefix}:0}}:input", f"{{{prefix}:0}}:input-end"

    async def append(self, messages: Sequence[Message]) -> None:
        now_ms = time.time_ns() // 10**6
        records = [(timestamp_ms or now_ms, key, value) for _, key, value, _, timestamp_ms in messages]
        await self._append([self._stream, self._end], [len(records), _pack(records)])

    async def end(self) -> int:
        """The offset that the next record will get."""
        return int(await self._redis.get(self._end) or 0)

    async def oldest(self) -> Backlog:
        backlog = Backlog([], [])
        for entry, fields in await self._redis.xrange(self._stream, count=ENTRIES_AT_ONCE):
            records = _records(fields[b"records"])
            for offset, record in enumerate(records, int(entry.partition(b"-")[2]) - len(records)):
                record.offset = offset
            backlog.records.extend(records)
            backlog.entries.append(entry)
        return backlog

    async def delete(self, backlog: Backlog) -> None:
        await self._redis.xdel(self._stream, *backlog.entries)


class Rejections:
    """They hold the only copy of what could not be used, so that it can be sent again. It is kept as fixes are."""

    def __init__(self, redis: Client, prefix: str, keep_days: float = 0) -> None:
        self._redis, self._stem = redis, f"{{{prefix}}}:rejected:".encode()
        self._keep_ms = days_as_ms(keep_days)

    async def keep(self, messages: Sequence[Message]) -> None:
        """Except late fixes, which the archive has."""
        kept = [message for message in messages if not message.value.startswith(LATE)]
        oldest_ms = max(time.time_ns() // 10**6 - self._keep_ms, 0) if self._keep_ms else 0
        async with self._redis.pipeline(transaction=False) as pipeline:
            for message in kept:
                pipeline.xadd(self._key(message), {"event": message.value}, minid=oldest_ms, approximate=False)
            for key in set(map(self._key, kept)):
                pipeline.pexpire(key, self._keep_ms) if self._keep_ms else pipeline.persist(key)
            await pipeline.execute()

    async def erase(self, message: Message) -> None:
        """Those of the user whom this message is about."""
        await self._redis.unlink(self._key(message))

    def _key(self, message: Message) -> bytes:
        return self._stem + (message.key or b"")
