"""The one-machine runner: a single partition, read from a Redis Stream."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from stream_app.errors import UnderwayError
from stream_app.store.connection import Client
from stream_app.store.directory import Directory, Layout
from stream_app.store.input import ERASED, InputStream, Rejections
from stream_app.store.partitions import Fenced
from stream_app.wire import Message
from stream_app.worker import metrics
from stream_app.worker.partition import Partition
from stream_app.worker.patience import patiently
from stream_app.worker.setup import Setup

LAYOUT = Layout("redis-stream", 1)
CHORES_S = 1
GATHER_S = 0.05  # a batch costs much the same for one record as for a hundred


class LocalLog:
    def __init__(self, redis: Client, prefix: str, keep_fix_days: float = 0) -> None:
        self._stream = InputStream(redis, prefix)
        self._directory = Directory(redis, prefix)
        self._rejections = Rejections(redis, prefix, keep_fix_days)
        self._appended = asyncio.Event()

    async def claim(self) -> None:
        """Offsets from Kafka mean nothing in the stream."""
        if await self._directory.layout(LAYOUT) != LAYOUT:
            raise UnderwayError("this Redis holds the state of Kafka workers: add --broker, or use another --data")

    async def publish(self, messages: Sequence[Message]) -> None:
        """Segments and live events go nowhere from here: the history has them."""
        if records := [message for message in messages if message.topic == "fixes"]:
            await self._stream.append(records)
            self._appended.set()
        if rejections := [message for message in messages if message.topic == "rejected"]:
            await self._rejections.keep(rejections)
        for message in messages:
            if message.topic == "segments" and message.value.startswith(ERASED):
                await self._rejections.erase(message)

    async def work(self, setup: Setup) -> None:
        """Process the stream until cancelled, which is safe at any point."""
        while True:
            with suppress(Fenced):
                await self._follow(await Partition.open(setup, 0))

    async def _follow(self, partition: Partition) -> None:
        while True:
            now_s = time.time()
            end = await patiently(self._stream.end)
            metrics.LAG.labels(0).set(lag := max(end - partition.offset, 0))
            await partition.tidy(lag)
            while await self._advance(partition) and partition.offset < end:
                pass
            await partition.fire_timers(now_s)  # we have seen all that had arrived by then, so a silence is real
            with suppress(TimeoutError):
                while (left_s := now_s + CHORES_S - time.time()) > 0:
                    await asyncio.wait_for(self._appended.wait(), min(left_s, CHORES_S))
                    await asyncio.sleep(GATHER_S)
                    await self._advance(partition)

    async def _advance(self, partition: Partition) -> bool:
        """Process the oldest records, if there are any. Those that a crash left behind are skipped by their offset."""
        self._appended.clear()
        backlog = await patiently(self._stream.oldest)
        if not backlog.records:
            return False
        with metrics.BATCH.time():
            await partition.process(backlog.records, backlog.records[-1].offset + 1)
        await patiently(partial(self._stream.delete, backlog))
        return True
