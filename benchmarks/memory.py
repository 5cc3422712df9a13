"""Memory for each active track, in the worker and in Redis, and what the history adds.

python -m benchmarks.memory
"""

import asyncio
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import psutil

from benchmarks import rig
from scripts.services import Redis
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.simulation import START_MS, Phone, journey, simulate
from stream_app.store.connection import Client, connect
from stream_app.wire import Message, to_messages
from stream_app.worker.partition import Partition
from stream_app.worker.setup import Setup

DAY_S, BATCH = 86_400, 5000
PHONES = 4000


async def discard(_: Sequence[Message]) -> None:
    pass


async def feed(partition: Partition, fixes: Fixes, batch: int = BATCH) -> None:
    for first in range(0, len(fixes), batch):
        records = [
            SimpleNamespace(offset=offset, timestamp=2 * START_MS, key=message.key, value=message.value)
            for offset, message in enumerate(to_messages(fixes[first : first + batch]), partition.offset)
        ]
        await partition.process(records, partition.offset + len(records))


async def stored_kb(redis: Client, pattern: str) -> float:
    return sum([await redis.memory_usage(key, samples=0) for key in await redis.keys(pattern)]) / 1000


def resident_kb() -> float:
    return psutil.Process().memory_info().rss / 1000


async def measure(redis: Client) -> None:
    model = load_model(None)

    async def partition(prefix: str) -> Partition:
        return await Partition.open(Setup(redis, prefix, model, discard), 0)

    print("A week at 1 Hz, day by day: the most KB of state in Redis, and the growth of the process in KB")
    for style in ("still", "motorway"):
        week, one = journey([(style, 7 * DAY_S)]).fixes, await partition(style)
        peaks, sizes = [], []
        for day in range(7):
            peaks.append(0.0)
            for first in range(day * DAY_S, (day + 1) * DAY_S, 720):
                await feed(one, week[first : first + 720], 360)
                peaks[-1] = max(peaks[-1], await stored_kb(redis, f"{{{style}:0}}*"))
            sizes.append(resident_kb())
        print(
            f"  {style:9}", *(f"{peak:.0f} ({size - sizes[0]:+.0f})" for peak, size in zip(peaks, sizes, strict=True))
        )

    fixes, many = rig.crowd(PHONES, 1800), await partition("crowd")
    await feed(await partition("warm"), fixes[: 4 * BATCH])
    before_kb = resident_kb()
    await feed(many, fixes)
    worker_kb, redis_kb = (resident_kb() - before_kb) / PHONES, await stored_kb(redis, "{crowd:0}*") / PHONES
    print(
        f"{PHONES:,} tracks after half an hour at 1 Hz: {worker_kb:.1f} KB each in the worker, {redis_kb:.1f} in Redis"
    )

    print("History, in KB for each user and day: segments, and fixes")
    for interval_s in (1, 10, 60):
        prefix = f"every-{interval_s}"
        fixes = simulate(10, duration_s=2 * DAY_S, phone=Phone(interval_s=interval_s)).fixes
        await feed(await partition(prefix), Fixes.joined([fixes.by_time(), fixes.ends()]))
        total_kb, fixes_kb = [await stored_kb(redis, f"{{{prefix}:history:0}}:{name}*") / 20 for name in ("", "fixes:")]
        print(f"  a fix every {interval_s:2} s: {total_kb - fixes_kb:.0f}, {fixes_kb:.0f}")


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder)) as server:
        async with connect(server.url) as redis:
            await measure(redis)


if __name__ == "__main__":
    asyncio.run(main())
