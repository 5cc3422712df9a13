"""Real Kafka and Redis on loopback, for tests and benchmarks. Run as a script, it is `make kafka`."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

KAFKA_VERSION = os.environ.get("KAFKA_VERSION", "4.4.0")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "underway"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    """A server that keeps its data and its log in `folder`, and can be stopped and started again."""

    def __init__(self, command: Sequence[str | Path], port: int, folder: Path) -> None:
        self.command, self.port, self.log = command, port, folder / "log"

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while not is_listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{self.command[0]} did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Redis(Service):
    def __init__(self, folder: Path, *options: str) -> None:
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        listen = ["--bind", "127.0.0.1", "--port", str(port)]
        super().__init__(["redis-server", *listen, "--dir", folder, "--save", "", *options], port, folder)


@contextmanager
def redis_cluster(folder: Path, size: int = 3) -> Iterator[str]:
    """The URL of a Redis Cluster."""
    with ExitStack() as stack:
        nodes = []
        for number in range(size):
            (home := folder / f"node-{number}").mkdir()
            nodes.append(
                stack.enter_context(Redis(home, "--cluster-enabled", "yes", "--cluster-port", str(free_port())))
            )
        addresses = [f"127.0.0.1:{node.port}" for node in nodes]
        subprocess.run(
            ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"], check=True, capture_output=True
        )
        for node in nodes:
            while b"cluster_state:ok" not in subprocess.check_output(["redis-cli", "-u", node.url, "cluster", "info"]):
                time.sleep(0.1)
        yield nodes[0].url


class Kafka(Service):
    """One node in KRaft mode. `listeners` adds ports by security protocol; `more` adds server properties."""

    def __init__(
        self, folder: Path, port: int = 0, listeners: dict[str, int] | None = None, more: dict[str, str] | None = None
    ) -> None:
        port, controller = port or free_port(), free_port()
        self.address = f"127.0.0.1:{port}"
        clients = ",".join(f"{name}://127.0.0.1:{n}" for name, n in {"PLAINTEXT": port, **(listeners or {})}.items())
        protocols = ",".join(f"{name}:{name}" for name in ("PLAINTEXT", *(listeners or {})))
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.replication.factor": 1,
            **(more or {}),
        }
        config = folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{kafka_jars()}/*"]
        java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        storage = ["kafka.tools.StorageTool", "format", "-g", "-t", "dW5kZXJ3YXktbG9jYWwtMQ", "-c", str(config)]
        subprocess.run([*java, *storage], check=True, stdout=subprocess.DEVNULL)
        super().__init__([*java, "kafka.Kafka", config], port, folder)


def kafka_jars() -> Path:
    """Resolved by Maven the first time, and kept outside the checkout."""
    jars = CACHE / f"kafka-{KAFKA_VERSION}"
    if not jars.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            pom, partial = Path(__file__).with_name("kafka-pom.xml"), Path(scratch, "jars")
            settings = [f"-Dkafka.version={KAFKA_VERSION}", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "-q", "-B", "-f", pom, *settings, COPY_JARS], check=True)
            partial.rename(jars)
    return jars


def main() -> None:
    if is_listening(9092):
        sys.exit("Something is already listening on 127.0.0.1:9092.")
    folder = CACHE / "kafka-data"
    folder.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Kafka(folder, 9092) as kafka:
        print(f"Kafka {KAFKA_VERSION} is on {kafka.address}, with its data in {folder}. Ctrl-C stops it.", flush=True)
        try:
            kafka.process.wait()
            sys.exit(f"Kafka has stopped; see {kafka.log}")
        except KeyboardInterrupt:
            kafka.process.terminate()
            kafka.process.wait()


if __name__ == "__main__":
    main()
