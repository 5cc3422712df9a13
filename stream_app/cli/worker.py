"""`underway worker` and `underway drain`."""

from typing import Annotated

from stream_app.cli.options import (
    KeepDays,
    KeepFixDays,
    ModelFolder,
    RedisUrl,
    option,
    tunes_engine,
    tunes_live_engine,
    uses_kafka,
)
from stream_app.cli.running import run
from stream_app.engine.settings import Settings
from stream_app.kafka.broker import Broker
from stream_app.store.retention import KEEP_DAYS, KEEP_FIX_DAYS, MAX_TRACKS


@uses_kafka
@tunes_live_engine
def worker(
    broker: Broker,
    settings: Settings,
    redis: RedisUrl,
    model: ModelFolder = None,
    max_tracks: Annotated[int, option("max-tracks", "The most in memory for each partition.", min=1)] = MAX_TRACKS,
    accept_loss: Annotated[bool, option("accept-loss", "Go on although the log or Redis has lost data.")] = False,
    keep_days: KeepDays = KEEP_DAYS,
    keep_fix_days: KeepFixDays = KEEP_FIX_DAYS,
    metrics_port: Annotated[int | None, option("metrics-port", "Serve /health and /metrics.", min=1, max=65535)] = None,
    metrics_host: Annotated[str, option("metrics-host", "The address to serve them on.")] = "127.0.0.1",
    metrics_token: Annotated[str | None, option("metrics-token", "The bearer token for /metrics.")] = None,
    stuck_s: Annotated[float, option("stuck-s", "/health fails after this long without progress.", min=5)] = 60,
) -> None:
    """Label the fixes on Kafka as they come. Start several to share the partitions.

    Example: underway worker --broker localhost:9092 --redis redis://localhost:6379
    """
    from stream_app.engine.loading import load_model
    from stream_app.worker.agent import Options, run_worker
    from stream_app.worker.health import Monitor

    monitor = Monitor(metrics_host, metrics_port, metrics_token, stuck_s)
    options = Options(settings, max_tracks, accept_loss, keep_days, keep_fix_days, monitor)
    run(run_worker(broker, redis, load_model(model), options))


@uses_kafka
@tunes_engine
def drain(
    broker: Broker,
    settings: Settings,
    redis: RedisUrl,
    model: ModelFolder = None,
    keep_days: KeepDays = KEEP_DAYS,
    keep_fix_days: KeepFixDays = KEEP_FIX_DAYS,
) -> None:
    """End every track, to move to a resized or recreated input topic. Stop the workers first.

    Example: underway drain --broker localhost:9092 --redis redis://localhost:6379
    """
    from stream_app.engine.loading import load_model
    from stream_app.worker.agent import Options
    from stream_app.worker.drain import drain_all

    run(
        drain_all(broker, redis, load_model(model), Options(settings, keep_days=keep_days, keep_fix_days=keep_fix_days))
    )
    print("Every track has ended. The workers can be started again.")
