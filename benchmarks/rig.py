"""What the benchmarks share: services, workloads, and a meter for CPU time."""

import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from scripts.services import Kafka, Redis
from stream_app.engine.fixes import Fixes
from stream_app.simulation import Phone, simulate
from stream_app.wire import to_messages
from tests.support import Deployment, eventually

CHUNK = 100_000
REDIS_SETTINGS = ("--appendonly", "yes", "--rdbcompression", "no")  # as in docker-compose.yml


class Rig(NamedTuple):
    kafka: Kafka
    redis: Redis
    folder: Path

    def deployment(self, partitions: int = 8) -> Deployment:
        prefix = f"bench-{uuid.uuid4().hex[:8]}"
        return Deployment(self.kafka.address, self.redis.url, prefix, self.folder, partitions=partitions)


@contextmanager
def services() -> Iterator[Rig]:
    """Kafka, and Redis with the append-only file that production needs."""
    with tempfile.TemporaryDirectory(prefix="underway-") as name:
        folder = Path(name)
        for service in ("kafka", "redis"):
            (folder / service).mkdir()
        with Kafka(folder / "kafka") as kafka, Redis(folder / "redis", *REDIS_SETTINGS) as redis:
            yield Rig(kafka, redis, folder)


def crowd(users: int, fixes_each: int, interval_s: float = 1) -> Fixes:
    """Simulated travellers, interleaved as they would be live."""
    return simulate(users, duration_s=fixes_each * interval_s, phone=Phone(interval_s=interval_s)).fixes.by_time()


def fill(deployment: Deployment, fixes: Fixes) -> None:
    """One fix to a message."""
    for start in range(0, len(fixes), CHUNK):
        deployment.publish(to_messages(fixes[start : start + CHUNK]))


def cpu_s(*processes: Any) -> float:
    """So far, with that of finished children: Redis forks to rewrite its file."""
    return sum(sum(psutil.Process(process.pid).cpu_times()[:4]) for process in processes)


def ready(worker: Any) -> None:
    while "Ready" not in worker.output():
        assert worker.poll() is None, worker.output()
        time.sleep(0.01)


def caught_up(deployment: Deployment, count: int) -> None:
    eventually(lambda: deployment.committed() >= count, timeout_s=1800)
