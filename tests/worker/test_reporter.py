"""What a partition tells the dashboard."""

import asyncio
import json
from types import SimpleNamespace

import numpy as np

from stream_app.engine.fixes import Fixes
from stream_app.simulation import START_MS
from stream_app.store.connection import connect
from stream_app.store.history import History
from stream_app.store.history_reader import NEVER, Reader
from stream_app.wire import to_messages
from stream_app.worker.partition import Partition
from stream_app.worker.setup import Setup


def walking(device, gaps_s, accuracy_m=10.0):
    seconds = np.cumsum(gaps_s)
    time, lat = START_MS + 1000 * seconds, 47 + seconds / 80_000
    return Fixes.of([("kim", device)], time=time, lat=lat, lon=8.0, accuracy_m=accuracy_m)


def test_history_gets_segments_conditions_throughput_and_lag(redis, prefix, uncutting):
    tracks = [
        walking("single", [5]),
        walking("paused once", [5] * 50 + [400]),
        walking("recovered", [300] * 5 + [5] * 5),
        walking("rare", [300] * 4),
        walking("towers", [5] * 9, accuracy_m=2000.0),
    ]
    fixes = Fixes.joined([*tracks, tracks[1].ends()])
    log = [
        SimpleNamespace(offset=offset, timestamp=START_MS + 10**7, key=message.key, value=message.value)
        for offset, message in enumerate(to_messages(fixes))
    ]
    published = []

    async def publish(messages):
        published.extend(json.loads(message.value) for message in messages)

    async def scenario():
        async with connect(redis.url) as client:
            partition = await Partition.open(Setup(client, prefix, uncutting, publish), 3)
            await partition.process(log, len(log))
            await partition.tidy(lag=7)
            reader = Reader(history := await History.open(client, prefix))
            conditions, _ = await reader.changes("conditions", "kim", [0])
            assert {entry.name.decode(): entry.value.decode() for entry in conditions} == {
                "single": "fine",
                "paused once": "fine",
                "recovered": "fine",
                "rare": "sparse",
                "towers": "coarse",
            }
            kept = {json.loads(one.event)["id"] for one in await reader.segments("kim", 0, NEVER, 99)}
            assert kept and kept == {event["id"] for event in published if event["type"] == "segment"}
            steps, lags = await history.pulse.read()
            assert (sum(step["fixes"] for step in steps), lags) == (len(fixes), {3: 7})

    asyncio.run(scenario())
