"""docker-compose.yml without a Docker engine: its commands, variables and health checks, run on loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from scripts.services import Kafka, Redis, free_port
from tests.gateway.senders import bearer, overland
from tests.server.servers import Server, add_user, commute
from tests.support import UNDERWAY, eventually

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("UNDERWAY_")}
    return yaml.safe_load(subprocess.check_output([*compose, "--profile", "demo", "config"], cwd=ROOT, env=env))[
        "services"
    ]


def test_the_services_are_private_and_looked_after(services):
    for name, service in services.items():
        for port in service.get("ports", []):  # Compose 1 prints the short form
            assert port.startswith("127.0.0.1:") if isinstance(port, str) else port["host_ip"] == "127.0.0.1"
        assert service["healthcheck"]["test"]
        assert service["restart"] == "unless-stopped" or name == "demo"
    assert services["kafka"]["volumes"] and services["redis"]["volumes"] and "ports" not in services["redis"]
    assert not {"ports", "container_name"} & services["worker"].keys()  # either would stop it from scaling
    assert re.findall(r"^USER (\w+)", (ROOT / "Dockerfile").read_text(), re.M) == ["10001"]


def test_the_image_gets_all_that_the_wheel_needs():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    copied = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert {*wheel["packages"], "hatch_build.py", "pyproject.toml", "README.md"} <= copied


class Loopback:
    """Moves the containers' hosts and ports to free ports of this machine."""

    def __init__(self, services):
        self.services = services
        self.ports = {port: str(free_port()) for port in ("19092", "9092", "9093", "6379", "9470", "8470", "8471")}

    def __call__(self, text):
        text = re.sub(r"\b(kafka|redis|localhost)(?=[:/]\d)|(?<=//)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        return re.sub(r"\b\d{4,5}\b", lambda number: self.ports.get(number[0], number[0]), text)

    def env(self, name):
        return {variable: self(value) for variable, value in self.services[name]["environment"].items()}

    def is_healthy(self, name):
        kind, *words = map(self, self.services[name]["healthcheck"]["test"])
        env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        return not subprocess.run(words, shell=kind == "CMD-SHELL", env=env, capture_output=True).returncode


def test_the_stack_labels_a_trip_and_outlasts_kafka(services, tmp_path):
    here = Loopback(services)
    assert not any(map(here.is_healthy, services))
    properties = {name[6:].lower().replace("_", "."): value for name, value in here.env("kafka").items()}
    for name in ("kafka", "redis"):
        (tmp_path / name).mkdir()
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path / "redis", *services["redis"]["command"][1:]))
        here.ports["6379"] = str(redis.port)
        more = properties | {"log.dirs": tmp_path / "kafka" / "data"}
        kafka = stack.enter_context(Kafka(tmp_path / "kafka", int(here.ports["19092"]), more=more))
        worker = subprocess.Popen([UNDERWAY, *services["worker"]["command"]], env=os.environ | here.env("worker"))
        stack.callback(lambda: (worker.kill(), worker.wait()))
        gateway = stack.enter_context(Server(*services["gateway"]["command"], env=here.env("gateway")))
        eventually(lambda: all(map(here.is_healthy, ("kafka", "redis", "worker", "gateway"))))

        kim = add_user("kim", env=here.env("gateway"))
        gateway.operator.headers.update(bearer(kim["viewer_token"]))
        assert kim["sign_in_link"].startswith(gateway.url)
        first, second = overland(kim["token"], commute()[1])
        gateway.send([first])
        kafka.process.send_signal(signal.SIGSTOP)
        assert gateway.client.request(**second).status_code == 503
        kafka.process.send_signal(signal.SIGCONT)
        eventually(lambda: gateway.client.request(**second).status_code == 200)
        eventually(lambda: len(gateway.segments("kim")) >= 3)
        for process in (gateway.process, worker):
            process.terminate()
            assert process.wait(20) == 0


def test_the_demo_profile(services):
    here = Loopback(services)
    assert services["demo"]["profiles"] == ["demo"] and not {"volumes", "depends_on"} & services["demo"].keys()
    with Server(*services["demo"]["command"], env=here.env("demo")) as demo:
        eventually(lambda: here.is_healthy("demo"))
        demo.interrupt()
