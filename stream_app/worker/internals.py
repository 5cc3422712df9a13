"""Every use of a Faust or aiokafka internal. tests/worker/test_internals.py fails when one of them changes.

Faust spends about 50 microseconds on each message, and acknowledges it even if the agent raises. So it is given
one message for each fetch of a partition, and no say in offsets: Redis holds those.
"""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors
from aiokafka.consumer import fetcher
from aiokafka.protocol import api, types
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver

from stream_app.kafka.broker import Broker
from stream_app.store.directory import Layout
from stream_app.wire import Record

FETCH_BYTES = 2 << 20  # for each partition
LINGER_S = 0.05  # between fetches once caught up: a commit costs much the same for one fix as for hundreds


class Batch(NamedTuple):
    """All that a partition's log holds from `start` up to `end`. An idle partition gets empty ones."""

    partition: int
    start: int
    end: int
    highwater: int | None
    records: list[Record]


# Copying each decoded record into a ConsumerRecord is a tenth of a worker's time. The original has the same fields.
class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def _consumer_record(self, tp: TopicPartition, record: Record) -> Record:
        return record


class _Thread(driver.AIOKafkaConsumerThread):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.seeks: dict[int, int] = {}
        self.is_behind = True

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        """Faust's own would read aborted transactions."""
        conf = self.app.conf
        return AIOKafkaConsumer(
            **transport.broker.client_options(),
            client_id=conf.id,
            group_id=conf.id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            max_partition_fetch_bytes=FETCH_BYTES,
            fetch_max_wait_ms=200,
            session_timeout_ms=int(conf.broker_session_timeout * 1000),
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=10_000,
        )

    async def _fetch_records(self, consumer: Any, active_partitions: Any, *_: Any, **__: Any) -> Any:
        """One record for each partition, whose value is a `Batch`."""
        if not self.is_behind:
            await asyncio.sleep(LINGER_S)
        before = self._positions()
        for partition in before:
            if (target := self.seeks.pop(partition.partition, None)) is not None:
                consumer.seek(partition, target)
        starts = {partition: state.position for partition, state in before.items() if state.has_valid_position}
        fetched: Any = await super()._fetch_records(consumer, active_partitions, timeout=0.5)
        batches = []
        for partition, state in self._positions().items():
            records = fetched.get(partition, [])
            if state.has_valid_position:
                first = records[0].offset if records else state.position
                start = starts.get(partition, first) if before.get(partition) is state else first  # else rebalanced
                batches.append((partition, Batch(partition.partition, start, state.position, state.highwater, records)))
        self.is_behind = any((batch.highwater or 0) - batch.end > 1000 for _, batch in batches)
        # Faust drops a message whose offset is below the last one's, and ours can go back.
        return {tp: [ConsumerRecord(*tp, 0, 0, 0, None, batch, 0, 0, 0, ())] for tp, batch in batches}

    def _positions(self) -> dict[TopicPartition, Any]:
        consumer = self._ensure_consumer()
        return {tp: consumer._subscription._assigned_state(tp) for tp in consumer.assignment()}


class Consumer(driver.Consumer):
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def on_buffer_full(self, tp: Any) -> None:
        """Faust would pause the partition and sleep for a second. The bounded queue is back-pressure enough."""

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's check for stalls goes by acknowledgements, of which there are none."""

    async def seek_to_committed(self) -> Mapping[Any, int]:
        """The group's offsets are only a first guess, which aiokafka has made already."""
        return {}

    def read_from(self, partition: int, offset: int) -> None:
        """Seek between two fetches, so that each batch knows where it starts."""
        self._thread.seeks[partition] = offset

    async def mirror(self, offsets: dict[TopicPartition, int]) -> None:
        """Copy offsets to the group, for lag tools. Faust's own commit crashes the app during a rebalance."""
        if offsets:
            await self._thread.call_thread(self._try, self._thread._ensure_consumer().commit, offsets)

    async def settled_partitions(self) -> set[int] | None:
        """The partitions assigned to this worker, or None while the group is forming.

        Call it often: Faust never collects the group coordinator's errors, and the coordinator waits until we do.
        """
        consumer = self._thread._consumer
        if consumer is None or consumer._coordinator is None:
            return None

        async def collect_errors() -> None:
            consumer._coordinator.check_errors()

        await self._thread.call_thread(self._try, collect_errors)
        return None if self.app.rebalancing else {tp.partition for tp in self.assignment()}

    @staticmethod
    async def _try(action: Any, *arguments: Any) -> None:
        try:
            await asyncio.wait_for(action(*arguments), 3)
        except (errors.GroupAuthorizationFailedError, errors.TopicAuthorizationFailedError):
            raise
        except (errors.KafkaError, TimeoutError):
            pass  # the next round tries again


class _Transport(driver.Transport):
    Consumer = Consumer
    broker: Broker


class _Batches(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class _Boot(BootStrategy):
    enable_kafka_producer = False  # not idempotent, and a failed send does not stop a commit


class _App(faust.App):
    BootStrategy = _Boot

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""


def batch_app(broker: Broker, session_timeout_s: float) -> tuple[faust.App, faust.TopicT, Consumer]:
    """A Faust app whose input topic yields `Batch`es."""
    fetcher.PartitionRecords = _Records
    app = _App(
        broker.topic("workers"),
        broker=[f"kafka://{address}" for address in broker.address.split(",")],
        loop=asyncio.get_running_loop(),
        broker_session_timeout=session_timeout_s,
        stream_buffer_maxsize=4,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    app.transport = transport = _Transport(app.conf.broker_consumer, app)
    transport.broker = broker
    topic = app.topic(broker.topic("fixes"), schema=_Batches(key_serializer="raw"), acks=False)
    return app, topic, cast(Consumer, app.consumer)


# A topic's id is what tells a recreated topic from the old one. It came with version 10 of Kafka's Metadata
# request, and aiokafka stops at version 5.
_TEXT, _TAGS = types.CompactString("utf-8"), ("tags", types.TaggedFields)
_ID = ("id_high", types.Int64), ("id_low", types.Int64)
_NODES = [(name, types.CompactArray(types.Int32)) for name in ("replicas", "in_sync", "offline")]
_NUMBERS = [(name, types.Int32) for name in ("index", "leader", "epoch")]


class _MetadataResponse(api.Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = types.Schema(
        ("throttle_ms", types.Int32),
        (
            "brokers",
            types.CompactArray(("id", types.Int32), ("host", _TEXT), ("port", types.Int32), ("rack", _TEXT), _TAGS),
        ),
        ("cluster", _TEXT),
        ("controller", types.Int32),
        (
            "topics",
            types.CompactArray(
                ("error", types.Int16),
                ("name", _TEXT),
                *_ID,
                ("internal", types.Boolean),
                ("partitions", types.CompactArray(("error", types.Int16), *_NUMBERS, *_NODES, _TAGS)),
                ("operations", types.Int32),
                _TAGS,
            ),
        ),
        ("operations", types.Int32),
        _TAGS,
    )


class _Metadata(api.RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = types.Schema(
        ("topics", types.CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        *((name, types.Boolean) for name in ("create", "cluster_operations", "topic_operations")),
        _TAGS,
    )


class _MetadataRequest(api.Request[_Metadata]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, _: type) -> _Metadata:
        return _Metadata([(0, 0, self._topic, {})], False, False, False, {})


async def describe(consumer: AIOKafkaConsumer, topic: str) -> Layout:
    client = consumer._client
    [found] = (await client.send(client.get_random_node(), _MetadataRequest(topic))).to_object()["topics"]
    if found["error"]:
        raise errors.for_code(found["error"])(topic)
    return Layout(f"{found['id_high'] % 2**64:016x}{found['id_low'] % 2**64:016x}", len(found["partitions"]))
