from dataclasses import dataclass
from itertools import groupby

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.engine.geo import METRES_PER_DEGREE, metres
from stream_app.engine.method import STEP, Signal
from stream_app.engine.moisp.segmentation import STATE, WalkSegmenter, change_times

START_MS = 1_700_000_000_000


@dataclass
class Segment:
    start: int
    length_mm: int
    label: str


def merged(segments, label):
    return Segment(segments[0].start, sum(segment.length_mm for segment in segments), label)


def joined(segments):
    return [merged(list(group), label) for label, group in groupby(segments, lambda segment: segment.label)]


def algorithm_1(times, lengths_m):
    """The paper's text, over a whole trip."""
    # 1
    durations_s = np.diff(times) / 1000
    speeds = lengths_m[1:] / durations_s
    accelerations = np.abs(np.diff(speeds, prepend=speeds[:1])) / durations_s
    points = [
        Segment(start, int(length_m * 1000), "walk" if speed < 1.8 and acceleration < 0.6 else "non-walk")
        for start, length_m, speed, acceleration in zip(times[:-1], lengths_m[1:], speeds, accelerations, strict=True)
    ]
    # 2
    segments = joined(points)
    # 3
    for segment in segments:
        if segment.length_mm < 10_000:
            segment.label = "short"
    # 4
    segments = joined(segments)
    # 5
    for i, segment in enumerate(segments):
        if segment.label == "short":
            if segment.length_mm < 10_000 and len(segments) > 1:
                segment.label = segments[i - 1 if i else 1].label
            else:
                segment.label = "non-walk"
    segments = joined(segments)
    # 6 and 7
    result = []
    for uncertain, group in groupby(segments, lambda segment: segment.length_mm < 50_000):
        group = list(group)
        result += [merged(group, "non-walk")] if uncertain and len(group) > 3 else group
    # 8
    return [segment.start for segment in joined(result)[1:]]


def steps_of(stretches, slot=0):
    """A trip to the north, ended by a break, from (fix count, seconds between fixes, speed)."""
    durations_s = np.array([0, *(step_s for count, step_s, _ in stretches for _ in range(count))])
    speeds = np.array([0, *(speed for count, _, speed in stretches for _ in range(count))])
    steps = np.zeros(len(speeds) + 1, STEP)
    steps["slot"], steps["lon"], steps["signal"][-1] = slot, 8, Signal.BREAK
    steps["time"][:-1] = START_MS + 1000 * np.cumsum(durations_s)
    steps["lat"][:-1] = 47 + np.cumsum(speeds * durations_s) / METRES_PER_DEGREE
    return steps


def whole(steps):
    fixes = steps[:-1]
    return fixes["time"].copy(), np.array([0.0, *map(metres, fixes[:-1], fixes[1:])])


trips = st.lists(
    st.tuples(st.integers(1, 12), st.sampled_from([1, 2, 5]), st.sampled_from([0, 0.4, 1.3, 1.7, 2.1, 3, 9])),
    max_size=30,
)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(trips, trips, trips, st.integers(0, 2**32))
def test_interleaved_tracks_in_any_batches_equal_the_whole_trip_version(first, second, other, seed):
    random = np.random.default_rng(seed)
    tracks = [[steps_of(first), steps_of(second)], [steps_of(other, slot=1)]]
    steps = np.empty(sum(len(trip) for track in tracks for trip in track), STEP)
    slots = random.permutation(np.concatenate([trip["slot"] for track in tracks for trip in track]))
    for slot, track in enumerate(tracks):
        steps[slots == slot] = np.concatenate(track)

    states, found = np.zeros(2, STATE), [[], []]
    for batch in np.split(steps, np.sort(random.integers(0, len(steps), 5))):
        for step, time in WalkSegmenter(stride_s=0).follow(batch, states).changes.tolist():
            found[batch["slot"][step]].append(time)

    assert found == [[time for trip in track for time in algorithm_1(*whole(trip))] for track in tracks]
    assert change_times(*whole(tracks[0][0])).tolist() == algorithm_1(*whole(tracks[0][0]))


def test_a_change_is_reported_as_soon_as_the_new_segment_is_certain():
    steps = steps_of([(100, 1, 1.3), (100, 1, 9)])
    changes = WalkSegmenter(stride_s=0).follow(steps, np.zeros(1, STATE)).changes
    assert changes.tolist() == [(106, START_MS + 100_000)]


def test_stop_and_go_traffic_is_not_cut():
    steps = steps_of([(20, 5, 9), *[(4, 5, 1.3), (2, 5, 3)] * 4, (20, 5, 9)])
    assert not len(change_times(*whole(steps)))


def test_strides_see_through_the_jitter_of_a_fast_phone():
    steps = steps_of([(200, 1, 9), (200, 1, 1.3), (200, 1, 9)])
    steps["lat"] += np.random.default_rng(0).normal(0, 0.6 / METRES_PER_DEGREE, len(steps))
    assert not len(WalkSegmenter(stride_s=0).follow(steps, np.zeros(1, STATE)).changes)
    times = WalkSegmenter().follow(steps, np.zeros(1, STATE)).changes["time"]
    np.testing.assert_allclose((times - START_MS) / 1000, [200, 400], atol=10)
