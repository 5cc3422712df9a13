"""Whose fixes a token may send, the limits, and what is answered when the log fails."""

import asyncio
import json
from dataclasses import replace

import httpx
import pytest
import redis

from stream_app.gateway import ingest
from stream_app.gateway.protocol import DEEPEST, MAX_BODY_BYTES
from stream_app.server.app import create_app
from stream_app.wire import MAX_FIXES_IN_MESSAGE, MAX_MESSAGE_BYTES
from tests.gateway.senders import SENDERS, bearer

FIX = {"time": 1_790_000_000, "lat": 47.1, "lon": 8.2}


@pytest.mark.parametrize("sender", SENDERS)
def test_only_phones_and_services_write(gateway, sender):
    revoked = gateway.issue("lee", "phone")
    gateway.run(gateway.site.tokens.revoke("lee"))
    refused = {"wrong": 401, revoked: 401, gateway.issue("kim", "viewer"): 403, gateway.issue("ops", "operator"): 403}
    for token, status in refused.items():
        (request,) = sender(token, [tuple(FIX.values())])
        assert gateway.send(**request).status_code == status
    assert not gateway.records() and not gateway.rejections()


@pytest.mark.parametrize("sender", SENDERS)
def test_the_query_names_the_user_for_a_service_but_not_for_a_phone(gateway, sender):
    for token in (gateway.token, gateway.issue("backend", "service", "")):
        (request,) = sender(token, [tuple(FIX.values())])
        request["url"] = httpx.URL(request["url"]).copy_merge_params({"user": "lee", **request.pop("params", {})})
        gateway.send(**request)
    assert [record.key for record in gateway.records()] == [b"kim", b"lee"]


def test_a_phone_cannot_name_another_user(gateway):
    end = {"type": "end", "user": "lee", "time": FIX["time"]}
    reply = gateway.post("json", json=[FIX | {"user": "lee"}, FIX | {"user": "kim"}, end, {"user": "lee"}]).json()
    message = {"_type": "location", "tst": FIX["time"], **FIX, "topic": "owntracks/lee/phone"}
    gateway.post("owntracks", json=message, params={"u": "lee"}, headers={"X-Limit-U": "lee"})
    assert (reply["accepted"], reply["rejected"]) == (1, 3)
    assert [error["index"] for error in reply["errors"]] == [0, 2, 3]
    assert [fix["user"] for fix in gateway.fixes()] == ["kim", "kim"]
    assert (gateway.reasons(), gateway.reasons("lee")) == (["wrong_user", "wrong_user", "invalid_field"], [])


def test_a_service_writes_for_anyone_that_it_names(gateway):
    batch = [FIX | {"user": "kim"}, FIX | {"user": "<b>lée</b>"}, FIX]
    reply = gateway.post("json", gateway.issue("backend", "service", ""), json=batch).json()
    assert [record.key.decode() for record in gateway.records()] == ["kim", "<b>lée</b>"]
    assert "no user" in reply["errors"][0]["detail"]
    assert (gateway.reasons("backend"), gateway.reasons("")) == ([], ["invalid_field"])


def test_a_sender_can_end_a_track_but_write_no_other_control_record(gateway):
    gateway.post("json", json=[{"type": "erase", **FIX}, {"type": "end", "time": FIX["time"], "silent_s": 9}])
    assert gateway.fixes() == [{"type": "end", "user": "kim", "device": "phone", "time": FIX["time"]}]
    assert gateway.reasons() == ["invalid_field"]


def nested(depth):
    """A fix in every format, with an unknown field that takes the body to this depth."""
    head = json.dumps({"_type": "location", "tst": FIX["time"], **FIX, "note": "[" * 500})
    return f'{head[:-1]},"more":{"[" * (depth - 1)}{"]" * (depth - 1)}}}'


@pytest.mark.parametrize(
    ("route", "most", "more"),
    [
        ("json", nested(DEEPEST), nested(DEEPEST + 1)),
        ("owntracks", nested(DEEPEST), "[" * 1_000_000),
        ("json", nested(2).ljust(MAX_BODY_BYTES), nested(2).ljust(MAX_BODY_BYTES + 1)),
        ("overland", nested(2).ljust(MAX_BODY_BYTES), nested(2).ljust(MAX_BODY_BYTES + 1)),
        ("json", json.dumps([FIX] * MAX_FIXES_IN_MESSAGE), json.dumps([FIX] * (MAX_FIXES_IN_MESSAGE + 1))),
        ("traccar", "lat=1&lon=1&timestamp=1" + "&a=1" * 97, "a=1&" * 100),
    ],
    ids=["nesting", "app nesting", "bytes", "app bytes", "fixes", "fields"],
)
def test_limits(gateway, route, most, more):
    assert gateway.post(route, content=most).status_code == 200
    assert gateway.records() and not gateway.rejections()
    assert gateway.post(route, content=more).status_code == (413 if route == "json" else 200)
    assert (gateway.records(), gateway.reasons()) == ([], ["too_large"])


def test_a_large_batch_is_split_into_messages_that_the_worker_takes(gateway):
    batch = [FIX | {"time": FIX["time"] + i, "device": "é" * 128} for i in range(MAX_FIXES_IN_MESSAGE)]
    gateway.post("json", content=json.dumps(batch, ensure_ascii=False))
    values = [record.value for record in gateway.records()]
    assert max(map(len, values)) <= MAX_MESSAGE_BYTES
    assert [fix["time"] for value in values for fix in json.loads(value)] == [fix["time"] for fix in batch]


def test_concurrent_requests_share_a_publish_and_wait_for_it(gateway, monkeypatch):
    sizes, stored, publish = [], set(), gateway.log.publish

    async def slowly(messages):
        sizes.append(len(messages))
        await asyncio.sleep(0.05)
        await publish(messages)
        stored.update(json.loads(message.value)["time"] for message in messages)

    async def post(time):
        response = await gateway.client.post("/ingest/json", json=FIX | {"time": time}, headers=bearer(gateway.token))
        return response.status_code, time in stored

    async def post_all():
        return await asyncio.gather(*map(post, range(50)))

    monkeypatch.setattr(gateway.log, "publish", slowly)
    assert gateway.run(post_all()) == [(200, True)] * 50
    assert sum(sizes) == 50 and len(sizes) < 10


@pytest.mark.parametrize("route", ingest.ROUTES)
def test_a_full_redis_gives_503_and_then_recovers(gateway, route, caplog):
    gateway.run(gateway.redis.config_set("maxmemory", 1))
    try:
        response = gateway.post(route, content=nested(2))
    finally:
        gateway.run(gateway.redis.config_set("maxmemory", 0))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert gateway.post(route, content=nested(2)).status_code == 200
    assert "Redis is full" in caplog.text and "47.1" not in "".join(caplog.messages)


def client_of(site):
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app(site)), base_url="http://test")


def test_a_log_that_hangs_gives_503(gateway, monkeypatch):
    monkeypatch.setattr(ingest, "PUBLISH_S", 0.05)
    gateway.client = client_of(replace(gateway.site, publish=lambda _: asyncio.sleep(60)))
    assert gateway.post("json", json=FIX).status_code == 503


def test_a_token_that_cannot_be_checked_is_not_called_wrong(gateway, tmp_path):
    """A 401 would make OwnTracks on iOS delete the fix."""
    absent = redis.asyncio.Redis.from_url(f"unix://{tmp_path}/none")
    gateway.client = client_of(replace(gateway.site, redis=absent))
    assert gateway.post("owntracks", content=nested(2)).status_code == 503
    assert gateway.send(method="GET", url="/health").status_code == 503


def test_a_demo_takes_no_fixes(gateway):
    gateway.client = client_of(replace(gateway.site, demo="simulated"))
    assert [gateway.post("json", token, json=FIX).status_code for token in (gateway.token, "real")] == [503, 503]
    assert not gateway.records()


def test_half_a_body_is_not_taken(gateway):
    events = [{"type": "http.request", "body": b"timestamp=1790000000&lat=47.1&lon=8", "more_body": True}]
    scope = {"path": f"/ingest/traccar/{gateway.token}", "method": "POST", "headers": [], "query_string": b""}

    async def receive():
        return events.pop() if events else {"type": "http.disconnect"}

    gateway.run(ingest.Ingest(gateway.site.tokens, gateway.log.publish)(scope, receive, lambda _: asyncio.sleep(0)))
    assert not gateway.records() and not gateway.rejections()
