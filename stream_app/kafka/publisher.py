"""Writes messages to Kafka in whole batches, several times faster than one `send` for each."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from stream_app.kafka.broker import Broker
from stream_app.kafka.clients import close, ensure_topics
from stream_app.wire import Message, Publish

BATCH_BYTES = 256 * 1024


@asynccontextmanager
async def publisher(broker: Broker) -> AsyncIterator[Publish]:
    """A function that publishes messages, in order within each partition. Creates missing topics first."""
    await ensure_topics(broker)
    current: AIOKafkaProducer | None = None
    starting = asyncio.Lock()

    async def publish(messages: Sequence[Message]) -> None:
        nonlocal current
        producer = None
        try:
            async with starting:
                if (producer := current) is None:
                    options = broker.client_options()
                    producer = AIOKafkaProducer(**options, enable_idempotence=True, max_batch_size=BATCH_BYTES)
                    await producer.start()
                    current = producer
            await _send_all(producer, broker, messages)
        except KafkaError:
            # A batch that failed has used up sequence numbers, so the broker would refuse all that follow.
            if current is producer:
                current = None
            await close(producer)
            raise

    try:
        yield publish
    finally:
        if current:
            await close(current)


@lru_cache(maxsize=1 << 18)
def _hash(key: bytes | None) -> int:
    """As Kafka's Java client, and aiokafka, pick a partition."""
    return int(murmur2(key or b"")) & 0x7FFFFFFF


async def _send_all(producer: AIOKafkaProducer, broker: Broker, messages: Sequence[Message]) -> None:
    names = {message.topic for message in messages}
    sizes = {name: len(await producer.partitions_for(broker.topic(name))) for name in names}
    queues: dict[tuple[str, int], list[Message]] = defaultdict(list)
    for message in messages:
        name, key, _, partition, _ = message
        queues[name, _hash(key) % sizes[name] if partition is None else partition].append(message)
    await asyncio.gather(*(_send(producer, broker.topic(name), n, queue) for (name, n), queue in queues.items()))


async def _send(producer: AIOKafkaProducer, topic: str, partition: int, queue: list[Message]) -> None:
    batch = producer.create_batch()
    for _, key, value, _, timestamp_ms in queue:
        while batch.append(key=key, value=value, timestamp=timestamp_ms) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    await (await producer.send_batch(batch, topic, partition=partition))
