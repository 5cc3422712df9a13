"""Writes messages to Kafka in whole batches, several times faster than one `send` for each."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache

from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import murmur2

from stream_app.kafka.broker import Broker
from stream_app.kafka.clients import connected, ensure_topics
from stream_app.wire import Message, Publish

BATCH_BYTES = 256 * 1024


@lru_cache(maxsize=1 << 18)
def _hash(key: bytes | None) -> int:
    """As Kafka's Java client, and aiokafka, pick a partition."""
    return int(murmur2(key or b"")) & 0x7FFFFFFF


@asynccontextmanager
async def publisher(broker: Broker) -> AsyncIterator[Publish]:
    """A function that publishes messages, in order within each partition. Creates missing topics first."""
    await ensure_topics(broker)
    async with connected(AIOKafkaProducer, broker, enable_idempotence=True, max_batch_size=BATCH_BYTES) as producer:

        async def publish(messages: Sequence[Message]) -> None:
            names = {message.topic for message in messages}
            sizes = {name: len(await producer.partitions_for(broker.topic(name))) for name in names}
            queues: dict[tuple[str, int], list[Message]] = defaultdict(list)
            for message in messages:
                name, key, _, partition, _ = message
                queues[name, _hash(key) % sizes[name] if partition is None else partition].append(message)
            await asyncio.gather(*(send(broker.topic(name), number, queue) for (name, number), queue in queues.items()))

        async def send(topic: str, partition: int, queue: list[Message]) -> None:
            batch = producer.create_batch()
            for _, key, value, _, timestamp_ms in queue:
                while batch.append(key=key, value=value, timestamp=timestamp_ms) is None:
                    await (await producer.send_batch(batch, topic, partition=partition))
                    batch = producer.create_batch()
            await (await producer.send_batch(batch, topic, partition=partition))

        yield publish
