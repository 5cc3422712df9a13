"""The read API and the events, over HTTP."""

import json
import time

import pytest

from stream_app.dashboard.display import Display
from stream_app.errors import UnderwayError
from tests.dashboard.samples import live, rejected, segment

ROUTES = ["segments", "feed", "live", "totals", "users", "devices", "events"]


def events_in(*messages):
    return [json.loads(message.value) for message in messages]


def pages(client, route, **parameters):
    items, page = [], {"next": ""}
    while page["next"] is not None:
        page = client.get(route, params=parameters | {"cursor": page["next"]}).raise_for_status().json()
        assert len(page["items"]) <= parameters["limit"]
        items += page["items"]
    return items


def stream(response):
    """Server-sent events as their name, data and the last id."""
    fields = {}
    for line in response.iter_lines():
        if line:
            fields.update([line.split(": ", 1)])
        else:
            yield fields["event"], json.loads(fields["data"]), fields["id"]


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_pages_give_everything_once_and_in_order(web, limit):
    sent = [segment("kim", minute, device=device) for minute in (0, 10, 20) for device in "abc"]
    positions = [live(user) for user in ("ann", "kim", "zoë")]
    web.record(*sent, *positions)
    client, events = web.client(), events_in(*sent)
    in_order = sorted(events, key=lambda event: (event["start"], event["id"]))
    assert pages(client, "segments", user="kim", limit=limit) == in_order
    assert pages(client, "segments", user="kim", limit=limit, order="newest") == in_order[::-1]
    period = {"from": "2026-06-01T10:10:00+02:00", "to": "2026-06-01T08:20:00Z"}
    assert pages(client, "segments", user="kim", limit=limit, **period) == in_order[3:6]
    assert pages(client, "feed", limit=limit) == pages(client, "feed", user="kim", limit=limit) == events[::-1]
    assert pages(client, "live", limit=limit) == events_in(*positions)
    assert pages(client, "users", limit=limit) == ["ann", "kim", "zoë"]


def test_totals_follow_corrections_and_the_operators_factors(web):
    web.record(segment("kim", 0, "car", metres=10_000), segment("kim", 200, "car"), segment("ann", 0, "boat"))
    web.record(segment("kim", 200, "bus", revision=2, metres=2000))
    client = web.client()

    def grams(**parameters):
        return {total["mode"]: total["co2_g"] for total in client.get("totals", params=parameters).json()["modes"]}

    assert grams() == {"car": 500, "bus": 194, "boat": None}
    assert grams(user="kim") == {"car": 500, "bus": 194}
    assert grams(**{"from": "2026-06-01T09:00:00Z"}) == {"bus": 194}
    assert client.get("totals").json()["co2_source"].endswith("own for car")


def test_a_viewer_sees_only_their_own(web):
    web.record(*(message for user in ("kim", "kim2") for message in (segment(user, 0), live(user), rejected(user))))
    client = web.client("kim", "viewer")
    for route in ROUTES:
        assert client.get(route, params={"user": "kim2"}).status_code == 403
    for route in ("segments", "feed", "live", "devices"):
        assert {item["user"] for item in client.get(route).json()["items"]} == {"kim"}
    assert client.get("users").json()["items"] == ["kim"]
    assert client.get("totals").json()["modes"][0]["segments"] == 1
    assert client.get("status").status_code == 403
    with client.stream("GET", "events?after=0") as response:
        events = stream(response)
        _, (_, closed, _), (_, positions, _) = next(events), next(events), next(events)
    assert [event["user"] for event in (closed, *positions)] == ["kim", "kim"]


def test_each_device_says_why_it_shows_nothing(web, monkeypatch):
    web.token("invited", "phone"), web.token("onlooker", "viewer")
    web.record(rejected("recovered"))
    web.record(live("fine"), live("recovered", device="pocket"), live("broken", device="pocket"))
    web.record(rejected("broken", payload="not JSON"), rejected("stranger"))
    web.run(web.history.note({("new", ""): "fine", ("rare", ""): "sparse", ("indoors", ""): "coarse"}))
    client = web.client()
    assert [(one["user"], one["state"]) for one in pages(client, "devices", limit=2)] == [
        ("broken", "rejected"),
        ("fine", "ok"),
        ("indoors", "coarse"),
        ("invited", "no_fixes"),
        ("new", "starting"),
        ("rare", "sparse"),
        ("recovered", "ok"),
        ("stranger", "rejected"),
    ]
    assert client.get("status").json()["rejected_by_reason"] == {"future_time": 3}
    monkeypatch.setattr("stream_app.dashboard.devices.UNDER_WAY_S", 0)
    assert client.get("devices?user=fine").json()["items"][0]["state"] == "silent"


def test_events_resume_from_any_point_without_a_gap(web):
    client, sent = web.client(), [segment(f"user-{n % 7}", n) for n in range(700)]
    last_id, seen = client.get("feed").json()["resume"], {}
    web.record(*sent)
    for patience in (1, 150, 230, 410, 1000):
        with client.stream("GET", "events", headers={"Last-Event-ID": last_id}) as response:
            for count, (name, event, event_id) in enumerate(stream(response)):
                last_id = event_id
                seen |= {event["id"]: event} if name == "segment" else {}
                if count == patience or len(seen) == len(sent):
                    break
    assert list(seen.values()) == events_in(*sent)


def test_a_client_that_does_not_read_holds_up_nobody_and_misses_nothing(web):
    sent = [segment("kim", n, device="d" * 5000) for n in range(3000)]  # more than the sockets can buffer
    with web.client().stream("GET", "events") as slow, web.client().stream("GET", "events") as quick:
        web.record(*sent)
        for response in (quick, slow):
            closed = (event["id"] for name, event, _ in stream(response) if name == "segment")
            assert [next(closed) for _ in sent] == [event["id"] for event in events_in(*sent)]


def test_revoking_a_token_ends_its_events(web):
    with web.client("kim", "viewer").stream("GET", "events") as response:
        web.run(web.site.tokens.revoke("kim"))
        time.sleep(0.1)
        web.record(segment("kim", 0))
        assert "segment" not in [name for name, _, _ in stream(response)]


def test_bad_queries_are_refused_and_every_route_is_described(web):
    client = web.client()
    for query in ("segments", "segments?user=a&cursor=1", "feed?cursor=x", "feed?limit=1001", "events?after=1.2"):
        assert client.get(query).status_code == 422
    assert "timezone" in client.get("totals?from=2026-06-01T00:00:00").text
    assert client.get("totals?from=0001-01-01T00:00:00Z&to=9999-12-31T23:59:59Z").json()["modes"] == []
    paths = client.get("openapi.json").json()["paths"]
    assert {f"/api/{route}" for route in ROUTES} <= set(paths)
    schema = paths["/api/segments"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert set(schema["properties"]["items"]["items"]["properties"]) == set(events_in(segment("kim", 0))[0])


@pytest.mark.parametrize(
    "given", [{"co2": "car"}, {"co2": "car=-1"}, {"co2": "bus=27,5"}, {"tiles": "https://a.test; x/{z}/{x}/{y}"}]
)
def test_bad_settings_name_their_flag(given):
    with pytest.raises(UnderwayError, match=f"--{next(iter(given))}"):
        Display(**given)
