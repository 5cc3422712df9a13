"""Starting aiokafka's clients, and making sure that the topics exist."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, get_args

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from stream_app.errors import UnderwayError
from stream_app.kafka.broker import Broker
from stream_app.wire import Topic

CONNECT_S = 15

# aiokafka logs every failed attempt, and at some levels the messages themselves. We report failures in one line.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


@asynccontextmanager
async def connected(kind: Any, broker: Broker, *topics: str, **options: Any) -> AsyncIterator[Any]:
    """A started aiokafka client of the given class."""
    client = kind(*topics, **broker.client_options(), **options)
    try:
        try:
            await asyncio.wait_for(client.start(), CONNECT_S)
        except (errors.KafkaError, OSError) as error:
            raise UnderwayError(_advice(broker, error)) from error
        yield client
    finally:
        await close(client)


async def close(client: Any) -> None:
    with suppress(TimeoutError):  # a client that cannot reach its broker would wait for ever to say goodbye
        await asyncio.wait_for(client.close() if isinstance(client, AIOKafkaAdminClient) else client.stop(), 3)


def _advice(broker: Broker, error: Exception) -> str:
    if isinstance(error, errors.BrokerResponseError):
        return f"Kafka at {broker.address} refused us ({error}): check the --sasl-* settings and the user's rights"
    return f"cannot reach Kafka at {broker.address}: start it (`make kafka`), or check --broker, --tls and --sasl-*"


async def ensure_topics(broker: Broker) -> None:
    """Create the topics that are missing."""
    async with connected(AIOKafkaAdminClient, broker) as admin:
        missing = {broker.topic(name) for name in get_args(Topic)} - set(await admin.list_topics())
        if not missing:
            return
        replicas = broker.replicas or min(3, len((await admin.describe_cluster())["brokers"]))
        response = await admin.create_topics([NewTopic(name, broker.partitions, replicas) for name in sorted(missing)])
        for name, code, *detail in response.topic_errors:
            if code not in (0, errors.TopicAlreadyExistsError.errno):
                raise UnderwayError(f"cannot create the topic {name} ({detail[0]}): create it yourself")
        async with asyncio.timeout(CONNECT_S):
            while missing - set(await admin.list_topics()):  # brokers learn of a new topic a moment later
                await asyncio.sleep(0.1)
