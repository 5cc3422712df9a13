"""Moves the state off an input topic that has been resized or recreated."""

from aiokafka import AIOKafkaConsumer

from stream_app.engine.method import Model
from stream_app.kafka.broker import Broker
from stream_app.kafka.clients import connected
from stream_app.kafka.publisher import publisher
from stream_app.store.connection import connect
from stream_app.store.directory import Directory
from stream_app.worker.agent import Options
from stream_app.worker.input_log import InputLog
from stream_app.worker.internals import describe
from stream_app.worker.partition import Partition
from stream_app.worker.setup import Setup


async def drain_all(broker: Broker, redis_url: str, model: Model, options: Options) -> None:
    """End every track and forget the layout. Offsets are kept where they still mean the same records."""
    topic = broker.topic("fixes")
    async with connect(redis_url) as redis, publisher(broker) as publish, connected(AIOKafkaConsumer, broker) as reader:
        setup, directory = (
            Setup(
                redis,
                broker.topic_prefix,
                model,
                publish,
                options.settings,
                keep_days=options.keep_days,
                keep_fix_days=options.keep_fix_days,
            ),
            Directory(redis, broker.topic_prefix),
        )
        found = await describe(reader, topic)
        stored = await directory.layout(found)
        surviving = range(stored.partitions if stored.topic_id == found.topic_id else 0)
        ends = await InputLog(reader, topic, directory, accept_loss=False).ends(surviving)
        for number in range(stored.partitions):
            partition = await Partition.open(setup, number)
            await partition.drain(resume_at=min(partition.offset, ends.get(number, 0)))
        await directory.clear()
