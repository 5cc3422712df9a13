import base64
import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.engine.fixes import Kind
from stream_app.engine.validation import validate
from stream_app.wire import MAX_FIXES_IN_MESSAGE, MAX_MESSAGE_BYTES
from stream_app.worker.decoding import Decoded, rejection_message

NOW_MS = 1_790_000_000_000
FIX = {"user": "a", "time": "2026-09-21T14:13:20Z", "lat": 47.1, "lon": 8.2}


def decode(value, key=b"a"):
    value = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    decoded = Decoded(2, iter([SimpleNamespace(offset=7, timestamp=NOW_MS, key=key, value=value)]))
    decoded.verdicts = validate(decoded.fixes.rows, decoded.arrivals_ms)
    decoded.reject_rows(decoded.verdicts)
    decoded.published = [json.loads(rejection_message(rejection).value) for rejection in decoded.rejections]
    return decoded


@pytest.mark.parametrize(
    "time", ["2026-09-21T14:13:20.123Z", "2026-09-21T16:13:20.1234+02:00", 1790000000.123, 1790000000123]
)
def test_times_are_kept_to_the_millisecond(time):
    assert decode(FIX | {"time": time}).fixes.rows["time"].tolist() == [NOW_MS + 123]


@given(st.integers(631_152_000_000, 4_102_444_800_000))
def test_no_millisecond_is_lost_to_rounding(time_ms):
    for time in (time_ms, time_ms / 1000):
        assert decode(FIX | {"time": time}).fixes.rows["time"].tolist() == [time_ms]


def test_the_user_may_come_from_the_key_and_unknown_fields_are_ignored():
    decoded = decode({"time": NOW_MS, "lat": 0, "lon": 8, "device": "pocket", "battery": {"level": 1}})
    assert (decoded.fixes.tracks, decoded.rejections) == ([("a", "pocket")], [])


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b'{"user":', "malformed"),
        (b"", "malformed"),
        (b"[" * 50_000, "malformed"),
        (b"17", "invalid_field"),
        (FIX | {"lat": "47.1"}, "invalid_field"),
        (FIX | {"lat": None}, "invalid_field"),
        (FIX | {"lat": True}, "invalid_field"),
        (FIX | {"time": "2026-09-21T14:13:20"}, "invalid_field"),
        (FIX | {"device": "x" * 129}, "invalid_field"),
        (FIX | {"device": "\ud800"}, "invalid_field"),
        (FIX | {"type": "teleport"}, "invalid_field"),
        (FIX | {"type": "\ud800"}, "invalid_field"),
        (FIX | {"user": "b"}, "wrong_key"),
        (FIX | {"lat": float("nan")}, "invalid_position"),
        (FIX | {"lat": 0, "lon": 0}, "invalid_position"),
        (FIX | {"lat": 91}, "invalid_position"),
        (FIX | {"time": 0}, "invalid_time"),
        (FIX | {"time": 1e300}, "invalid_time"),
        (FIX | {"time": float("nan")}, "invalid_time"),
        (FIX | {"time": NOW_MS + 301_000}, "future_time"),
        (FIX | {"padding": "x" * MAX_MESSAGE_BYTES}, "too_large"),
        ([0] * (MAX_FIXES_IN_MESSAGE + 1), "too_large"),
    ],
    ids=lambda value: str(value)[-30:].encode(errors="replace").decode(),
)
def test_bad_input_is_rejected_with_its_reason_origin_and_payload(value, reason):
    [event] = decode(value).published
    assert (event["reason"], event["partition"], event["offset"], event["key"]) == (reason, 2, 7, "a")
    assert event["payload"] == (value.decode() if isinstance(value, bytes) else json.dumps(value))


@pytest.mark.parametrize("bad", [FIX | {"lat": float("nan")}, FIX | {"lat": "x"}, FIX | {"lon": 200}, None, [FIX]])
def test_one_bad_fix_in_an_array_does_not_cost_the_others(bad):
    decoded = decode([FIX, bad, FIX | {"accuracy_m": float("nan")}, {"type": "end", "time": NOW_MS}])
    assert decoded.fixes.rows["kind"][decoded.verdicts == 0].tolist() == [Kind.FIX, Kind.FIX, Kind.END]
    assert len(decoded.published) == 1


def test_payloads_that_are_not_text_or_would_not_fit():
    [event] = decode(b"\xff\x01").published
    assert (event["payload_encoding"], base64.b64decode(event["payload"])) == ("base64", b"\xff\x01")
    assert decode(b"\x01" * 400_000).published[0]["payload"] is None


def test_unkeyed_fixes_are_set_aside_by_user():
    decoded = decode([FIX, FIX | {"user": "b"}, FIX | {"user": None}], key=None)
    assert (len(decoded.fixes), list(decoded.unkeyed)) == (0, [("a", NOW_MS), ("b", NOW_MS)])
    assert "no user" in decoded.published[0]["detail"]


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)
FIELDS = st.sampled_from([*FIX, "device", "accuracy_m", "speed_mps", "utc_offset_s", "silent_s"])
ITEMS = st.builds(
    lambda base, changes: base | changes,
    st.sampled_from([FIX, FIX | {"type": "end"}]),
    st.dictionaries(FIELDS, SCALARS | st.lists(SCALARS, max_size=1), max_size=2),
)


@given(st.lists(ITEMS, max_size=5), st.sampled_from([b"a", b"\xff", b"", None]))
def test_every_item_is_used_forwarded_or_rejected(items, key):
    decoded = decode(items, key)
    forwarded = sum(map(len, decoded.unkeyed.values()))
    assert (decoded.verdicts == 0).sum() + forwarded + len(decoded.published) == len(items)


@given(st.binary(max_size=30))
def test_no_bytes_raise(value):
    assert len(decode(value).fixes) == 0


def test_no_depth_of_nesting_raises():
    for depth in range(800, 1600):
        assert len(decode(b"[" * depth + b"]" * depth).published) == 1
