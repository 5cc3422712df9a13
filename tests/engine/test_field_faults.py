"""Situations that similar products have got wrong."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from stream_app.engine.core import Engine
from stream_app.engine.events import Segment, Trip
from stream_app.engine.fixes import Fixes, Kind
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.simulation import Phone, journey
from tests.engine.drawing import SILENT, draw, offset_s, segments_of, shift
from tests.support import events_of

WALK = (600, 1.4)


@pytest.fixture(scope="module", params=["moisp", "default"])
def model(request):
    return request.getfixturevalue(request.param)


def modes(segments):
    return [mode for mode, _ in groupby(segment.mode for segment in segments)]


def share(segments, *wanted):
    return sum(one.duration_s for one in segments if one.mode in wanted) / sum(one.duration_s for one in segments)


@pytest.mark.parametrize("interval_s", [1, 5, 30])
@pytest.mark.parametrize("drift_m", [8, 20])
def test_drift_in_a_cafe_is_one_stay_and_the_walk_ends_where_it_begins(model, interval_s, drift_m):
    fixes = draw(WALK, (7200, 0), interval_s=interval_s)
    chance, memory, drift = np.random.default_rng(1), np.exp(-interval_s / 60), np.zeros(2)
    for row in fixes.rows[600 // interval_s :]:
        drift = memory * drift + chance.normal(0, drift_m * np.sqrt(1 - memory**2), 2)
        row["lat"] += drift[0] / METRES_PER_DEGREE
        row["lon"] += drift[1] / METRES_PER_DEGREE / np.cos(np.radians(47))
    *walk, stay = segments_of(model, fixes)
    assert (modes(walk), walk[-1].closed_by) == (["walk"], "stay")
    assert (stay.mode, stay.distance_m, offset_s(stay.end)) == ("still", 0, 7800)
    assert offset_s(stay.start) == pytest.approx(600, abs=60)


def test_hours_of_silence_in_one_place_are_a_stay_between_two_trips(model):
    events = events_of(model, draw(WALK, (4 * 3600, 0, SILENT), WALK))
    assert [getattr(event, "mode", "trip") for event in events] == ["walk", "trip", "still", "walk", "trip"]
    assert events[2].duration_s == pytest.approx(4 * 3600, abs=30)


def test_a_silence_between_two_airports_is_a_flight(model):
    _, flight, _ = segments_of(model, draw(WALK, (2 * 3600, 150, SILENT), WALK))
    assert (flight.mode, offset_s(flight.start), flight.probabilities) == ("air", 600, None)


@pytest.mark.parametrize("minutes", [5, 12, 25])
@pytest.mark.parametrize("speed_mps", [4, 9])
def test_a_silence_over_kilometres_between_walks_is_rail_or_unknown(model, minutes, speed_mps):
    before, ride, after, trip = events_of(model, draw(WALK, (minutes * 60, speed_mps, SILENT), WALK))
    assert (before.mode, after.mode, ride.mode in ("rail", "unknown")) == ("walk", "walk", True)
    assert trip.segment_ids == [before.id, ride.id, after.id]


@pytest.mark.parametrize("seconds", [240, 1200, 7200])
def test_two_lone_fixes_are_one_unknown_segment(model, seconds):
    assert [one.mode for one in segments_of(model, draw((seconds, 5), interval_s=seconds))] == ["unknown"]


def test_the_timer_closes_a_drive_whose_tracker_went_offline(model):
    fixes, engine = journey([("motorway", 600)]).fixes, Engine(model)
    engine.feed(fixes)
    [*_, segment], [trip] = (
        engine.feed(Fixes.of(fixes.tracks, time=fixes.rows["time"][-1:], kind=Kind.END, silent_s=silent_s)).events
        for silent_s in (600, 1800)
    )
    assert (segment.closed_by, offset_s(segment.end), trip.segment_ids[-1]) == ("silence", 600, segment.id)


@pytest.mark.parametrize("seed", range(3))
def test_car_walk_car_is_one_trip_with_segments_for_each(model, seed):
    events = events_of(model, journey([("motorway", 900), ("walk", 400), ("motorway", 900)], seed=seed).fixes)
    segments = [event for event in events if isinstance(event, Segment)]
    assert sum(isinstance(event, Trip) for event in events) == 1
    covering = [next(one for one in segments if offset_s(one.end) > at_s) for at_s in (450, 1100, 1750)]
    # Without a stop in it, a motorway drive has the speed statistics of a train, and MoISP has nothing else to go by.
    rides = ("car", "rail") if model.name.startswith("moisp") else ("car",)
    assert ["car" if one.mode in rides else one.mode for one in covering] == ["car", "walk", "car"]


@pytest.mark.parametrize("seed", range(3))
def test_red_lights_neither_end_a_drive_nor_make_it_a_bike_ride(model, seed):
    segments = segments_of(model, journey([("car", 1500)], seed=seed).fixes)
    assert len({one.trip_id for one in segments}) == 1
    assert share(segments, "car", "bus") > 0.7


@pytest.mark.parametrize("style", ["car", "congested", "ring_road", "motorway"])
@pytest.mark.parametrize("interval_s", [1, 30])
def test_the_default_model_seldom_splits_or_relabels_a_drive(default, style, interval_s):
    drives = [journey([(style, 1500)], phone=Phone(interval_s=interval_s), seed=seed).fixes for seed in range(20)]
    found = [[one.mode for one in segments_of(default, fixes)] for fixes in drives]
    assert sum("bike" in modes for modes in found) <= 1
    if (style, interval_s) == ("congested", 30):  # a known weak spot: sparse fixes do not tell a jam from a bus route
        assert found.count(["car"]) + found.count(["bus"]) >= 15
    else:
        assert sum(len(modes) == 1 for modes in found) >= 17
        assert found.count(["car"]) >= 12


@pytest.mark.parametrize("styles", [("car", "walk", "car"), ("bike", "walk", "metro"), ("bike", "wait", "rail")])
def test_the_default_model_gives_each_mode_of_a_trip_one_segment(default, styles):
    fixes, labels = journey(list(zip(styles, (900, 180, 1200), strict=True)), phone=Phone(interval_s=2), seed=2)
    *segments, trip = events_of(default, fixes)
    assert [one.mode for one in segments] == [label.mode for label in labels]
    assert trip.segment_ids == [one.id for one in segments]


def test_a_drive_goes_on_through_a_long_tunnel(default):
    fixes = journey([("ring_road", 2700)], seed=1).fixes
    seconds = np.arange(len(fixes))
    assert [one.mode for one in segments_of(default, fixes[(seconds < 900) | (seconds > 1300)])] == ["car"]
    assert [one.mode for one in segments_of(default, fixes[(seconds < 900) | (seconds > 1700)])] == ["car"] * 3


@pytest.mark.parametrize("interval_s", [1, 10, 60])
@pytest.mark.parametrize("where", ["first", "middle", "home", "last"])
def test_one_fix_kilometres_away_changes_nothing(model, interval_s, where):
    fixes = journey([("walk", 600), ("bus", 1500), ("walk", 600)], phone=Phone(interval_s=interval_s)).fixes
    row = {"first": 0, "last": len(fixes) - 1}.get(where, len(fixes) * 2 // 3)
    spoilt = shift(fixes, row, 6000)
    if where == "home":
        spoilt.rows[["lat", "lon"]][row] = fixes.rows[["lat", "lon"]][0]
    assert events_of(model, spoilt) == events_of(model, fixes[np.arange(len(fixes)) != row])


@pytest.mark.parametrize("interval_s", [1, 5])
def test_resent_positions_are_not_stops(model, interval_s):
    fixes = journey([("walk", 400), ("motorway", 1200), ("walk", 400)], phone=Phone(interval_s=interval_s)).fixes
    fresh = np.random.default_rng(0).random(len(fixes)) < 0.5
    resent = fixes[np.maximum.accumulate(np.arange(len(fixes)) * fresh)]
    resent.rows["time"] = fixes.rows["time"]
    clean, found = segments_of(model, fixes), segments_of(model, resent)
    assert all(a.end == b.start for a, b in pairwise(found))
    assert sum(one.distance_m for one in found) == pytest.approx(sum(one.distance_m for one in clean), rel=0.02)
    driving = ("car", "rail") if model.name.startswith("moisp") else ("car",)  # to MoISP a motorway is a near tie
    for wanted in (("walk",), driving):
        assert share(found, *wanted) == pytest.approx(share(clean, *wanted), abs=0.1)
