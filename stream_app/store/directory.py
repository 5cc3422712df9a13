"""What all partitions share: which input topic the state belongs to, and where each user's fixes arrive."""

from collections.abc import Collection, Sequence

import msgspec

from stream_app.store.connection import Client


class Layout(msgspec.Struct, frozen=True):
    topic_id: str
    partitions: int


class Directory:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis = redis
        self._layout, self._homes = f"{{{prefix}}}:layout", f"{{{prefix}}}:homes"

    async def layout(self, proposed: Layout) -> Layout:
        """The stored layout. If there is none, the proposed one becomes it."""
        await self._redis.set(self._layout, msgspec.json.encode(proposed), nx=True)
        return msgspec.json.decode(await self._redis.get(self._layout), type=Layout)

    async def settle(self, users: Collection[str], partition: int) -> None:
        await self._redis.hset(self._homes, mapping=dict.fromkeys(users, partition))

    async def homes(self, users: Sequence[str]) -> list[int | None]:
        """Each user's partition, whichever partitioner chose it. None for a user not seen yet."""
        return [None if home is None else int(home) for home in await self._redis.hmget(self._homes, users)]

    async def unsettle(self, user: str) -> None:
        await self._redis.hdel(self._homes, user)

    async def clear(self) -> None:
        await self._redis.unlink(self._layout, self._homes)
