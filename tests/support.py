"""Helpers that several test modules share."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from stream_app.engine.core import label_tracks
from stream_app.kafka.broker import Broker
from stream_app.kafka.clients import connected, ensure_topics
from stream_app.kafka.publisher import publisher
from stream_app.wire import encode

UNDERWAY = Path(sys.executable).with_name("underway")


def eventually(condition, timeout_s=90):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return value


def events_of(model, fixes, **options):
    return [event for _, output in label_tracks(model, fixes, **options) for event in output.events]


def distinct(events):
    """Events by id and revision, as subscribers keep them. A repeat must be identical."""
    kept = {}
    for event in events:
        event = event if isinstance(event, dict) else json.loads(encode(event))
        assert kept.setdefault((event["id"], event["revision"]), event) == event
    return kept


class Deployment(ExitStack):
    """Runs `underway` commands against one topic prefix, and stops them afterwards."""

    def __init__(self, address, redis_url, prefix, folder, partitions=3):
        super().__init__()
        self.broker, self.redis_url, self.folder = Broker(address, prefix, partitions=partitions), redis_url, folder
        self.flags = ["--broker", address, "--topic-prefix", prefix, "--partitions", str(partitions)]
        self.started = 0

    def start(self, command, *flags, program=(UNDERWAY,)):
        """The process, with its output so far as `output()`."""
        self.started += 1
        log = self.folder / f"{self.broker.topic_prefix}-{command}-{self.started}.log"
        redis = ["--redis", self.redis_url] if command not in ("replay", "tail") else []
        arguments = [*program, command, *self.flags, *redis, *map(str, flags)]
        process = subprocess.Popen(arguments, stdout=self.enter_context(log.open("w")), stderr=subprocess.STDOUT)
        process.output = log.read_text
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def show_logs(self):
        for log in sorted(self.folder.glob(f"{self.broker.topic_prefix}-*.log")):
            print(log.name, log.read_text()[-3000:])

    def run(self, command, *flags):
        process = self.start(command, *flags)
        process.wait(90)
        return process

    def publish(self, messages):
        async def send():
            async with publisher(self.broker) as publish:
                await publish(messages)

        asyncio.run(send())

    def admin(self, action):
        async def act():
            async with connected(AIOKafkaAdminClient, self.broker) as client:
                return await action(client)

        return asyncio.run(act())

    def committed(self):
        """The sum of the group's offsets, as lag tools see them."""
        offsets = self.admin(lambda admin: admin.list_consumer_group_offsets(self.broker.topic("workers")))
        return sum(offset.offset for offset in offsets.values())

    def size(self):
        """The sum of the input's end offsets."""

        async def ends():
            partitions = [TopicPartition(self.broker.topic("fixes"), n) for n in range(self.broker.partitions)]
            async with connected(AIOKafkaConsumer, self.broker) as consumer:
                return sum((await consumer.end_offsets(partitions)).values())

        return asyncio.run(ends())

    def read(self, name):
        """All that is on a topic."""

        async def fetch():
            topic, values = self.broker.topic(name), []
            await ensure_topics(self.broker)
            options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
            async with connected(AIOKafkaConsumer, self.broker, topic, **options) as consumer:
                for partition, end in sorted((await consumer.end_offsets(list(consumer.assignment()))).items()):
                    while await consumer.position(partition) < end:
                        fetched = await consumer.getmany(partition, timeout_ms=200)
                        values += [json.loads(record.value) for record in fetched.get(partition, [])]
            return values

        return asyncio.run(fetch())

    def expect(self, events):
        """Wait until the segments topic has as many events as these, and check that they are these."""
        expected = distinct(events)
        assert expected
        eventually(lambda: len(distinct(self.read("segments"))) >= len(expected))
        assert distinct(self.read("segments")) == expected
