"""Takes erased users off the disk. Redis's append-only file holds every write until it is rewritten."""

import asyncio
import logging
from typing import Any, NoReturn

from redis import ResponseError

from stream_app.store.connection import Client
from stream_app.store.history import History
from stream_app.store.history_reader import Reader
from stream_app.store.input import ERASED, InputStream
from stream_app.waiting import until
from stream_app.worker.patience import patiently

log = logging.getLogger("underway")
LOOK_S = 0.25
RETRY_S = 10


class Scrubber:
    """What is left to do follows from Redis alone, so a crash at any point only delays it."""

    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis, self._prefix, self._key = redis, prefix, f"{{{prefix}}}:scrubbed"

    async def covers(self, stamp: int) -> bool:
        """Whether the file has been rewritten since the erasure with this stamp."""
        return int(await self._redis.get(self._key) or 0) >= stamp

    async def run(self) -> NoReturn:
        reader = Reader(await History.open(self._redis, self._prefix))

        async def scrub() -> None:
            if not await self.covers(stamp := await reader.last_erasure()):
                await self._let_worker_finish()
                while not await self.rewrite():
                    log.warning("Erased data is still on disk: Redis could not rewrite its file; see redis.log")
                    await asyncio.sleep(RETRY_S)
                await self._redis.set(self._key, stamp)

        while True:
            await patiently(scrub)
            await asyncio.sleep(LOOK_S)

    async def rewrite(self) -> bool:
        async def at_rest() -> Any:
            state = await self._redis.info("persistence")
            return not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]) and state

        await until(at_rest)  # one that is under way may have begun before the erasure
        try:
            await self._redis.bgrewriteaof()
        except ResponseError:  # it could not fork, or has just begun one of its own
            return False
        return bool((await until(at_rest))["aof_last_bgrewrite_status"] == "ok")

    async def _let_worker_finish(self) -> None:
        """The name is last held by the input stream, and by the outbox that announces the erasure."""
        stream = InputStream(self._redis, self._prefix)
        end = await stream.end()
        heads = [key async for key in self._redis.scan_iter(f"{{{self._prefix}:[0-9]*}}:head", count=10_000)]

        async def has_finished() -> bool:
            for head in heads:
                if ERASED in (await self._redis.hget(head, "outbox") or b""):
                    return False
            return all(record.offset >= end for record in (await stream.oldest()).records[:1])

        await until(has_finished)
