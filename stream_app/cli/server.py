"""`underway up`, `underway demo` and `underway serve`."""

import functools
import signal
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from platformdirs import user_data_path

from stream_app.cli.display import shows_dashboard
from stream_app.cli.options import (
    BROKER_FLAGS,
    KeepDays,
    KeepFixDays,
    ModelFolder,
    RedisUrl,
    flag_group,
    option,
    tunes_live_engine,
    uses_kafka,
)
from stream_app.cli.reading import reads_files
from stream_app.cli.running import run
from stream_app.dashboard.display import Display
from stream_app.engine.settings import Settings
from stream_app.files.hints import Hints
from stream_app.kafka.broker import Broker
from stream_app.server.address import DEMO_PORT, Address

PublicUrl = Annotated[str | None, option("public-url", "The server's address as phones see it.", metavar="URL")]
ADDRESS_FLAGS: dict[str, Any] = {
    "host": Annotated[str, option("host", "The address to listen on; 0.0.0.0 lets other machines connect.")],
    "port": Annotated[int, option("port", "The port to listen on.", min=0, max=65535)],
    "public_url": PublicUrl,
}
listens = flag_group("web", Address, **ADDRESS_FLAGS)


def _storage(data: Path | None = None, redis: str | None = None) -> Path | str:
    return redis or data or user_data_path("underway")


stores = flag_group(
    "storage",
    _storage,
    data=Annotated[Path | None, option("data", "The private Redis's folder, if not the usual.", metavar="DIR")],
    redis=Annotated[str | None, option("redis", "Use this Redis, not a private one.", metavar="URL")],
)


class Transport(NamedTuple):
    broker: Broker | None
    prefix: str


@functools.wraps(functools.partial(Broker, address=""))  # for its signature
def _transport(*, address: str, **flags: Any) -> Transport:
    checked = Broker(address or "localhost", **flags)
    return Transport(checked if address else None, checked.topic_prefix)


may_use_kafka = flag_group("transport", _transport, **BROKER_FLAGS)


@may_use_kafka
@tunes_live_engine
@stores
@shows_dashboard
@listens
def up(
    web: Address,
    storage: Path | str,
    transport: Transport,
    settings: Settings,
    display: Display,
    model: ModelFolder = None,
    keep_days: KeepDays = 0,
    keep_fix_days: KeepFixDays = 0,
) -> None:
    """Run everything on this machine: gateway, worker and dashboard. Needs no Kafka unless --broker names one.

    Example: underway up --host 0.0.0.0
    """
    from stream_app.engine.loading import load_model
    from stream_app.server import launch
    from stream_app.server.plan import Plan

    plan = Plan(settings, str(model.resolve()) if model else None, keep_days, keep_fix_days)
    _run(launch.up(web, display, storage, *transport, load_model(model), plan))


@reads_files
@shows_dashboard
@flag_group("web", functools.partial(Address, port=DEMO_PORT), **ADDRESS_FLAGS)
def demo(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Tracks to replay instead.")] = None,
    *,
    web: Address,
    hints: Hints,
    display: Display,
    model: ModelFolder = None,
    travellers: Annotated[int, option("travellers", "How many to simulate.", min=1, max=1000)] = 150,
    speed: Annotated[float, option("speed", "Times real time.", min=1)] = 20,
    check: Annotated[bool, option("check", "Only compile the engine and try it, so the next start is quick.")] = False,
) -> None:
    """Show the dashboard with simulated travellers, or replayed files. Keeps nothing, and touches no real data.

    Example: underway demo commute.gpx --speed 60
    """
    from stream_app.engine.loading import load_model
    from stream_app.files.reading import read_fixes
    from stream_app.server import demo

    fixes = read_fixes(files, hints) if files else None
    _run(demo.demo(Address(port=0) if check else web, display, load_model(model), fixes, travellers, speed, check))


@uses_kafka
@shows_dashboard
@listens
def serve(web: Address, display: Display, broker: Broker, redis: RedisUrl) -> None:
    """Run the gateway, API and dashboard in front of Kafka. `underway worker` does the labelling.

    Example: underway serve --broker localhost:9092 --redis redis://localhost:6379
    """
    from stream_app.server import launch

    _run(launch.serve(web, display, broker, redis))


def _run(main: Coroutine[Any, Any, None]) -> None:
    """Until the server is up, Ctrl-C ends the process at once: compiling would delay a cancellation, or lose it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    run(main)
