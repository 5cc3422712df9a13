import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from offline_training.examples import Examples
from stream_app.engine.geo import EARTH_RADIUS_M
from stream_app.engine.method import POINT
from stream_app.engine.moisp.features import NAMES, motion_features, on_sphere, strided
from stream_app.simulation import START_MS  # a Monday, at 08:00 UTC

SPHERE = Geod(a=EARTH_RADIUS_M, f=0)


def piece(durations_s, speeds, bearings, origin=(47.0, 8.0), start_ms=START_MS, utc_offset_s=0):
    points = np.zeros(len(speeds) + 1, POINT)
    points["time"] = start_ms + np.round(1000 * np.append(0, np.cumsum(durations_s)))
    points["lat"][0], points["lon"][0] = origin
    for i, (length_m, bearing) in enumerate(zip(np.multiply(durations_s, speeds), bearings, strict=True)):
        points["lon"][i + 1], points["lat"][i + 1], _ = SPHERE.fwd(
            points["lon"][i], points["lat"][i], bearing, length_m
        )
    return Examples.of([(points, utc_offset_s, "kim", 0)]).pieces


def features_of(pieces):
    return dict(zip(NAMES, motion_features(pieces, on_sphere(pieces))[0].tolist(), strict=True))


def summary(values, bands, distance_km):
    p25, median, p75, p85 = np.percentile(values, [25, 50, 75, 85])
    ordered, quarter = np.sort(values), len(values) // 4
    rates = np.histogram(values, [0, *bands, np.inf])[0] / len(values)
    return {
        **{"expectation": values.mean(), "variance": values.var(), "min": ordered[0]},
        **{"p25": p25, "median": median, "p75": p75, "p85": p85, "interquartile_range": p75 - p25},
        **dict(zip(("third_max", "second_max", "max"), ordered[-3:], strict=True)),
        **dict(zip(("low_rate", "medium_rate", "high_rate"), rates, strict=True)),
        "interquartile_mean": ordered[quarter : len(values) - quarter].mean(),
        "change_rate": (np.abs(np.diff(values)) / values[:-1] > 0.26).sum() / distance_km,
    }


@given(st.integers(0, 2**32), st.integers(4, 60), st.sampled_from([(47.0, 8.0), (-17.0, 179.999), (78.2, 15.6)]))
def test_every_feature_equals_its_definition_anywhere_on_earth(seed, count, origin):
    random = np.random.default_rng(seed)
    durations_s, speeds, bearings = (
        random.integers(1, 9, count),
        random.uniform(0.1, 14, count),
        random.uniform(1, 359, count),
    )
    distance_km, signed = durations_s @ speeds / 1000, np.diff(speeds) / durations_s[1:]
    turns = np.abs((np.diff(bearings) + 180) % 360 - 180)
    expected = {
        "duration_s": durations_s.sum(),
        "distance_m": 1000 * distance_km,
        "mean_speed": np.average(speeds, weights=durations_s),
        "mean_acceleration": np.abs(np.diff(speeds)).sum() / durations_s.sum(),
        "covariance": np.cov(speeds[1:], np.abs(signed), bias=True)[0, 1],
        "heading_change_rate": (turns > 19).sum() / distance_km,
        "stop_rate": (speeds < 3.4).sum() / distance_km,
        "bearing": bearings.mean(),
        "bearing_rate": turns.mean(),
        "jerk": np.abs(np.diff(signed) / durations_s[2:]).mean(),
        "rush_hour": 1,
        "weekday": 1,
        **{f"speed_{name}": value for name, value in summary(speeds, (2.5, 8), distance_km).items()},
        **{f"acceleration_{name}": value for name, value in summary(np.abs(signed), (0.25, 1), distance_km).items()},
    }
    assert features_of(piece(durations_s, speeds, bearings, origin)) == pytest.approx(expected, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("speeds", [[12], [0], [0, 0, 0]])
def test_a_silence_or_a_standstill_has_finite_features(speeds):
    features = features_of(piece([100] * len(speeds), speeds, [0] * len(speeds)))
    assert np.isfinite(list(features.values())).all()
    assert features["speed_max"] == pytest.approx(speeds[0])


@pytest.mark.parametrize(
    ("hours_later", "offset_h", "rush_hour", "weekday"),
    [(0, 0, 1, 1), (0, 4, 0, 1), (0, -9, 0, 0), (4 * 24, 10, 1, 1), (5 * 24, 0, 1, 0)],
)
def test_the_clock_is_local(hours_later, offset_h, rush_hour, weekday):
    features = features_of(
        piece([5], [1], [0], start_ms=START_MS + hours_later * 3_600_000, utc_offset_s=offset_h * 3600)
    )
    assert (features["rush_hour"], features["weekday"]) == (rush_hour, weekday)


@pytest.mark.parametrize(("count", "kept_s"), [(2, [0, 2]), (12, [0, 5, 12]), (15, [0, 5, 10, 15])])
def test_strides_keep_both_ends(count, kept_s):
    rows, points = strided(piece([1] * count, [1] * count, [0] * count), 4.5)
    assert ((points["time"][rows["first"][0] : rows["stop"][0]] - START_MS) / 1000).tolist() == kept_s
