"""`underway tail`: segments as they close."""

import sys
from typing import Annotated

from stream_app.cli.options import option, uses_kafka
from stream_app.cli.running import run
from stream_app.kafka.broker import Broker


@uses_kafka
def tail(
    broker: Broker,
    from_beginning: Annotated[bool, option("from-beginning", "Start with the oldest event, not the next.")] = False,
    rejected: Annotated[bool, option("rejected", "Print what was rejected instead.")] = False,
) -> None:
    """Print segments as they close: a line each on a terminal, and every event as JSON in a pipe.

    Example: underway tail --broker localhost:9092 --from-beginning
    """
    run(_follow(broker, "rejected" if rejected else "segments", "earliest" if from_beginning else "latest"))


async def _follow(broker: Broker, topic: str, start: str) -> None:
    from aiokafka import AIOKafkaConsumer

    from stream_app.kafka.clients import connected, ensure_topics

    await ensure_topics(broker)
    async with connected(AIOKafkaConsumer, broker, broker.topic(topic), auto_offset_reset=start) as consumer:
        for partition in consumer.assignment():
            await consumer.position(partition)
        print(f"Waiting for events on {broker.topic(topic)}", file=sys.stderr)
        show = _describe if sys.stdout.isatty() else lambda value: value.decode() + "\n"
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                print("".join(show(record.value) for record in records), end="", flush=True)


def _describe(value: bytes) -> str:
    import msgspec

    event = msgspec.json.decode(value)
    if event["type"] == "rejected":
        line = f"{event['key'] or '-'}  {event['reason']}: {event['detail']}"
    elif event["type"] == "segment":
        span = f"{event['start'][:10]} {event['start'][11:19]}-{event['end'][11:19]}Z"
        track = "/".join(filter(None, (event["user"], event["device"])))
        line = f"{span}  {event['mode']:8}{event['confidence']:4.0%}{event['distance_m'] / 1000:8.1f} km  {track}"
    else:
        return ""
    return "".join(character if character.isprintable() else "?" for character in line) + "\n"
