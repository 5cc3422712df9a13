"""Phones at 1 Hz on one worker, in real time: lag, the delay of events, and CPU.

python -m benchmarks.live [--phones N] [--seconds N]
"""

import argparse
import asyncio
import time

import numpy as np
import uvloop
from aiokafka import AIOKafkaConsumer

from benchmarks import rig
from stream_app.engine.core import Engine
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.kafka.clients import connected
from stream_app.kafka.publisher import publisher
from stream_app.wire import encode, to_messages
from tests.support import Deployment, eventually

SLICES = 10  # each second's fixes are sent in this many parts
WATCHED = 20  # one phone in this many has its events timed


def deciding_rows(fixes: Fixes) -> dict[bytes, int]:
    """For each event of the watched phones, the row that decides it."""
    rows = np.flatnonzero(fixes.rows["track"] % WATCHED == 0)
    sample = fixes.rows[rows]
    sample["track"] //= WATCHED
    output = Engine(load_model(None), live=True).feed(Fixes(fixes.tracks[::WATCHED], sample))
    events, causes = [*output.events, *output.live], [*output.causes, *output.live_causes]
    return dict(zip(map(encode, events), rows[causes].tolist(), strict=True))


async def play(deployment: Deployment, fixes: Fixes, rate: int) -> tuple[list[float], list[int]]:
    """Returns the watched events' delays, from when their fix was due to be sent, and the lag every ten seconds."""
    broker, waiting, part = deployment.broker, deciding_rows(fixes), rate // SLICES
    delays_s, lags = [], []
    subscriber = connected(
        AIOKafkaConsumer, broker, broker.topic("segments"), broker.topic("live"), fetch_max_wait_ms=100
    )
    async with publisher(broker) as publish, subscriber as consumer:

        async def listen() -> None:
            while waiting:
                for records in (await consumer.getmany(timeout_ms=100)).values():
                    rows = [row for record in records if (row := waiting.pop(record.value, None)) is not None]
                    delays_s.extend(time.monotonic() - start_s - row // part / SLICES for row in rows)

        async def watch() -> None:
            while True:
                await asyncio.sleep(10)
                lags.append(await asyncio.to_thread(lambda: -deployment.committed() + deployment.size()))

        await asyncio.sleep(1)
        start_s = time.monotonic()
        listening, watching = asyncio.create_task(listen()), asyncio.create_task(watch())
        for number, first in enumerate(range(0, len(fixes), part)):
            messages = to_messages(fixes[first : first + part])
            await asyncio.sleep(start_s + number / SLICES - time.monotonic())
            await publish(messages)
        watching.cancel()
        await asyncio.wait_for(listening, 300)
    return delays_s, lags


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phones", type=int, default=50_000)
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    fixes = rig.crowd(arguments.phones, arguments.seconds + 30)[: arguments.phones * arguments.seconds]
    with rig.services() as services, services.deployment() as deployment:
        worker = deployment.start("worker")
        eventually(lambda: worker.output().count("Took over") == deployment.broker.partitions)
        before_s = rig.cpu_s(worker), rig.cpu_s(services.redis.process)
        delays_s, lags = uvloop.run(play(deployment, fixes, arguments.phones))
        worker_s, redis_s = rig.cpu_s(worker) - before_s[0], rig.cpu_s(services.redis.process) - before_s[1]
    print(
        f"{len(fixes):,} fixes in {arguments.seconds} s, using {worker_s / arguments.seconds:.2f} cores in the worker"
    )
    print(f"and {redis_s / arguments.seconds:.2f} in Redis: {len(fixes) / (worker_s + redis_s):,.0f} per CPU-second")
    median_s, slow_s, slowest_s = np.percentile(delays_s, [50, 99, 100])
    print(f"{len(delays_s):,} events timed: median {median_s:.2f} s, 99% {slow_s:.2f} s, slowest {slowest_s:.2f} s")
    fifths = [f"{np.mean(some) / arguments.phones:.1f}" for some in np.array_split(lags, 5)]
    print(f"The group's lag in each fifth of the run, in seconds of input: {', '.join(fifths)}")


if __name__ == "__main__":
    main()
