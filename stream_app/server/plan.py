"""How `underway up` processes fixes. On one machine it is remembered, so that a command can stand in for it."""

from typing import Self

import msgspec

from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.store.connection import Client
from stream_app.store.history import History
from stream_app.store.retention import days_as_ms

FORMAT = 1


class Plan(msgspec.Struct, frozen=True):
    settings: Settings = Settings()
    model_folder: str | None = None  # absolute
    keep_days: float = 0  # for ever
    keep_fix_days: float = 0
    format: int = FORMAT

    async def remember(self, redis: Client, prefix: str) -> None:
        await redis.set(f"{{{prefix}}}:plan", msgspec.json.encode(self))

    async def redate_fixes(self, redis: Client, prefix: str) -> None:
        """A user's fixes get their expiry when more arrive. Those who send no more would keep an earlier plan's."""
        keep_ms, history = days_as_ms(self.keep_fix_days), await History.open(redis, prefix)
        for stem in (*(f"{shard}fixes:" for shard in history.shards), f"{{{prefix}}}:rejected:"):
            async for key in redis.scan_iter(f"{stem}*", count=10_000):
                if not keep_ms:
                    await redis.persist(key)
                elif newest := await redis.xrevrange(key, count=1):
                    await redis.pexpireat(key, int(newest[0][0].partition(b"-")[0]) + keep_ms)

    @classmethod
    async def recall(cls, redis: Client, prefix: str) -> Self | None:
        """None unless `up` has run here without Kafka."""
        if not (stored := await redis.get(f"{{{prefix}}}:plan")):
            return None
        if (found := msgspec.json.decode(stored)["format"]) > FORMAT:
            raise UnderwayError(f"Redis holds settings in format {found}, newer than {FORMAT}: upgrade Underway")
        return msgspec.json.decode(stored, type=cls)
