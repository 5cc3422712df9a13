"""The one-machine runner. Crashes of whole processes are in tests/server/test_up.py."""

import asyncio
import json

import pytest

from stream_app.errors import UnderwayError
from stream_app.store.connection import connect
from stream_app.store.directory import Directory, Layout
from stream_app.store.input import InputStream
from stream_app.wire import Erase, Message, encode, to_messages
from stream_app.worker.local import LocalLog
from stream_app.worker.setup import Setup
from tests.server.servers import commute
from tests.support import distinct, events_of


async def work_off(client, prefix, model, runners=1):
    """Runs until the stream is empty, and returns what was published."""
    log, published = LocalLog(client, prefix), []

    async def publish(messages):
        published.extend(messages)
        await log.publish(messages)

    tasks = [asyncio.create_task(log.work(Setup(client, prefix, model, publish))) for _ in range(runners)]
    while (await InputStream(client, prefix).oldest()).records and not any(task.done() for task in tasks):
        await asyncio.sleep(0.02)
    for task in tasks:
        assert task.cancel(), task.exception()
    return published


@pytest.mark.parametrize("runners", [1, 2])
def test_records_that_a_crash_left_in_the_stream_count_once(redis, prefix, uncutting, monkeypatch, runners):
    fixes = commute()[0]

    async def crash(*_):
        raise SystemError

    async def scenario():
        async with connect(redis.url) as client:
            log = LocalLog(client, prefix)
            for message in to_messages(fixes) + to_messages(fixes.ends()):
                await log.publish([message])
            with monkeypatch.context() as patch, pytest.raises(SystemError):
                patch.setattr(InputStream, "delete", crash)
                await log.work(Setup(client, prefix, uncutting, log.publish))
            return await work_off(client, prefix, uncutting, runners)

    published = asyncio.run(scenario())
    assert not [message for message in published if message.topic == "rejected"]
    segments = [json.loads(message.value) for message in published if message.topic == "segments"]
    assert distinct(segments) == distinct(events_of(uncutting, fixes))


def test_an_erased_users_rejections_go_too(redis, prefix, uncutting):
    async def scenario():
        async with connect(redis.url) as client:
            messages = [Message("fixes", user, b"{") for user in (b"kim", b"lee")]
            await LocalLog(client, prefix).publish([*messages, Message("fixes", b"kim", encode(Erase()))])
            await work_off(client, prefix, uncutting)
            return await client.keys(f"{{{prefix}}}:rejected:*")

    assert asyncio.run(scenario()) == [f"{{{prefix}}}:rejected:lee".encode()]


def test_kafkas_state_is_not_taken_over(redis, prefix):
    async def scenario():
        async with connect(redis.url) as client:
            await Directory(client, prefix).layout(Layout("a topic", 8))
            await LocalLog(client, prefix).claim()

    with pytest.raises(UnderwayError, match="add --broker"):
        asyncio.run(scenario())
