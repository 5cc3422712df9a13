import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.engine.endo.images import Frame, sampled, trajectory_images
from stream_app.engine.method import PIECE, POINT, Pieces

FRAME = Frame(interval_s=10.0, range_deg=0.05, size=5)  # a pixel is 0.01 degrees


def points_of(times_s, lat=40.0, lon=116.0):
    points = np.zeros(len(times_s), POINT)
    points["time"], points["lat"], points["lon"] = np.multiply(times_s, 1000), lat, lon
    return points


def image_of(points):
    rows = np.zeros(1, PIECE)
    rows["stop"] = len(points)
    return trajectory_images(Pieces(rows, points), FRAME)[0]


@pytest.mark.parametrize(
    ("times_s", "expected_s"),
    [
        (range(34), [0, 10, 20, 30]),
        ([0, 7, 12, 21, 24], [0, 12, 21]),
        ([0, 600, 1200], [0, 600, 1200]),  # a gap is not a stay
        ([0, 1], [0]),
        ([0, 6], [0, 6]),
    ],
)
def test_sampling_takes_the_fix_nearest_to_each_interval(times_s, expected_s):
    assert (sampled(points_of(times_s), 10.0)["time"] / 1000).tolist() == expected_s


def test_a_pixel_counts_the_time_spent_in_it_around_the_centroid():
    image = image_of(points_of([0, 10, 20, 30], lat=[40, 40, 40, 40.028], lon=[116, 116, 116, 115.984]))
    assert {tuple(place): image[tuple(place)] for place in np.argwhere(image).tolist()} == {(1, 2): 3, (4, 1): 1}


def test_what_lies_outside_the_frame_is_clipped():
    image = image_of(points_of(range(0, 90, 10), lon=116 + 0.01 * np.arange(9)))
    assert image[2].tolist() == [1] * 5
    assert image.sum() == 5


@pytest.mark.parametrize("interval_s", [1, 2, 5, 10])
def test_the_phones_rate_does_not_show(interval_s):
    assert image_of(points_of(range(0, 301, interval_s)))[2, 2] == 31


@given(lat=st.floats(-80, 80), lon=st.sampled_from([-179.999, -70, 0, 179.999]), seed=st.integers(0, 999))
def test_a_path_looks_the_same_anywhere_on_earth(lat, lon, seed):
    east, north = np.random.default_rng(seed).normal(0, 0.002, (2, 50)).cumsum(axis=1)

    def drawn_at(lat, lon):
        lons = (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180
        return image_of(points_of(range(0, 500, 10), lat + north - north.mean(), lons))

    assert drawn_at(40, 116).any()
    assert np.array_equal(drawn_at(lat, lon), drawn_at(40, 116))
