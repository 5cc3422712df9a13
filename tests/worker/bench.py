"""A partition on real Redis, with a list in place of the topics."""

import asyncio
import dataclasses
import json
import time
from types import SimpleNamespace

from stream_app.engine.fixes import Fixes
from stream_app.store.connection import connect
from stream_app.wire import to_messages
from stream_app.worker.partition import Partition
from stream_app.worker.setup import Setup


class Crash(Exception):
    pass


class Bench:
    """One partition's log, and all that has been published."""

    def __init__(self, url, prefix, model):
        self.url, self.prefix, self.model = url, prefix, model
        self.log, self.published, self.crashes = [], [], iter(())

    def append(self, messages, timestamp=None):
        for message in messages:
            arrival = timestamp or int(time.time() * 1000)
            self.log.append(
                SimpleNamespace(offset=len(self.log), timestamp=arrival, key=message.key, value=message.value)
            )

    def append_ended(self, fixes):
        self.append(to_messages(Fixes.joined([fixes, fixes.ends()]).by_time()))

    async def publish(self, messages):
        crash = next(self.crashes, None)
        self.published += messages[: {"before": 0, "midway": len(messages) // 2}.get(crash)]
        self.append(message for message in messages if message.topic == "fixes")
        if crash:
            raise Crash

    def run(self, scenario):
        async def main():
            async with connect(self.url) as self.redis:
                await scenario()

        asyncio.run(main())

    async def open(self, **changes):
        return await Partition.open(
            dataclasses.replace(Setup(self.redis, self.prefix, self.model, self.publish), **changes), 0
        )

    async def advance(self, partition, count=10**9):
        end = min(partition.offset + count, len(self.log))
        await partition.process(self.log[max(partition.offset - 3, 0) : end], end)

    def events(self, topic="segments"):
        return [json.loads(message.value) for message in self.published if message.topic == topic]
