import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.errors import UnderwayError
from stream_app.files.formats import overland, owntracks
from stream_app.files.screening import Skip
from stream_app.wire import Fix
from tests.files import samples
from tests.files.samples import START_S, TRACK, feature, fit, google_record, gpx, iso, points


@pytest.mark.parametrize(
    "more",
    [
        "<speed>5</speed>",
        "<extensions><v:TrackPointExtension><v:speed>5</v:speed></v:TrackPointExtension></extensions>",
    ],
)
def test_gpx_speed(read, more):
    assert set(read(gpx(more=more)).rows["speed_mps"]) == {5}


def test_gpx_tracks_join_unless_they_overlap(read):
    assert read(gpx(TRACK[6:], TRACK[:6]), "a.gpx").tracks == [("a", "")]
    assert read(gpx(TRACK, TRACK[3:]), "a.gpx").tracks == [("a", ""), ("a", "track 2")]


def test_gpx_without_times_or_track_points_says_so(read):
    with pytest.raises(UnderwayError, match="11 of 12 points have no usable time"):
        read(gpx().replace("time>", "cmt>", 24))
    with pytest.raises(UnderwayError, match="no track points"):
        read(gpx().replace("trkpt", "rtept"))


def test_gpx_entities_read_no_other_file(read, save):
    other = save(iso(START_S), "other.txt")
    doctype = f'?>\n<!DOCTYPE gpx [<!ENTITY e SYSTEM "{other.as_uri()}">]>'
    assert points(read(gpx().replace("?>", doctype).replace(iso(START_S), "&e;"))) == TRACK[1:]


def test_fit_skips_uptime_and_records_without_a_position(read, caplog):
    fixes = read(fit([(631_065_600 + 500, 47, 8), (START_S, None, None), *TRACK]))
    assert points(fixes) == TRACK
    assert set(fixes.rows["speed_mps"]) == {5}
    assert "1 row without a usable time" in caplog.text
    assert "1 row without a usable position" in caplog.text
    with pytest.raises(UnderwayError, match="no record has a usable position"):
        read(fit([(START_S, None, None)]))


def test_google_records_split_by_device_and_take_old_times(read):
    old = google_record(*TRACK[1], deviceTag=-7, timestampMs=str(TRACK[1][0] * 1000))
    del old["timestamp"]
    fixes = read(json.dumps({"locations": [google_record(*TRACK[0], deviceTag=5, accuracy=12), old]}), "Records.json")
    assert points(fixes) == TRACK[:2]
    assert fixes.tracks == [("Records", "5"), ("Records", "-7")]
    np.testing.assert_equal(fixes.rows["accuracy_m"], [12, np.nan])


def test_timeline_paths_yield_to_raw_fixes(read):
    signals = [{"position": {"LatLng": f"{lat}°, {lon}°", "timestamp": iso(s + 7)}} for s, lat, lon in TRACK[9:]]
    export = {"semanticSegments": [samples.android_path(TRACK)], "rawSignals": [{"wifiScan": {}}, *signals]}
    assert points(read(json.dumps(export))) == TRACK[:8] + [(s + 7, lat, lon) for s, lat, lon in TRACK[9:]]


def test_owntracks_units_and_names():
    message = samples.owntracks("1790000000", "47,5", 8, vel=18, acc=0, topic="owntracks/kim/pocket")
    assert owntracks.parse(message) == Fix(user="kim", device="pocket", time=START_S, lat=47.5, lon=8, speed_mps=5)
    assert owntracks.parse({**message, "tst": iso(START_S)}).time == START_S
    assert owntracks.parse({**message, "tst": "2026 or so"}) is Skip.NO_TIME
    assert owntracks.parse({**message, "lat": "nan"}) is Skip.NO_POSITION
    assert owntracks.parse({**message, "_type": "transition"}) is Skip.NOT_A_FIX


def test_a_rec_file_is_one_device(read):
    plain = [samples.owntracks(*fix) for fix in TRACK]
    assert read(samples.rec(plain), "rec/kim/pocket/2026-09.rec").tracks == [("kim", "pocket")]
    plain[3]["topic"] = "owntracks/ann/car"
    assert read(samples.rec(plain), "copy.rec").tracks == [("ann", "car")]


def test_overland_leaves_out_what_only_looks_like_a_fix():
    time = iso(START_S)
    fix = feature(47, 8, timestamp=time, speed=-1, horizontal_accuracy=12, device_id="pocket")
    others = [feature(1, 2, timestamp=time, type="trip"), {"properties": {"action": "paused", "timestamp": time}}]
    assert overland.parse({"current": fix, "locations": [fix, *others]}) == [
        Fix(device="pocket", time=START_S, lat=47, lon=8, accuracy_m=12),
        Skip.NOT_A_FIX,
        Skip.NOT_A_FIX,
    ]


ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=3
)


@given(ANY, ANY, ANY, ANY)
def test_payloads_of_any_shape_never_raise(a, b, c, d):
    found = [
        owntracks.parse(a),
        owntracks.parse(samples.owntracks(a, b, c, vel=d, topic=d, acc=a)),
        *overland.parse(a),
        *overland.parse({"locations": [a, feature(a, b, timestamp=c, device_id=d), {"properties": {}, "geometry": d}]}),
    ]
    assert all(isinstance(record, Skip) or np.isfinite([record.time, record.lat, record.lon]).all() for record in found)
