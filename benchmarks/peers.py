"""What Underway is measured against. Each reads `count` messages and prints the CPU time since its first.

python -m benchmarks.peers NAME BROKER TOPIC REDIS_URL COUNT
"""

import asyncio
import gc
import json
import os
import sys
import tempfile
import time
from typing import Any

import msgspec
import uvloop


class Meter:
    def __init__(self, count: int) -> None:
        self.left, self.started_s = count, 0.0

    def add(self, count: int = 1) -> None:
        self.started_s = self.started_s or time.process_time()
        self.left -= count
        if self.left <= 0:
            print(time.process_time() - self.started_s, flush=True)
            os._exit(0)


def bare_aiokafka(broker: str, topic: str, _: str, meter: Meter) -> None:
    from aiokafka import AIOKafkaConsumer

    async def main() -> None:
        async with AIOKafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
            meter.add(0)
            while True:
                meter.add(sum(map(len, (await consumer.getmany(timeout_ms=1000)).values())))

    uvloop.run(main())


def quix_counter(broker: str, topic: str, _: str, meter: Meter) -> None:
    """One counter for each key, in its RocksDB store, with no changelog topic to slow it."""
    from quixstreams import Application

    def count(_: Any, state: Any) -> None:
        state.set("count", state.get("count", 0) + 1)
        meter.add()

    app = Application(
        broker,
        consumer_group=f"{topic}.quix.{os.getpid()}",
        auto_offset_reset="earliest",
        use_changelog_topics=False,
        state_dir=tempfile.mkdtemp(),
        loglevel="ERROR",
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
    )
    app.dataframe(app.topic(topic, value_deserializer="json")).update(count, stateful=True)
    app.run()


def _faust(broker: str, topic: str, handle: Any) -> None:
    import faust

    async def main() -> None:
        app = faust.App(
            f"{topic}.faust.{os.getpid()}",
            broker=f"kafka://{broker}",
            datadir=tempfile.mkdtemp(),
            stream_recovery_delay=0,
            topic_disable_leader=True,
            web_enabled=False,
        )
        app.agent(app.topic(topic, value_serializer="raw"))(handle)
        await app.start()
        await asyncio.Event().wait()

    uvloop.run(main())


def empty_faust(broker: str, topic: str, _: str, meter: Meter) -> None:
    async def ignore(stream: Any) -> None:
        async for _ in stream:
            meter.add()

    _faust(broker, topic, ignore)


def textbook_faust(broker: str, topic: str, redis_url: str, meter: Meter) -> None:
    """Buffers each fix in Redis and updates the user's state there, and labels nothing."""
    from redis.asyncio import Redis

    async def buffer(stream: Any) -> None:
        redis = Redis.from_url(redis_url)
        async for value in stream:
            user = msgspec.json.decode(value)["user"]
            await redis.rpush(f"textbook:{user}:fixes", value)
            state = json.loads(await redis.get(f"textbook:{user}:state") or "{}")
            await redis.set(f"textbook:{user}:state", json.dumps({"count": state.get("count", 0) + 1}))
            meter.add()

    _faust(broker, topic, buffer)


if __name__ == "__main__":
    name, broker, topic, redis_url, count = sys.argv[1:]
    gc.set_threshold(200_000)  # as the worker does
    globals()[name](broker, topic, redis_url, Meter(int(count)))
