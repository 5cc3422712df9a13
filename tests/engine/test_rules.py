"""The rules that hold under every model, on tracks drawn by hand in metres."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.engine import buffer
from stream_app.engine.core import Engine
from stream_app.engine.events import Segment, Trip
from stream_app.engine.fixes import Fixes, Kind
from stream_app.engine.loading import load_model
from stream_app.engine.settings import Settings
from stream_app.engine.validation import Verdict
from stream_app.simulation import journey
from tests.engine.drawing import SILENT, START_MS, draw, offset_s, segments_of, shift
from tests.support import events_of

WALK, STAND = (600, 1.4), (900, 0)


def outline(model, fixes):
    return [(one.mode, one.closed_by) for one in segments_of(model, fixes)]


def end(fixes, silent_s=np.inf, time=None):
    return Fixes.of(fixes.tracks, time=[time or fixes.rows["time"].max()], kind=Kind.END, silent_s=silent_s)


@given(seed=st.integers(0, 1000))
def test_disorder_within_the_window_and_duplicates_change_nothing(uncutting, seed):
    fixes, chance = draw((200, 1.4), (400, 0), (100, 9)), np.random.default_rng(seed)
    doubled = Fixes.joined([fixes, fixes[chance.random(len(fixes)) < 0.3]])
    shuffled = doubled[np.argsort(doubled.rows["time"] + chance.uniform(0, 30_000, len(doubled)))]
    output = Engine(uncutting).feed(Fixes.joined([shuffled, end(fixes)]))
    assert output.events == events_of(uncutting, fixes)
    assert output.dropped[Verdict.DUPLICATE] == len(doubled) - len(fixes)


def test_lateness_is_judged_within_a_track(uncutting):
    fixes, engine = draw(WALK), Engine(uncutting)
    engine.feed(fixes[100:])
    other = Fixes([("other", "")], fixes.rows[:1])
    assert engine.feed(Fixes.joined([fixes[:1], other])).verdicts.tolist() == [Verdict.LATE, Verdict.KEPT]


def test_a_fix_from_the_future_does_not_make_the_rest_late(uncutting):
    fixes = draw(WALK)
    fixes.rows["time"][5] += 10**10
    verdicts = Engine(uncutting).feed(fixes, START_MS + 600_000).verdicts
    assert {row: verdicts[row] for row in np.flatnonzero(verdicts)} == {5: Verdict.FUTURE_TIME}


def test_a_fast_device_is_thinned_to_two_fixes_a_second(uncutting):
    [segment] = segments_of(uncutting, draw(WALK, interval_s=0.05))
    assert segment.fix_count == 1201


def test_an_end_older_than_the_newest_fix_is_ignored(uncutting):
    fixes, engine = draw(WALK), Engine(uncutting)
    engine.feed(fixes)
    assert engine.feed(end(fixes, time=START_MS + 599_000)).events == []
    assert [type(event) for event in engine.feed(end(fixes)).events] == [Segment, Trip]
    assert engine.feed(Fixes.joined([fixes, end(fixes)])).events == []


def test_the_filter_re_anchors_when_several_fixes_agree(uncutting):
    segments = segments_of(uncutting, shift(draw(WALK), slice(300, None), 5000))
    assert [(one.mode, offset_s(one.end)) for one in segments] == [("walk", 299), ("unknown", 300), ("walk", 600)]


def test_a_short_burst_of_outliers_does_not_re_anchor(uncutting):
    [segment] = segments_of(uncutting, shift(draw(WALK), slice(300, 304), 900))
    assert segment.distance_m == pytest.approx(840, abs=10)


@pytest.mark.parametrize("accuracy_m", [300, 1500])
def test_coarse_fixes_among_good_ones_are_left_out(uncutting, accuracy_m):
    fixes = shift(draw(WALK), slice(100, 130), 250)
    fixes.rows["accuracy_m"] = 5
    fixes.rows["accuracy_m"][100:130] = accuracy_m
    [segment] = segments_of(uncutting, fixes)
    assert (segment.fix_count, segment.distance_m) == (571, pytest.approx(840, abs=10))


def test_hours_of_useless_fixes_close_the_segment(uncutting):
    fixes = draw(WALK, (3600, 0))
    fixes.rows["accuracy_m"][600:] = 2000
    assert [type(event) for event in Engine(uncutting).feed(fixes).events] == [Segment, Trip]


@pytest.mark.parametrize("interval_s", [1, 10, 60])
def test_hard_acceleration_is_not_an_outlier(uncutting, interval_s):
    fixes = draw((120, 1.4), (5, 8), (5, 16), (5, 24), (600, 33), (5, 15), (120, 1.4), interval_s=interval_s)
    assert sum(one.fix_count for one in segments_of(uncutting, fixes)) == len(fixes)


@pytest.mark.parametrize(("seconds", "modes"), [(200, ["walk"]), (400, ["walk", "still", "walk"])])
@pytest.mark.parametrize("interval_s", [1, 30])
@pytest.mark.parametrize("noise_m", [0, 4])
def test_a_stay_takes_about_five_minutes(uncutting, seconds, modes, interval_s, noise_m):
    fixes = draw(WALK, (seconds, 0), WALK, interval_s=interval_s, noise_m=noise_m)
    assert [one.mode for one in segments_of(uncutting, fixes)] == modes


def test_pings_from_home_are_one_stay(uncutting):
    assert outline(uncutting, draw((8 * 3600, 0), interval_s=900, noise_m=0)) == [("still", "end")]


def test_a_receiver_frozen_in_a_tunnel_is_not_a_stay(uncutting):
    fixes = draw(WALK, (720, 10), WALK, noise_m=0)
    for column in ("lat", "lon"):
        fixes.rows[column][600:1320] = fixes.rows[column][600]
    assert [(one.mode, offset_s(one.end)) for one in segments_of(uncutting, fixes)] == [
        ("walk", 600),
        ("unknown", 1320),
        ("walk", 1920),
    ]


def test_standing_before_a_silence_belongs_to_the_stay(uncutting):
    walk, stay, _ = segments_of(uncutting, draw(WALK, (200, 0), (7200, 0, SILENT), WALK))
    assert (offset_s(walk.end), stay.mode) == (pytest.approx(600, abs=20), "still")


def test_the_walk_from_the_door_does_not_belong_to_the_stay(uncutting):
    fixes = draw(WALK, (3600, -0.01, SILENT), WALK)  # it passes the middle of the stay on its way
    assert [offset_s(one.end) for one in segments_of(uncutting, fixes)] == pytest.approx([600, 4200, 4800], abs=5)


def test_nothing_is_said_about_a_silence_of_weeks(uncutting):
    assert outline(uncutting, draw(WALK, (30 * 86_400, 0, SILENT), WALK, interval_s=60)) == [
        ("walk", "silence"),
        ("walk", "end"),
    ]


@pytest.mark.parametrize(("leg", "interval_s"), [((5 * 3600, 20), 1), ((60 * 3600, 0), 10)])
def test_endless_travel_and_stays_come_in_linked_pieces_with_bounded_state(uncutting, leg, interval_s):
    fixes, engine, events = draw(leg, interval_s=interval_s), Engine(uncutting), []
    for start in range(0, len(fixes), 500):
        events += engine.feed(fixes[start : start + 500]).events
        assert len(engine.save(fixes.tracks[0])) < buffer.CAPACITY * 32 + 3000
    segments = [event for event in events + engine.feed(end(fixes)).events if isinstance(event, Segment)]
    assert [one.closed_by for one in segments] == ["length_limit", "length_limit", "end"]
    assert all(b.continues == a.id and b.start == a.end for a, b in pairwise(segments))
    assert sum(one.fix_count for one in segments) == len(fixes)
    assert sum(one.distance_m for one in segments) == pytest.approx(leg[0] * leg[1], rel=0.01)


@pytest.mark.parametrize("origin", [(-16.8, 179.99), (84.0, 179.9), (-89.9, 10.0), (0.0, -0.005)])
def test_the_antimeridian_and_the_poles_are_like_anywhere_else(uncutting, origin):
    def summary(**where):
        segments = segments_of(uncutting, draw((760, 1.4), STAND, (300, 12), **where))
        return [one.mode for one in segments], [(offset_s(one.end), one.distance_m) for one in segments]

    (modes, figures), (usual_modes, usual_figures) = summary(origin=origin), summary()
    assert modes == usual_modes == ["walk", "still", "walk"]
    assert np.allclose(figures, usual_figures, rtol=0.01, atol=2)


def test_jitter_adds_little_distance_and_no_corners(uncutting):
    [segment] = segments_of(uncutting, draw(WALK, noise_m=2))
    assert segment.distance_m == pytest.approx(840, rel=0.03)
    assert len(segment.geometry.coordinates) <= 3


def test_a_trip_totals_the_segments_between_stays(uncutting):
    events = events_of(uncutting, draw(STAND, WALK, (400, 10, SILENT), WALK, STAND))
    home, *moving, trip, work = events
    assert (home.trip_id, work.trip_id, home.geometry.__class__.__name__) == (None, None, "Point")
    assert (trip.segment_ids, {one.trip_id for one in moving}) == ([one.id for one in moving], {trip.id})
    assert (trip.start, trip.end, trip.distance_m) == (home.end, work.start, sum(one.distance_m for one in moving))


def test_a_track_saved_with_a_long_window_opens_with_a_short_one(uncutting):
    fixes, old, new = draw(WALK), Engine(uncutting, Settings(reorder_s=300)), Engine(uncutting, Settings(reorder_s=0))
    old.feed(fixes[:400])
    new.restore(fixes.tracks[0], old.save(fixes.tracks[0]))
    assert new.feed(Fixes.joined([fixes[400:], end(fixes)])).events == events_of(uncutting, fixes)


def test_the_live_label_leaves_a_stay_before_the_departure_is_certain(uncutting):
    live = Engine(uncutting, live=True).feed(draw(STAND, WALK)).live
    assert next(offset_s(one.time) for one in live if offset_s(one.time) > 400 and one.mode != "still") < 940


def test_a_stay_lasts_until_a_brisk_departure(uncutting):
    stay, _ = segments_of(uncutting, draw(STAND, (300, 9)))
    assert offset_s(stay.end) == pytest.approx(900, abs=3)


@given(walk_s=st.integers(400, 600), speed_mps=st.floats(0.8, 12), interval_s=st.sampled_from([1, 5, 15]))
def test_standing_for_six_minutes_is_a_stay_however_it_is_approached(uncutting, walk_s, speed_mps, interval_s):
    fixes = draw((walk_s, speed_mps), (360, 0), WALK, interval_s=interval_s)
    assert [mode for mode, _ in outline(uncutting, fixes)].count("still") == 1


def test_a_phone_that_wakes_on_the_move_ends_its_stay_at_once(uncutting):
    _, stay, _ = segments_of(uncutting, draw(WALK, (900, 0, SILENT), WALK))
    assert offset_s(stay.end) == 1500


def test_driving_off_from_a_stay_seldom_begins_with_a_walk():
    model, plan = load_model(None), [("still", 900), ("car", 600)]
    departures = [segments_of(model, journey(plan, seed=seed).fixes)[1].mode for seed in range(40)]
    assert departures.count("walk") <= 2
