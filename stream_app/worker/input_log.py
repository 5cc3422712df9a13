"""Checks that the input topic is still the log that the state in Redis was built from."""

import logging
from collections.abc import Collection

from aiokafka import AIOKafkaConsumer, TopicPartition

from stream_app.errors import UnderwayError
from stream_app.store.directory import Directory
from stream_app.worker.internals import describe
from stream_app.worker.partition import Partition

log = logging.getLogger("underway")
MOVE = "stop the workers, run `underway drain`, then start them again"


class InputLog:
    """`consumer` only looks offsets up: it has the workers' group id, and never subscribes."""

    def __init__(self, consumer: AIOKafkaConsumer, topic: str, directory: Directory, accept_loss: bool) -> None:
        self._consumer, self._topic, self._directory, self._accept_loss = consumer, topic, directory, accept_loss

    async def check_layout(self) -> None:
        found = await describe(self._consumer, self._topic)
        stored = await self._directory.layout(found)
        if found.topic_id != stored.topic_id:
            raise UnderwayError(f"{self._topic} is not the topic that Redis knows; it has been recreated: {MOVE}")
        if found.partitions != stored.partitions:
            change = f"{stored.partitions} partitions to {found.partitions}"
            raise UnderwayError(f"{self._topic} has gone from {change}, which moves users between them: {MOVE}")

    async def ends(self, numbers: Collection[int]) -> dict[int, int]:
        ends = await self._consumer.end_offsets([TopicPartition(self._topic, n) for n in numbers]) if numbers else {}
        return {partition.partition: end for partition, end in ends.items()}

    async def check_offset(self, partition: Partition) -> None:
        """Make sure that the log can be read from the partition's offset on, or move that if loss is accepted."""
        await self.check_layout()
        address, name = TopicPartition(self._topic, partition.number), f"{self._topic}[{partition.number}]"
        start = (await self._consumer.beginning_offsets([address]))[address]
        end = (await self._consumer.end_offsets([address]))[address]
        if partition.is_new:
            processed = await self._consumer.committed(address)
            if processed and start:
                gone = f"Redis has lost the state of {name}, and the log no longer has offsets below {start}"
                self._lose(f"{gone}, so the segments that were open at offset {processed} are gone")
            elif processed:
                log.warning("Redis has lost the state of %s: rebuilding it from the log, which repeats events", name)
            await partition.process([], max(start, processed or 0) if start else 0)
        elif partition.offset < start:
            self._lose(f"retention has deleted offsets {partition.offset} to {start - 1} of {name} unprocessed")
            await partition.process([], start)
        elif partition.offset > end:
            raise UnderwayError(f"Kafka has lost offsets {end} to {partition.offset - 1} of {name}: {MOVE}")

    def _lose(self, what: str) -> None:
        if not self._accept_loss:
            raise UnderwayError(f"{what}: restore a backup, or start once with --accept-loss to go on without")
        log.warning("Accepted: %s", what)
