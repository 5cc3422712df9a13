"""One machine: crashes, leftovers and second starts."""

import asyncio
import json
import math
import signal
import threading
import time
from contextlib import suppress
from itertools import islice

import httpx
import pytest
import redis as redis_py

from stream_app.engine.events import Segment
from stream_app.engine.loading import load_model
from stream_app.server.demo import DAYS, HEAD_START_S, Player, simulated_days
from stream_app.store.private import PrivateRedis
from tests.gateway.senders import bearer, plain, traccar_form
from tests.server.servers import Server, add_user, commute, data_folder, is_alive, underway
from tests.support import distinct, events_of, eventually


@pytest.fixture
def data():
    with data_folder() as folder:
        yield folder


def test_every_acknowledged_fix_survives_sigkill(data):
    """The first kill takes Redis too; the second leaves it running, with nothing to stop it; the third only `up`."""
    fixes, waiting = commute()
    expected = [event for event in events_of(load_model(None), fixes) if isinstance(event, Segment)]
    end = {"type": "end", "time": waiting[-1][0]}
    token = add_user("kim", "--data", data)["token"]

    def send(server):
        with suppress(httpx.TransportError):
            while waiting:
                server.send(traccar_form(token, waiting[:1], speed=None))
                del waiting[0]  # a phone never sends it again

    for victims in (("sh", "redis-server"), ("sh",), ()):
        with Server("up", "--data", data) as server:
            children, left = server.children(), len(waiting) - 60
            (phone := threading.Thread(target=send, args=[server])).start()
            while len(waiting) > left and phone.is_alive():
                phone.join(0.002)
            for name in victims:
                next(child for child in children if child.name() == name).kill()
            server.process.kill()
            phone.join()
        assert waiting
        if victims == ("sh",):
            orphans = [child for child in children if is_alive(child)]
            assert orphans
    eventually(lambda: not any(map(is_alive, children + orphans)), timeout_s=10)

    with Server("up", "--data", data) as server:
        send(server)
        server.client.post("/ingest/json", json=end, headers=bearer(token))
        eventually(lambda: len(server.segments("kim")) >= len(expected))
        assert distinct(server.segments("kim")) == distinct(expected)
        assert sum(segment.fix_count for segment in expected) >= 0.95 * len(fixes)
        with redis_py.from_url(PrivateRedis(data).url) as store:
            eventually(lambda: store.xlen("{underway:0}:input") == 0)
            assert store.config_get("appendfsync", "port") == {"appendfsync": "always", "port": "0"}
        server.interrupt()


def test_a_first_session(data):
    with Server("up", "--data", data, "--silence-s", 6) as server:
        second = underway("up", "--data", data)
        assert second.returncode == 1 and "already running" in second.stderr
        assert f"users add NAME --data '{data.resolve()}'" in server.output()

        printed = underway("users", "add", "kim", "--data", data)
        for app in ("owntracks", "overland", "traccar", "osmand", "gpslogger"):
            assert f"{server.url}/ingest/{app}" in printed.stdout
        assert printed.stdout.count("█ ▄▄▄▄▄ █") >= 3 and "cannot reach" in printed.stderr
        phone = add_user("kim", "--data", data)
        assert underway("users", "list", "--data", data).stdout.startswith("kim\tphone, viewer\tphone, phone-2\n")

        # No fix closes this walk: the silence timer has to.
        walk = commute()[1][:50]
        server.send(plain(phone["token"], [*walk, (4e9, 47.0, 8.0), (walk[-1][0] + 1, 0.0, 0.0)], speed=None))
        (segment,) = eventually(lambda: server.segments("kim"))
        assert (segment["closed_by"], segment["device"], segment["fix_count"]) == ("silence", "phone-2", 50)
        with redis_py.from_url(PrivateRedis(data).url) as store:
            kept = [json.loads(one[b"event"])["reason"] for _, one in store.xrange("{underway}:rejected:kim")]
        assert kept == ["invalid_position", "future_time"]

        assert underway("users", "revoke", "kim", "--device", "phone-2", "--data", data).stdout == "Revoked 2 tokens\n"
        eventually(lambda: server.client.post(f"/ingest/json/{phone['token']}").status_code == 401, timeout_s=3)
        assert phone["token"] not in server.output()

        next(child for child in server.children() if child.name() == "redis-server").kill()
        assert server.process.wait(30) == 1
        assert "the private Redis has stopped" in server.output()


def test_ctrl_c_while_starting_leaves_nothing(data):
    server = Server("up", "--data", data)
    try:
        eventually(lambda: "Starting" in server.output())
        children = server.children()
        server.process.send_signal(signal.SIGINT)
        server.process.wait(10)
        eventually(lambda: not any(map(is_alive, children)), timeout_s=10)
    finally:
        server.process.kill()


def test_mistakes_are_named(data, redis):
    mistakes = {
        ("--redis", redis.url, "--port", 0): "appendfsync always",
        ("--data", data, "--port", redis.port): "change --port",
        ("--data", data / ("long" * 30)): "too long",
        ("--data", data, "--port", 0, "--public-url", "gps.example.org"): "https://gps.example.org",
    }
    for flags, advice in mistakes.items():
        result = underway("up", *flags)
        assert result.returncode == 1 and advice in result.stderr and result.stderr.count("\n") == 1, result.stderr


def test_the_demo_closes_segments_and_leaves_real_data_alone(data, redis):
    with redis_py.from_url(redis.url) as real:
        keys = real.dbsize()
        env = {"UNDERWAY_DATA": str(data), "UNDERWAY_REDIS": redis.url, "TMPDIR": str(data)}
        with Server("demo", "--travellers", 40, env=env) as server:
            feed = lambda: server.operator.get("/api/feed", params={"limit": 1000}).json()["items"]  # noqa: E731
            first = len(eventually(feed))
            eventually(lambda: len(feed()) > first)
            assert all(segment["user"].startswith("sim-") for segment in feed())
            assert server.operator.get("/api/about").json()["demo"] == "simulated"
            assert "rejected_total{" not in server.operator.get("/metrics").text
            server.interrupt()
        assert real.dbsize() == keys and not list(data.glob("[!.]*"))


def test_the_demo_plays_day_after_day_in_the_past():
    player, sent = Player(islice(simulated_days(2), DAYS - 2, None), math.inf, HEAD_START_S), []

    async def publish(messages):
        sent.extend(json.loads(message.value) for message in messages)

    async def play():
        task = asyncio.create_task(player.play(publish))
        while sum("type" in item for item in sent) < 4 and not task.done():
            await asyncio.sleep(0.05)

    asyncio.run(play())
    times_s = [item["time"] / 1000 for item in sent]
    assert times_s == sorted(times_s) and times_s[-1] - times_s[0] > 86_400
    assert times_s[-1] == player.now_s() < time.time()


def test_the_demo_replays_files(tmp_path):
    rows = [f"{time},{lat},{lon}\n" for time, lat, lon in commute()[1]]
    (tmp_path / "track.csv").write_text("time,lat,lon\n" + "".join(rows))
    with Server("demo", tmp_path / "track.csv", "--user", "me", "--speed", 2000) as server:
        eventually(lambda: [segment["mode"] for segment in server.segments("me")][-1:] == ["still"])
        assert server.operator.get("/api/about").json()["demo"] == "replayed"
        server.interrupt()
