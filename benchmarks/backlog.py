"""Messages per CPU-second, Redis included, on a backlog of one JSON fix to a message.

python -m benchmarks.backlog [--model DIR] [--chart FILE]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import redis

from benchmarks import rig
from tests.support import Deployment

MAIN = "10,000 users"
WORKLOADS = {  # users, fixes for each, seconds between fixes
    MAIN: (10_000, 600, 1),
    "100 users": (100, 30_000, 1),
    "200,000 users": (200_000, 50, 1),
    "fixes 30 s apart": (10_000, 240, 30),
}
QUIX = "Quix Streams, counting"
PEERS = {  # the slow ones read only a part of the backlog
    "aiokafka, only reading": ("bare_aiokafka", 3_000_000),
    QUIX: ("quix_counter", 3_000_000),
    "Faust, empty agent": ("empty_faust", 200_000),
    "Faust, Redis calls for each fix": ("textbook_faust", 40_000),
}


def underway_rate(services: rig.Rig, deployment: Deployment, count: int, flags: list[str]) -> float:
    worker = deployment.start("worker", *flags)
    rig.ready(worker)
    before_s = rig.cpu_s(worker, services.redis.process)
    rig.caught_up(deployment, count)
    return count / (rig.cpu_s(worker, services.redis.process) - before_s)


def peer_rate(services: rig.Rig, topic: str, name: str, count: int) -> float:
    before_s = rig.cpu_s(services.redis.process)
    command = [sys.executable, "-m", "benchmarks.peers", name, services.kafka.address, topic, services.redis.url]
    own_s = float(subprocess.check_output([*command, str(count)], env=os.environ | {"TMPDIR": str(services.folder)}))
    return count / (own_s + rig.cpu_s(services.redis.process) - before_s)


def draw(rates: dict[str, float], path: Path) -> None:
    names = sorted(rates, key=rates.__getitem__)
    figure, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
    colours = ["#0072b2" if name.startswith("Underway") else "#b8bec6" for name in names]
    bars = axes.barh(names, [rates[name] / 1000 for name in names], color=colours)
    axes.bar_label(bars, [f"{rates[name] / rates[QUIX]:.2f}x" for name in names], padding=4)
    axes.set(xlabel="Thousand messages per CPU-second, and the ratio to Quix Streams", xmargin=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--main-only", action="store_true", help=f"only the workload of {MAIN}")
    arguments = parser.parse_args()
    rates = {}
    with rig.services() as services:
        for workload, shape in list(WORKLOADS.items())[: 1 if arguments.main_only else None]:
            with services.deployment() as deployment:
                rig.fill(deployment, fixes := rig.crowd(*shape))
                if workload == MAIN:
                    for peer, (name, count) in PEERS.items():
                        rates[peer] = peer_rate(services, deployment.broker.topic("fixes"), name, count)
                flags = ["--model", arguments.model] if arguments.model else []
                rates[f"Underway, {workload}"] = underway_rate(services, deployment, len(fixes), flags)
            redis.Redis.from_url(services.redis.url).flushall()
    for name, rate in rates.items():
        print(f"{name:34}{rate:12,.0f} per CPU-second{rate / rates[QUIX]:8.2f}x Quix")
    if arguments.chart:
        draw(rates, arguments.chart)


if __name__ == "__main__":
    main()
