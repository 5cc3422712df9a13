"""Erasure, retention and a full Redis, through the commands as a user runs them."""

import asyncio
import shutil
import time

import pytest
import redis as redis_py

from stream_app.engine.events import Segment
from stream_app.engine.loading import DEFAULT_MODEL, load_model
from stream_app.server.plan import Plan
from stream_app.store.archive import Archive
from stream_app.store.connection import connect
from stream_app.store.history import History
from stream_app.store.private import PrivateRedis
from tests.gateway.senders import bearer, plain
from tests.server.servers import Server, add_user, commute, data_folder, underway
from tests.support import Deployment, distinct, events_of, eventually

GONE, KEPT = "erased-person", "kept-person"
OWN_LAT = 12.3456789  # in a fix that is rejected, and so kept as text


@pytest.fixture
def data():
    with data_folder() as folder:
        yield folder


def all_of_redis(data):
    """Every key and value, uncompressed. Of a stream, only the entries that have not been deleted."""
    with redis_py.from_url(PrivateRedis(data).url) as store:
        store.config_set("rdbcompression", "no")
        values = {
            key: store.xrange(key) if store.type(key) == b"stream" else store.dump(key) for key in store.keys("*")
        }
        return repr([values, store.slowlog_get(1000)]).encode()


def all_of_disk(data):
    return b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())


def travel(server, user):
    """Leaves something of the user in every store: closed and open segments, a rejection, a correction."""
    tokens, fixes = server.enrol(user), commute()[1]
    server.send(plain(tokens["token"], [*fixes[:-90], (4e9, OWN_LAT, 8.0)], speed=None))
    first = eventually(lambda: server.segments(user))[0]
    viewer = bearer(tokens["viewer_token"])
    server.client.put("/api/preferences", json={"never": ["rail"]}, headers=viewer).raise_for_status()
    server.client.post("/api/corrections", json={"id": first["id"], "mode": "bike"}, headers=viewer).raise_for_status()
    eventually(lambda: server.segments(user)[0]["mode"] == "bike")
    return tokens


@pytest.mark.parametrize("route", ["one machine", "kafka"])
def test_erasure_leaves_nothing_in_redis_or_its_file(route, request, data, prefix):
    flags = ["--data", data, "--topic-prefix", prefix]
    kafka = ["--broker", request.getfixturevalue("kafka").address, "--partitions", 2] if route == "kafka" else []
    with Server("up", *flags, *kafka) as server:
        by_api, by_command = f"{GONE}-1", f"{GONE}-2"
        tokens = [travel(server, user) for user in (by_api, by_command, KEPT)]
        backend = server.enrol("backend", role="service")["token"]
        for found in (all_of_redis(data), all_of_disk(data)):
            assert by_api.encode() in found and by_command.encode() in found

        assert server.operator.delete("/api/users", params={"user": by_api}).json() == {
            "state": "erased",
            "found": True,
        }
        assert by_api.encode() not in all_of_disk(data)
        if kafka:
            assert "add --broker" in underway("users", "erase", by_command, *flags).stderr
        result = underway("users", "erase", by_command, *flags, *kafka)
        assert result.returncode == 0 and ("until retention" in result.stdout) == bool(kafka), result.stderr
        for found in (all_of_redis(data), all_of_disk(data)):
            assert GONE.encode() not in found and KEPT.encode() in found
        for user, status in zip(tokens, (401, 401, 200), strict=True):
            assert server.client.post(f"/ingest/json/{user['token']}", json=[]).status_code == status
            assert server.client.get("/api/feed", headers=bearer(user["viewer_token"])).status_code == status

        old = [
            {"user": user, "time": at, "lat": lat, "lon": lon, "device": "phone"}
            for user in (by_api, KEPT)
            for at, lat, lon in commute()[1][-90:]
        ]
        closed = len(server.segments(KEPT))
        server.client.post("/ingest/json", json=old, headers=bearer(backend)).raise_for_status()
        eventually(lambda: len(server.segments(KEPT)) > closed)
        eventually(lambda: GONE.encode() not in all_of_redis(data), timeout_s=5)
        assert GONE not in server.output()

        with redis_py.from_url(PrivateRedis(data).url) as store:  # by default, nothing of a user's expires
            assert not [key for key in store.keys("*") if store.ttl(key) > 0 and b":pulse:" not in key]
            assert store.keys(f"*:fixes:{KEPT}")
    if kafka:
        events = Deployment(kafka[1], None, prefix, data).read("segments")
        assert {event["user"] for event in events if event["type"] == "erased"} == {by_api, by_command}


def test_erasure_and_export_while_up_is_not_running(data, tmp_path):
    add_user(GONE, "--data", data)
    assert "Erased" in underway("users", "erase", GONE, "--data", data).stdout
    assert GONE.encode() not in all_of_disk(data)

    model = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    with Server("up", "--data", data, "--model", model, "--keep-fix-days", 9) as server:
        assert "segments for ever, fixes for 9 days" in server.output()
        travel(server, GONE)
        token = server.enrol(KEPT)["token"]
        with redis_py.from_url(PrivateRedis(data).url) as store:
            for key in (f"{{underway}}:rejected:{GONE}", f"{{underway:history:0}}:fixes:{GONE}"):
                assert 8 * 86_400 < store.ttl(key) <= 9 * 86_400
        server.send(plain(token, commute()[1], speed=None))
        server.interrupt()
    assert str(OWN_LAT).encode() in all_of_disk(data)
    (data / "temp-rewriteaof-1.aof").write_text(GONE)  # as a crash in mid-rewrite leaves it
    assert "Erased" in underway("users", "erase", GONE, "--data", data).stdout
    assert GONE.encode() not in all_of_disk(data) and str(OWN_LAT).encode() not in all_of_disk(data)
    assert len(underway("export", KEPT, "--per-fix", "--data", data).stdout.splitlines()) == len(commute()[1])
    model.rename(tmp_path / "moved")  # others' open segments must not be handed to another model
    assert str(model) in underway("users", "erase", KEPT, "--data", data).stderr
    assert "holds no data" in underway("users", "erase", GONE, "--data", data / "typo").stderr


def test_a_new_plan_reaches_users_who_send_no_more(redis, prefix):
    async def scenario():
        async with connect(redis.url) as client:
            archive = Archive(await History.open(client, prefix), prefix, keep_days=2)
            await archive.append([(KEPT, "")], [bytearray(commute()[0].rows.tobytes())])
            (key,) = await client.keys(f"{{{prefix}:*:fixes:*")
            for days, left_s in ((0, -1), (5, 5 * 86_400), (1e-8, -2)):  # -1 is for ever, and -2 gone
                await Plan(keep_fix_days=days).redate_fixes(client, prefix)
                await asyncio.sleep(0.01)
                assert await client.ttl(key) == pytest.approx(left_s, rel=0.01)

    asyncio.run(scenario())


def test_a_full_redis_refuses_clearly_and_loses_nothing(data):
    fixes, points = commute()
    expected = [event for event in events_of(load_model(None), fixes) if isinstance(event, Segment)]
    with Server("up", "--data", data) as server, redis_py.from_url(PrivateRedis(data).url) as store:
        assert "MB on disk" in server.output() and "Keeping      everything" in server.output()
        token = server.enrol("kim")["token"]
        server.send(plain(token, points[:200], speed=None))
        store.config_set("maxmemory", 1)
        refused = server.client.request(**next(iter(plain(token, points[200:], speed=None))))
        assert refused.status_code == 503 and "Redis is full" in refused.text
        change = server.operator.put("/api/preferences", params={"user": "kim"}, json={"never": ["rail"]})
        assert change.status_code == 503 and "Redis is full" in change.text
        assert server.operator.get("/api/status").json()["storage"]["is_full"]
        eventually(lambda: "Paused, with nothing lost: Redis is full" in server.output())

        store.config_set("maxmemory", 0)
        server.send(plain(token, points[200:], speed=None))
        server.client.post("/ingest/json", json={"type": "end", "time": time.time()}, headers=bearer(token))
        eventually(lambda: len(server.segments("kim")) >= len(expected))
        assert distinct(server.segments("kim")) == distinct(expected)
        assert "Resumed" in server.output()
