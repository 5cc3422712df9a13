"""The Faust agent: hands each batch to its partition, and keeps Kafka's reader at the offset that Redis holds."""

import asyncio
import logging
import math
import signal
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from redis import ResponseError

from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.kafka.broker import Broker
from stream_app.kafka.clients import connected
from stream_app.kafka.publisher import publisher
from stream_app.store.connection import connect
from stream_app.store.directory import Directory
from stream_app.store.partitions import Fenced
from stream_app.store.retention import KEEP_DAYS, KEEP_FIX_DAYS, MAX_TRACKS
from stream_app.worker import metrics
from stream_app.worker.health import Monitor
from stream_app.worker.input_log import InputLog
from stream_app.worker.internals import Batch, batch_app
from stream_app.worker.partition import Partition, warm_up
from stream_app.worker.patience import patiently
from stream_app.worker.setup import Setup

log = logging.getLogger("underway")
SESSION_TIMEOUT_S = 10  # how long a dead worker's partitions wait for another
CHORES_S = 1
GOODBYE_S = 8


@dataclass(frozen=True)
class Options:
    settings: Settings = Settings()
    max_tracks: int = MAX_TRACKS
    accept_loss: bool = False
    keep_days: float = KEEP_DAYS
    keep_fix_days: float = KEEP_FIX_DAYS
    monitor: Monitor = field(default_factory=Monitor)


async def run_worker(broker: Broker, redis_url: str, model: Model, options: Options) -> None:
    """Work until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    lookups = connected(AIOKafkaConsumer, broker, group_id=broker.topic("workers"), enable_auto_commit=False)
    async with connect(redis_url) as redis, publisher(broker) as publish, lookups as consumer:
        setup = Setup(
            redis,
            broker.topic_prefix,
            model,
            publish,
            options.settings,
            options.max_tracks,
            options.keep_days,
            options.keep_fix_days,
        )
        input_log = InputLog(consumer, broker.topic("fixes"), Directory(redis, setup.prefix), options.accept_loss)
        await patiently(input_log.check_layout)
        warm_up(model)
        try:
            with options.monitor.serving():
                await Worker(broker, setup, input_log, options.monitor).run(stop)
        except errors.KafkaError as error:
            raise UnderwayError(f"Kafka refused the worker ({error!r}): check its rights, then restart it") from error
        except ResponseError as error:
            raise UnderwayError(
                f"Redis refused the worker ({str(error)[:80]}): check its rights and version"
            ) from error


class Worker:
    def __init__(self, broker: Broker, setup: Setup, input_log: InputLog, monitor: Monitor) -> None:
        self._topic, self._setup, self._log, self._monitor = broker.topic("fixes"), setup, input_log, monitor
        self._partitions: dict[int, Partition] = {}
        self._chores_s: dict[int, float] = {}  # when each partition's were last done
        self._horizons: dict[int, tuple[int, float]] = {}  # each partition's end offset, and when that was
        self._busy = asyncio.Lock()
        self._failure: asyncio.Future[None] = asyncio.Future()
        app, topic, self._consumer = batch_app(broker, SESSION_TIMEOUT_S)
        self._app = app

        @app.agent(topic, name="label_fixes")
        async def label_fixes(batches: Any) -> None:
            async for batch in batches:
                await self._busy.acquire()  # never released after a failure
                try:
                    await self._handle(batch)
                except Exception as error:  # Faust would log it and go on with the next batch
                    self._failure.set_exception(error)
                else:
                    self._busy.release()

    async def run(self, stop: asyncio.Event) -> None:
        tasks: list[asyncio.Future[Any]] = [
            asyncio.ensure_future(job) for job in (self._start(), self._watch(), stop.wait())
        ]
        try:
            done, _ = await asyncio.wait([*tasks, self._failure], return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            with suppress(TimeoutError):  # stopping in mid-batch is safe too; it only repeats events
                await asyncio.wait_for(self._busy.acquire(), GOODBYE_S)
                await self._mirror()
        finally:
            for task in tasks:
                task.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._app.stop(), GOODBYE_S)
        log.info("Stopped")

    async def _start(self) -> None:
        await self._app.start()
        log.info("Ready: reading %s with the model %s", self._topic, self._setup.model.name)
        while not self._app.crashed:
            await asyncio.sleep(CHORES_S)
        raise self._app.crash_reason or RuntimeError("Faust crashed")

    async def _watch(self) -> None:
        """The worker is healthy while both services answer and batches of all its partitions get through."""
        while True:
            await asyncio.sleep(CHORES_S)
            await patiently(self._log.check_layout)
            if (assigned := await self._consumer.settled_partitions()) is None:
                continue
            for number in {*self._partitions, *self._chores_s} - assigned:
                self._let_go(number)
            await self._mirror()
            now_s = time.time()
            for number, end in (await patiently(partial(self._log.ends, assigned))).items():
                self._horizons.setdefault(number, (end, now_s))
            self._monitor.beat(min((self._chores_s.setdefault(n, now_s) for n in assigned), default=now_s))

    async def _handle(self, batch: Batch) -> None:
        try:
            partition = self._partitions.get(batch.partition) or await self._open(batch)
            await self._advance(partition, batch)
            if time.time() - self._chores_s.get(batch.partition, 0) >= CHORES_S:
                await self._do_chores(partition, batch)
        except Fenced:
            log.info("Partition %d has changed in Redis: loading it again", batch.partition)
            metrics.FENCED.inc()
            self._partitions.pop(batch.partition, None)

    async def _open(self, batch: Batch) -> Partition:
        partition = await Partition.open(self._setup, batch.partition)
        await patiently(lambda: self._log.check_offset(partition))
        if batch.end < partition.offset:
            self._consumer.read_from(batch.partition, partition.offset)
        log.info("Took over partition %d at offset %d", batch.partition, partition.offset)
        self._partitions[batch.partition] = partition
        return partition

    async def _advance(self, partition: Partition, batch: Batch) -> None:
        # A gap is usually a transaction's marker, but it is also how deleted or lost records show.
        first = batch.records[0].offset if batch.records else batch.end
        if first > partition.offset or (batch.highwater is not None and batch.highwater < partition.offset):
            await patiently(lambda: self._log.check_offset(partition))
        if batch.start > partition.offset:  # Faust drops what it has fetched when the group rebalances
            self._consumer.read_from(batch.partition, partition.offset)
        elif batch.end > partition.offset:
            with metrics.BATCH.time():
                await partition.process(batch.records, batch.end)

    async def _do_chores(self, partition: Partition, batch: Batch) -> None:
        number, lag = partition.number, max((batch.highwater or 0) - partition.offset, 0)
        await partition.tidy(lag)
        end, then_s = self._horizons.get(number, (math.inf, 0))
        if partition.offset >= end:  # we have seen all that had arrived by then, so a silence up to then is real
            del self._horizons[number]
            await partition.fire_timers(then_s)
        metrics.LAG.labels(number).set(lag)
        self._chores_s[number] = time.time()

    async def _mirror(self) -> None:
        offsets = {TopicPartition(self._topic, n): one.offset for n, one in self._partitions.items() if not one.is_new}
        await self._consumer.mirror(offsets)

    def _let_go(self, number: int) -> None:
        for known in (self._partitions, self._chores_s, self._horizons):
            known.pop(number, None)
        for gauge in (metrics.LAG, metrics.TRACKS):
            with suppress(KeyError):
                gauge.remove(number)
