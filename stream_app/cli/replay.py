"""`underway replay`: files into the input topic."""

import sys
from typing import Annotated

from stream_app.cli.options import option, uses_kafka
from stream_app.cli.reading import Files, reads_files
from stream_app.cli.running import run
from stream_app.files.hints import Hints
from stream_app.kafka.broker import Broker


@reads_files
@uses_kafka
def replay(
    files: Files,
    broker: Broker,
    hints: Hints,
    speed: Annotated[
        float | None, option("speed", "Times real time; as fast as possible by default.", min=0.01)
    ] = None,
) -> None:
    """Feed track files into Kafka, one fix to a message, then end each track.

    Example: underway replay commute.gpx --broker localhost:9092 --speed 60
    """
    from stream_app.cli.progress import progress_bars
    from stream_app.files.reading import read_fixes
    from stream_app.kafka.publisher import publisher
    from stream_app.replaying import replay_fixes

    fixes = read_fixes(files, hints)

    async def main() -> None:
        async with publisher(broker) as publish:
            with progress_bars() as bars:
                task = bars.add_task("Replaying", total=len(fixes))
                async for count in replay_fixes(fixes, publish, speed):
                    bars.advance(task, count)

    run(main())
    print(f"Sent {len(fixes):,} fixes to {broker.topic('fixes')}", file=sys.stderr)
