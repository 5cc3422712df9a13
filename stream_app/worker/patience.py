"""Waiting out outages of Redis and Kafka."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiokafka.errors as kafka
import redis.exceptions as redis

log = logging.getLogger("underway")
Result = TypeVar("Result")

REDIS_OUTAGES = (
    redis.ConnectionError,
    redis.TimeoutError,
    redis.ReadOnlyError,
    redis.ClusterError,
    redis.RedisClusterException,
    redis.TryAgainError,
)
KAFKA_OUTAGES = (kafka.KafkaTimeoutError, kafka.OutOfOrderSequenceNumber, kafka.ProducerClosed, TimeoutError)


def trouble(error: Exception) -> str | None:
    """What to tell the operator, if the error is one that passes."""
    if isinstance(error, redis.OutOfMemoryError):
        return "Redis is full; raise its maxmemory or free some space"
    if isinstance(error, REDIS_OUTAGES) or (isinstance(error, redis.ResponseError) and "MISCONF" in str(error)):
        return f"Redis is unavailable ({type(error).__name__})"
    is_retriable = isinstance(error, kafka.KafkaError) and error.retriable
    if is_retriable or isinstance(error, KAFKA_OUTAGES):
        return f"Kafka is unavailable ({type(error).__name__})"
    return None


async def patiently(action: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat an action, which must be safe to repeat, until the services that it needs are back."""
    reported = None
    while True:
        try:
            result = await action()
        except Exception as error:
            if (cause := trouble(error)) is None:
                raise
            if cause != reported:
                log.warning("Paused, with nothing lost: %s", reported := cause)
            await asyncio.sleep(1)
        else:
            if reported:
                log.info("Resumed")
            return result
