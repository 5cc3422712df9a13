"""Fails when Faust or aiokafka changes what stream_app/worker/internals.py relies on. test_agent.py runs it all."""

import inspect

import faust
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.protocol.metadata import MetadataRequest
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer


@pytest.mark.parametrize(
    ("function", "relied_on"),
    [
        (AIOKafkaConsumerThread.getmany, "self._fetch_records"),
        (AIOKafkaConsumerThread._create_consumer, "self._create_worker_consumer(transport)"),
        (AIOKafkaConsumerThread._fetch_records, "fetcher.fetched_records"),
        (Consumer.__init__, "self._new_consumer_thread()"),
        (Consumer.perform_seek, "self.seek_to_committed()"),
        (Consumer._drain_messages, "offset >= r_offset"),
        (Consumer.verify_all_partitions_active, "self.verify_event_path"),
        (faust.App.on_first_start, "self._create_directories()"),
        (GroupCoordinator.check_errors, "self._pending_exception"),
        (SubscriptionState._assigned_state, "state_value(tp)"),
        (PartitionRecords._unpack_records, "self._consumer_record(tp, record)"),
        (AIOKafkaConsumer.__init__, "self._client = "),
    ],
    ids=lambda value: getattr(value, "__qualname__", ""),
)
def test_what_we_override_or_call_is_still_there(function, relied_on):
    assert relied_on in inspect.getsource(function)


def test_aiokafka_still_cannot_read_topic_ids():
    assert max(request.API_VERSION for request in MetadataRequest._CLASSES) < 10
