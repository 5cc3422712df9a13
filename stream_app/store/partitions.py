"""One partition's state: its offset, pending events, the tracks' checkpoints, and the journal of fixes since.

Writing every track that a batch touches would cost more than the engine does. A commit appends the batch's fixes
to the journal instead, and checkpoints only a few tracks. A track is its checkpoint plus its later journal rows.
"""

import re
import secrets
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import msgspec

from stream_app.engine.fixes import Track
from stream_app.errors import UnderwayError
from stream_app.store.connection import Client
from stream_app.wire import Message

FORMAT = 1
COMMIT = files(__package__).joinpath("commit.lua").read_text()
# Empties the outbox, unless another worker has taken over. The fence stays, since no state changes.
PUBLISHED = "if redis.call('HGET', KEYS[1], 'fence') == ARGV[1] then redis.call('HDEL', KEYS[1], 'outbox') end"


class Entry(msgspec.Struct, array_like=True, gc=False):
    """The rows of one commit."""

    offset: int  # the partition's, after them
    tracks: Sequence[Track]
    rows: bytes  # of FIX
    arrivals_ms: bytes  # 64 bits for each row


class Saved(msgspec.Struct, array_like=True, gc=False):
    """One track, as of an offset."""

    offset: int
    arrival_ms: int
    silent_s: float
    checkpoint: bytes


class Stored(NamedTuple):
    offset: int | None  # None if nothing has been committed
    outbox: list[Message]
    journal: list[Entry]


class Commit(NamedTuple):
    offset: int
    outbox: Sequence[Message]
    entry: Entry | None
    entries: int  # how many of the journal's newest to keep
    tracks: Sequence[tuple[Track, Saved | None, float]]  # with when each one's timer is due; None deletes it
    fence: str


class Fenced(Exception):
    """Another worker has written this partition, or Redis has lost writes. What we hold of it is out of date."""


def new_fence() -> str:
    """Random, not counted: a count could come round again after Redis lost its last writes."""
    return secrets.token_hex(8)


_pack, _name = msgspec.msgpack.Encoder().encode, msgspec.json.Encoder().encode
_saved = msgspec.msgpack.Decoder(Saved).decode


class PartitionStore:
    def __init__(self, redis: Client, prefix: str, number: int) -> None:
        self._redis = redis
        self._keys = [f"{{{prefix}:{number}}}:{name}" for name in ("head", "journal", "tracks", "timers")]
        self._head, self._journal, self._tracks, self._timers = self._keys
        self._commit, self._published = redis.register_script(COMMIT), redis.register_script(PUBLISHED)
        self._fence = ""

    async def open(self) -> Stored:
        """Read the fence first: if anything changes while the rest is read, our first commit fails."""
        found, fence, offset, outbox = await self._redis.hmget(self._head, "format", "fence", "offset", "outbox")
        if found and int(found) > FORMAT:
            raise UnderwayError(f"Redis holds state in format {int(found)}, newer than {FORMAT}: upgrade Underway")
        self._fence = (fence or b"").decode()
        return Stored(
            offset=int(offset) if offset else None,
            outbox=msgspec.msgpack.decode(outbox, type=list[Message]) if outbox else [],
            journal=[msgspec.msgpack.decode(one, type=Entry) for one in await self._redis.lrange(self._journal, 0, -1)],
        )

    async def tracks(self, tracks: Sequence[Track]) -> list[Saved | None]:
        return [saved and _saved(saved) for saved in await self._redis.hmget(self._tracks, list(map(_name, tracks)))]

    async def due(self, now_ms: float, most: int) -> list[Track]:
        """The tracks whose timers, as of their checkpoints, have run out."""
        names = await self._redis.zrangebyscore(self._timers, "-inf", now_ms, start=0, num=most)
        return [msgspec.json.decode(name, type=Track) for name in names]

    async def devices(self, user: str) -> list[Track]:
        """All of a user's saved tracks."""
        pattern = re.sub(rb"[][*?\\]", rb"\\\g<0>", _name([user])[:-1]) + b",*"
        found = self._redis.hscan_iter(self._tracks, match=pattern, count=1000)
        return [msgspec.json.decode(name, type=Track) async for name, _ in found]

    async def commit(self, commit: Commit) -> None:
        """Safe to repeat when the outcome is unknown."""
        outbox, entry = _pack(commit.outbox) if commit.outbox else b"", _pack(commit.entry) if commit.entry else b""
        arguments: list[object] = [FORMAT, self._fence, commit.fence, commit.offset, outbox, entry, commit.entries]
        for track, saved, due_ms in commit.tracks:
            arguments += _name(track), _pack(saved) if saved else b"", due_ms
        if not await self._commit(self._keys, arguments):
            raise Fenced
        self._fence = commit.fence

    async def check(self) -> None:
        """For writes outside the commit: a worker that has been overtaken must not bring back an erased user."""
        if (await self._redis.hget(self._head, "fence") or b"").decode() != self._fence:
            raise Fenced

    async def published(self) -> None:
        await self._published([self._head], [self._fence])

    async def reset(self, offset: int) -> None:
        """Delete every track, and go on from another offset."""
        await self._redis.unlink(self._journal, self._tracks, self._timers)
        await self.commit(Commit(offset, [], None, 0, [], new_fence()))
