"""The commands that serve HTTP, run as a user runs them."""

import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from stream_app.simulation import Phone, journey
from tests.gateway.senders import bearer
from tests.support import UNDERWAY, eventually


class Server:
    """`client` sends no token; `operator` sends that of the printed link, if there is one."""

    def __init__(self, *arguments, env=None):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [UNDERWAY, *map(str, arguments)],
            stdout=self._log,
            stderr=subprocess.STDOUT,
            env={"UNDERWAY_PORT": "0", **os.environ, **(env or {})},
            start_new_session=True,
        )

    def output(self):
        return Path(self._log.name).read_text()

    def __enter__(self):
        try:
            self.url, self.token = eventually(self._address, timeout_s=240).groups()
        except BaseException:
            self.process.kill()
            raise
        self.client = httpx.Client(base_url=self.url, timeout=60)
        self.operator = httpx.Client(base_url=self.url, timeout=60, headers=bearer(self.token))
        return self

    def __exit__(self, *_):
        self.client.close()
        self.operator.close()
        self.process.kill()
        self.process.wait()
        print(self.output()[-3000:])
        self._log.close()

    def _address(self):
        assert self.process.poll() is None, self.output()
        return re.search(r"(http://[\w.]+:\d+)(?:/signin#(\w+))?\n", self.output())

    def enrol(self, name, **more):
        return self.operator.post("/api/tokens", json={"name": name, **more}).raise_for_status().json()

    def send(self, requests):
        for request in requests:
            self.client.request(**request).raise_for_status()

    def segments(self, user):
        return self.operator.get("/api/segments", params={"user": user}).raise_for_status().json()["items"]

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def interrupt(self):
        """Ctrl-C, which reaches the whole process group. Checks that nothing is left."""
        children = self.children()
        os.killpg(self.process.pid, signal.SIGINT)
        assert self.process.wait(30) == 0
        eventually(lambda: not any(map(is_alive, children)), timeout_s=5)
        assert "Traceback" not in self.output()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def data_folder():
    """Shorter than pytest's folders, since it holds a socket."""
    with tempfile.TemporaryDirectory(prefix="uw data ", ignore_cleanup_errors=True) as name:
        yield Path(name)


def underway(*arguments, env=None):
    command = [UNDERWAY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env={**os.environ, **(env or {})})


def add_user(name, *flags, env=None):
    result = underway("users", "add", name, "--json", *flags, env=env)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def commute(user="kim"):
    """A walk, a bus ride and a walk, closed by a stay: the fixes, and the same as `senders` takes them."""
    plan = [("walk", 300), ("bus", 780), ("walk", 300), ("still", 480)]
    fixes = journey(plan, phone=Phone(interval_s=5), user=user, device="phone", seed=1).fixes
    fixes.rows["accuracy_m"] = 12
    return fixes, [(time // 1000, lat, lon) for time, lat, lon in fixes.rows[["time", "lat", "lon"]].tolist()]
