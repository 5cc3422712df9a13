"""What each app sends, including what is known to go wrong in the field."""

import base64
import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stream_app.gateway.apps import APPS, instructions
from stream_app.gateway.ingest import ROUTES
from stream_app.wire import epoch_ms
from stream_app.worker.decoding import Decoded
from tests.gateway.senders import ACCURACY_M, SENDERS, SPEED_MPS, feature

THEN = 1_790_000_000
LOCATION = {"_type": "location", "lat": 47.1, "lon": 8.2, "tst": THEN}


@pytest.mark.parametrize("sender", SENDERS)
def test_every_format_gives_the_same_fixes(gateway, sender):
    sent = [(THEN, 47.1021, 8.2043), (THEN + 5, -0.0004, 0.0)]
    for request in sender(gateway.token, sent):
        assert gateway.send(**request).status_code == 200
    decoded = Decoded(0, gateway.records())
    rows = decoded.fixes.rows
    assert decoded.fixes.tracks == [("kim", "phone")]
    assert rows[["time", "lat", "lon"]].tolist() == [(1000 * time_s, lat, lon) for time_s, lat, lon in sent]
    assert rows["accuracy_m"].tolist() == [ACCURACY_M] * 2
    assert rows["speed_mps"].tolist() == pytest.approx([SPEED_MPS] * 2)
    assert decoded.arrivals_ms.tolist() == pytest.approx([1000 * time.time()] * 2, abs=60_000)
    assert not decoded.rejections and not gateway.rejections()


def test_apps_get_the_replies_that_they_wait_for(gateway):
    assert gateway.post("owntracks", json=LOCATION).json() == []
    assert gateway.post("overland", json={"locations": []}).json() == {"result": "ok"}


@pytest.mark.parametrize(
    ("route", "body", "reason"),
    [
        ("owntracks", b"", "not_a_fix"),
        ("owntracks", b'{"_type":"transition","lat":47.1,"lon":8.2,"tst":1790000000}', "not_a_fix"),
        ("owntracks", b'{"_type":"encrypted","data":"AAAA"}', "encrypted"),
        ("owntracks", b'{"_type":"location","lat":47.1,"lon":8.2,"tst":"2026 or so"}', "no_time"),
        ("owntracks", b'{"_type":"location","lat":NaN,"lon":8.2,"tst":1790000000}', "no_position"),
        ("owntracks", b'{"_type":"location","lat":47.1,"lon":8.2,"tst":1,"topic":"a/b/\\ud800"}', "invalid_field"),
        ("overland", b'{"locations":[{"type":"Fea', "malformed"),
        ("overland", b"\xff\xfe\x00", "malformed"),
        ("traccar", b"id=7&timestamp=1790000000&batt=64", "not_a_fix"),
        ("traccar", b"id=7&lat=47.1&lon=8.2", "no_time"),
        ("traccar", b"id=7&lat=47.1&lon=8.2&timestamp=1790000000&valid=false", "no_position"),
        ("traccar", b"lat=47.1&lon=8.2&timestamp=1790000000&id=" + b"7" * 129, "invalid_field"),
        ("osmand", b"lat={0}&lon={1}&timestamp={2}", "no_position"),
        ("gpslogger", b"lat=47.1x&lon=8.2&timestamp=1790000000", "no_position"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_content_is_acknowledged_and_rejected(gateway, route, body, reason):
    response = gateway.post(route, content=body)
    assert (response.status_code, response.content) == (200, APPS[route].reply)
    assert (gateway.fixes(), gateway.reasons()) == ([], [reason])


def test_rejections_hold_no_secrets(gateway):
    gateway.post("owntracks", json={"_type": "dump", "configuration": {"encryptionKey": "hunter2"}})
    gateway.post("traccar", data={"id": gateway.token, "lat": 47.1, "lon": 8.2})
    gateway.post("overland", content=f"{{{gateway.token}")
    gateway.post("traccar", data={"id": gateway.token, "lat": 47.1, "lon": 8.2, "timestamp": THEN})
    stored = json.dumps([gateway.rejections(), gateway.fixes()])
    assert gateway.reasons() == ["not_a_fix", "no_time", "malformed"]
    assert "hunter2" not in stored and gateway.token not in stored


def test_a_batch_is_sorted_and_keeps_its_fixes_among_visits_and_damage(gateway):
    others = [feature(THEN, 1, 1, action="visit"), feature(THEN, 1, 1, type="trip"), feature(THEN, None, 1)]
    fixes = [feature(THEN + 900, 47.3, 8.2), feature(THEN, 47.1, 8.2), feature(THEN, 47.2, 8.2, charge=True)]
    gateway.post("overland", json={"locations": others + fixes, "current": feature(THEN + 9000, 50, 8)})
    assert [fix["lat"] for fix in gateway.fixes()] == [47.1, 47.2, 47.3]
    assert gateway.reasons() == ["not_a_fix", "no_position"]
    assert json.loads(gateway.rejections()[1]["payload"]) == others[2]


def test_a_ping_keeps_the_time_of_the_fix_that_it_repeats(gateway):
    gateway.post("owntracks", json=LOCATION)
    gateway.post("owntracks", json=LOCATION | {"t": "p", "created_at": THEN + 900, "p": 99.1})
    first, ping = gateway.fixes()
    assert first == ping


@pytest.mark.parametrize(
    "fields",
    [
        {"lat": "47,1", "lon": "8,2", "timestamp": THEN},
        {"lat": "4.71E1", "lon": "8.2", "timestamp": f"{THEN}.0", "accuracy": "0.0"},
        {"location": "47.1,8.2", "timestamp": 1000 * THEN, "accuracy": -1, "speed": -1},
        {"lat": 47.1, "lon": 8.2, "timestamp": "2026-09-21 14:13:20", "charge": "true"},
        {"lat": 47.1, "lon": 8.2, "timestamp": "2026-09-21T07:13:20-0700"},
    ],
)
def test_numbers_and_times_as_phones_write_them(gateway, fields):
    gateway.post("traccar", params=fields)
    (fix,) = gateway.fixes()
    assert epoch_ms([fix.pop("time")]) == 1000 * THEN
    assert fix == {"user": "kim", "device": "phone", "lat": 47.1, "lon": 8.2}


def test_a_week_rollover_is_repaired_only_if_that_lands_near_arrival(gateway):
    now = int(time.time())
    for age_s in (60, 86_400 * 30, -3600):
        gateway.post("traccar", params={"lat": 47.1, "lon": 8.2, "timestamp": now - age_s - 619_315_200})
    near, *others = gateway.fixes()
    assert (near["time"], near["repaired"]) == (now - 60, "week_rollover")
    assert [fix["time"] + 619_315_200 for fix in others] == [now - 86_400 * 30, now + 3600]
    gateway.post("json", json={"lat": 47.1, "lon": 8.2, "time": now - 619_315_200})  # a backend may import old data
    assert gateway.fixes()[0]["time"] == now - 619_315_200


def test_overlands_owntracks_mode(gateway):
    now = int(time.time())
    headers = {"Authorization": f"Basic {gateway.token}"}
    message = LOCATION | {"tst": now - 978_307_200}
    assert gateway.send(method="POST", url="/ingest/overland", json=message, headers=headers).json() == {"result": "ok"}
    assert [(fix["time"], fix["repaired"]) for fix in gateway.fixes()] == [(now, "epoch_2001")]


def test_two_devices_of_one_user_stay_apart(gateway):
    unset = {"X-Limit-U": "user", "X-Limit-D": "device"}
    gateway.post("owntracks", json=LOCATION, headers=unset)
    gateway.post("owntracks", gateway.issue("kim", "phone", "tablet"), json=LOCATION, headers=unset)
    gateway.post("owntracks", json=LOCATION, headers={"X-Limit-D": "work"})
    gateway.post("owntracks", json=LOCATION | {"topic": "owntracks/someone/pocket"})
    gateway.post("owntracks", json=LOCATION, params={"device": "bike"})
    tracks = [(fix["user"], fix["device"]) for fix in gateway.fixes()]
    assert tracks == [("kim", device) for device in ("phone", "tablet", "work", "pocket", "bike")]


def test_the_printed_set_up_works(gateway):
    apps = instructions("http://test", gateway.token, "a & b")
    inline = parse_qs(urlsplit(apps["owntracks"].link).query)["inline"][0]
    config = json.loads(base64.b64decode(inline))
    gateway.send(method="POST", url=config["url"], json=LOCATION, auth=(config["username"], config["password"]))
    overland = parse_qs(urlsplit(apps["overland"].link).query)
    gateway.send(method="POST", url=overland["url"][0], json={"locations": [feature(THEN, 47.1, 8.2)]})
    traccar, _, query = apps["traccar"].link.partition("?")
    gateway.send(method="POST", url=traccar, data={"lat": 47.1, "lon": 8.2, "timestamp": THEN})
    gateway.send(method="GET", url=apps["osmand"].url.format(47.1, 8.2, THEN, 12, 430, 5))
    url = apps["gpslogger"].url
    for placeholder, value in {"%LAT": 47.1, "%LON": 8.2, "%TIME": THEN, "%ACC": 0.0, "%SPD": 0.0}.items():
        url = url.replace(placeholder, str(value))
    gateway.send(method="GET", url=url)
    assert [(fix["time"], fix["lat"], fix["lon"]) for fix in gateway.fixes()] == [(THEN, 47.1, 8.2)] * len(APPS)
    assert [config["deviceId"]] == overland["device_id"] == parse_qs(query)["id"] == ["a & b"]


KEYS = "_type type user device lat lon tst time timestamp topic location locations coords id properties geometry"
LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=5)
VALUES = st.recursive(
    LEAVES | st.sampled_from(["location", "end", 47.1, THEN, "\ud800", 10**400]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=6),
    max_leaves=12,
)
NEARLY_FIXES = st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=2).map(
    lambda changes: LOCATION | {"time": THEN, "timestamp": THEN} | changes
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=30) | (VALUES | NEARLY_FIXES).map(json.dumps))
def test_any_body_is_acknowledged_and_only_readable_records_are_logged(gateway, body):
    for route in ROUTES:
        assert gateway.post(route, content=body).status_code == 200
    decoded = Decoded(0, gateway.records())
    assert not decoded.rejections
    assert {user for user, _ in decoded.fixes.tracks} <= {"kim"}
