"""A seeded fault campaign on loopback. Each round replays new travellers, strikes once while their fixes flow, and
compares the segments topic with `underway label`.

python -m benchmarks.chaos [--faults N] [--seed N]
"""

import argparse
import asyncio
import json
import random
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer

from benchmarks import rig
from benchmarks.doomed import STEPS
from stream_app.engine.fixes import Fixes
from stream_app.kafka.clients import connected
from stream_app.simulation import everyday_phone, simulate
from stream_app.wire import Message, to_messages
from stream_app.worker.agent import SESSION_TIMEOUT_S
from tests.support import UNDERWAY, Deployment, distinct, eventually

TRAVELLERS, TRAVEL_S, REPLAY_S = 24, 2400, 4
POISON = (b"{", b"\xff", b"[" * 9999, b"x" * 600_000, b'{"time":1,"lat":1,"lon":1}', b'{"type":"correct"}', b"[1,2]")


class Campaign:
    def __init__(self, services: rig.Rig, deployment: Deployment, seed: int) -> None:
        self.services, self.deployment, self.chance = services, deployment, random.Random(seed)
        self.workers: list[Any] = []
        self.expected: dict[Any, Any] = {}
        self.rounds = 0
        self.faults: dict[str, Callable[[], None]] = {
            **{f"SIGKILL {step}": partial(self.kill_at, step) for step in STEPS},
            "SIGKILL at any time": partial(self.signal, signal.SIGKILL),
            "worker leaves": partial(self.signal, signal.SIGTERM),
            "worker joins": self.join,
            "worker frozen": self.freeze,
            "Redis restarted": partial(self.restart, services.redis),
            "Kafka restarted": partial(self.restart, services.kafka),
            "poison messages": self.poison,
            "aborted transactions": self.abort,
        }

    def round(self, fault: str) -> float:
        """Returns the seconds from the end of the fault until the workers had caught up."""
        self.rounds += 1
        fixes = simulate(TRAVELLERS, duration_s=TRAVEL_S, phone=everyday_phone, seed=self.chance.getrandbits(30)).fixes
        self.fixes = Fixes([(f"{user}-{self.rounds}", device) for user, device in fixes.tracks], fixes.rows)
        self.file = self.services.folder / "round.jsonl"
        self.file.write_bytes(b"\n".join(message.value for message in to_messages(self.fixes)))
        self.expected |= distinct(
            map(
                json.loads,
                subprocess.check_output([UNDERWAY, "label", self.file], stderr=subprocess.DEVNULL).splitlines(),
            )
        )
        while len(self.workers) < 2:
            self.workers.append(self.started())

        self.faults[fault]()
        struck_s = time.monotonic()
        assert self.replay.wait(120) == 0, self.replay.output()
        eventually(lambda: self.deployment.committed() >= self.deployment.size(), timeout_s=120)
        recovery_s = time.monotonic() - struck_s
        assert distinct(self.deployment.read("segments")) == self.expected, "a segment was lost or altered"
        assert all(worker.poll() is None for worker in self.workers), "a worker has stopped"
        return recovery_s

    def started(self, program: Sequence[Any] = (UNDERWAY,)) -> Any:
        worker = self.deployment.start("worker", program=program)
        eventually(lambda: "Took over" in worker.output())
        return worker

    def flow(self) -> None:
        """Start the replay, and return while it is under way."""
        before = self.deployment.size()
        self.replay = self.deployment.start("replay", self.file, "--speed", TRAVEL_S / REPLAY_S)
        eventually(lambda: self.deployment.size() > before)
        time.sleep(self.chance.uniform(0, REPLAY_S / 2))

    def kill_at(self, step: str) -> None:
        doomed = self.started([sys.executable, "-m", "benchmarks.doomed", step])
        self.flow()
        assert doomed.wait(60) == -signal.SIGKILL

    def signal(self, number: int) -> None:
        self.flow()
        worker = self.workers.pop(self.chance.randrange(len(self.workers)))
        worker.send_signal(number)
        assert worker.wait(30) == (0 if number == signal.SIGTERM else -number)

    def join(self) -> None:
        newcomer = self.deployment.start("worker")
        self.flow()
        eventually(lambda: "Took over" in newcomer.output())
        self.workers.pop(0).terminate()
        self.workers.append(newcomer)

    def freeze(self) -> None:
        self.flow()
        worker = self.chance.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_TIMEOUT_S + self.chance.uniform(1, 5))
        worker.send_signal(signal.SIGCONT)

    def restart(self, service: Any) -> None:
        self.flow()
        service.stop()
        time.sleep(self.chance.uniform(0, 10))
        service.start()

    def poison(self) -> None:
        self.flow()
        self.deployment.publish(
            [Message("fixes", self.chance.choice(self.fixes.tracks)[0].encode(), v) for v in POISON]
        )

    def abort(self) -> None:
        """The travellers' last fixes, early: if they were read, all the others would be late."""

        async def send() -> None:
            broker = self.deployment.broker
            async with connected(AIOKafkaProducer, broker, transactional_id="chaos") as producer:
                await producer.begin_transaction()
                for message in to_messages(self.fixes.by_time()[-500:]):
                    await producer.send(broker.topic("fixes"), message.value, message.key)
                await producer.flush()
                await producer.abort_transaction()

        self.flow()
        asyncio.run(send())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="FAULT")
    arguments = parser.parse_args()
    recoveries = defaultdict(list)
    with rig.services() as services, services.deployment(partitions=6) as deployment:
        campaign, deck = Campaign(services, deployment, arguments.seed), []
        for number in range(1, arguments.faults + 1):
            names = arguments.only or list(campaign.faults)
            fault = (deck := deck or campaign.chance.sample(names, len(names))).pop()
            try:
                recoveries[fault].append(campaign.round(fault))
            except BaseException:
                print(f"{number:3} {fault}: FAILED")
                deployment.show_logs()
                raise
            print(f"{number:3} {fault}: caught up after {recoveries[fault][-1]:.1f} s", flush=True)
    print(f"{arguments.faults} faults, {len(campaign.expected):,} events, none lost or altered. Slowest recoveries:")
    for fault, seconds in sorted(recoveries.items()):
        print(f"{fault:36}{len(seconds):3} times{max(seconds):7.1f} s")


if __name__ == "__main__":
    main()
