"""The gateway in front of Kafka, and the subscriber that the docs show."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

from aiokafka import AIOKafkaConsumer

from stream_app.kafka.clients import connected
from stream_app.store.connection import connect
from stream_app.store.directory import Directory
from stream_app.wire import Message, encode
from tests.gateway.senders import plain
from tests.server.servers import Server, add_user, commute
from tests.support import events_of, eventually


def test_fixes_go_to_the_partition_where_their_user_already_is(deployment, prefix):
    async def settle(partition):
        async with connect(deployment.redis_url) as redis:
            await Directory(redis, prefix).settle(["kim"], partition)

    async def lengths():
        async with connected(AIOKafkaConsumer, deployment.broker, deployment.broker.topic("fixes")) as consumer:
            return [end for _, end in sorted((await consumer.end_offsets(list(consumer.assignment()))).items())]

    with Server("serve", *deployment.flags, "--redis", deployment.redis_url) as server:
        token = add_user("kim", "--redis", deployment.redis_url, "--topic-prefix", prefix)["token"]
        for partition in range(3):
            asyncio.run(settle(partition))
            server.send(plain(token, commute()[1]))
        server.client.post(f"/ingest/owntracks/{token}", content="{")
    assert asyncio.run(lengths()) == [1, 1, 1]
    assert [(one["key"], one["reason"], one["payload"]) for one in deployment.read("rejected")] == [
        ("kim", "malformed", "{")
    ]


def test_the_subscriber_in_the_docs(deployment, uncutting, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "topics.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.S)[1]
    assert len([line for line in code.splitlines() if line.strip()]) <= 10
    code = code.replace("localhost:9092", deployment.broker.address)
    code = code.replace("underway.segments", deployment.broker.topic("segments"))
    deployment.publish([Message("segments", b"kim", encode(event)) for event in events_of(uncutting, commute()[0])])
    printed = tmp_path / "printed"
    with printed.open("w") as out, subprocess.Popen([sys.executable, "-u", "-c", code], stdout=out) as subscriber:
        try:
            eventually(lambda: "still" in printed.read_text() or subscriber.poll() is not None)
            assert subscriber.poll() is None
        finally:
            subscriber.kill()
    assert re.findall("walk|still", printed.read_text()) == ["walk", "still"]
