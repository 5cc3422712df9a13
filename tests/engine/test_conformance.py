"""What must hold under every method. A new method adds the name of its fixture to METHODS."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.core import Engine
from stream_app.engine.events import Segment, Trip
from stream_app.engine.fixes import Fixes, Kind
from stream_app.engine.limits import LONGEST_SILENCE_S, LONGEST_STAY_S, TRIP_GAP_S
from stream_app.engine.settings import Settings
from stream_app.simulation import START_MS, any_phone, simulate
from tests.support import events_of

METHODS = ["moisp", "endo", "default"]
SEEDS = st.integers(0, 2**16)


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    return request.getfixturevalue(request.param)


def travellers(seed):
    return simulate(4, duration_s=3000, phone=any_phone, stay_s=(300, 900), seed=seed).fixes.by_time()


def wild(seed):
    """Runs of fixes at every spacing and speed, with repeats, jumps and poor accuracy."""
    chance = np.random.default_rng(seed)

    def runs(choices):
        return np.repeat(chance.choice(choices, 600), chance.choice([1, 1, 2, 5, 40], 600))[:600]

    gaps_s = np.where(chance.random(600) < 0.03, runs([300, 599, 600, 1800, 90_000, 10**6]), runs([0, 0.3, 1, 5, 60]))
    steps = runs([0, 0, 0.05, 1.3, 9, 30, 240]) * np.minimum(gaps_s, 2000) / 111_000
    jumps = runs([0, 0, 0, 0, 0, 0, 0.0004, 0.03])
    lat, lon = 60 + np.sin(steps.cumsum()) + jumps, (359.99 + steps.cumsum() / 3) % 360 - 180
    time = START_MS + (gaps_s.cumsum() * 1000).round()
    return Fixes.of([("wild", "")], time=time, lat=lat, lon=lon, accuracy_m=runs([np.nan, 0, 5, 5, 5, 90, 900]))


def mixed(seed):
    return Fixes.joined([travellers(seed), wild(seed)]).by_time()


def by_track(events):
    tracks = defaultdict(list)
    for event in events:
        tracks[event.user, event.device].append(event)
    return tracks


@settings(max_examples=12)
@given(seed=SEEDS)
def test_any_batching_with_a_save_and_restore_anywhere_gives_the_same_events(model, seed):
    fixes, chance = mixed(seed), np.random.default_rng(seed)
    log = Fixes.joined([fixes, fixes.ends()])
    whole = Engine(model, live=True).feed(log)
    engine, events, live, start = Engine(model, live=True), [], [], 0
    while start < len(log):
        output = engine.feed(log[start : (start := start + chance.choice([1, 1, 1, 2, 7, 200]))])
        events += output.events
        live += output.live
        if chance.random() < 0.3:
            saved = {track: engine.save(track) for track in log.tracks}
            for track in saved:
                engine.forget(track)
            for track, state in saved.items():  # into one another's slots
                engine.restore(track, state)
    assert (events, live) == (whole.events, whole.live)
    assert by_track(events) == by_track(events_of(model, fixes))


@settings(max_examples=40)
@given(seed=SEEDS)
def test_a_silence_timer_gives_the_same_events_as_the_gap_alone(model, seed):
    fixes = wild(seed)
    times = fixes.rows["time"]
    log = [fixes]
    for silent_s in (Settings().silence_s, TRIP_GAP_S, LONGEST_STAY_S, LONGEST_SILENCE_S):
        before = times[:-1][np.diff(times) >= silent_s * 1000]
        log.append(Fixes.of(fixes.tracks, time=before, kind=Kind.END, silent_s=silent_s))
    assert Engine(model).feed(Fixes.joined([*log, fixes.ends()]).by_time()).events == events_of(model, fixes)


@settings(max_examples=40)
@given(seed=SEEDS)
def test_segments_are_ordered_and_each_moving_one_is_in_one_trip(model, seed):
    fixes = mixed(seed)
    output = Engine(model).feed(Fixes.joined([fixes, fixes.ends()]))
    for events in by_track(output.events).values():
        segments = [event for event in events if isinstance(event, Segment)]
        assert all(one.start < one.end for one in segments)
        assert all(a.end <= b.start for a, b in pairwise(segments))
        assert [(trip.id, id) for trip in events if isinstance(trip, Trip) for id in trip.segment_ids] == [
            (one.trip_id, one.id) for one in segments if one.mode != "still"
        ]
        for one in segments:
            assert (one.probabilities is not None) == (one.mode in model.modes)
            assert one.probabilities is None or sum(one.probabilities.values()) == pytest.approx(1, abs=0.01)
    counted = sum(event.fix_count for event in output.events if isinstance(event, Segment))
    long_silences = (np.diff(wild(seed).rows["time"]) > LONGEST_SILENCE_S * 1000).sum()
    assert 0 <= len(fixes) - output.dropped.sum() - counted <= long_silences + 3  # a lone fix has no segment
