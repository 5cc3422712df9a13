import numpy as np
import pytest

from stream_app.engine.method import STEP
from stream_app.engine.sequence.ticks import FEATURES, ticks_of
from stream_app.simulation import NASTY, journey
from tests.engine.drawing import draw


def ticks_and_features(model, fixes):
    steps = np.zeros(len(fixes), STEP)
    for column in ("time", "lat", "lon"):
        steps[column] = fixes.rows[column]
    ticks, features = ticks_of(steps, np.zeros(2, model.segmenter.state))
    return ticks, features.view(FEATURES)[:, 0]


@pytest.mark.parametrize(("interval_s", "count"), [(0.5, 60), (1, 60), (7, 60), (30, 20), (60, 10)])
def test_there_is_a_tick_for_every_ten_seconds_that_hold_a_fix(default, interval_s, count):
    ticks, features = ticks_and_features(default, draw((604, 6), interval_s=interval_s, noise_m=0))
    assert len(ticks) == count + 1
    assert (ticks["start"][1:] == ticks["end"][:-1]).all()
    assert features["linear_speed"][1:] * 12 == pytest.approx(6, rel=0.01)


def test_features_know_neither_the_place_nor_left_from_right(default):
    here = journey([("car", 600)], origin=(47, 8)).fixes
    there = journey([("car", 600)], origin=(47, 179.999)).fixes
    there.rows["lat"] *= -1
    a, b = (ticks_and_features(default, fixes)[1].view("f4") for fixes in (here, there))
    assert np.allclose(a, b, atol=1e-3)


def test_halts_are_measured_in_length_and_spacing(default):
    _, features = ticks_and_features(default, draw((60, 10), (40, 0), (100, 10), (60, 0), (30, 10), noise_m=0))
    assert 20 * np.expm1(2 * features["last_halt"][-1]) == pytest.approx(60, abs=6)
    assert 200 * np.expm1(2 * features["last_run"][-1]) == pytest.approx(1000, abs=40)


def test_features_stay_in_range_on_a_nasty_phone(default):
    _, features = ticks_and_features(default, journey([("fast_train", 3000), ("still", 3000)], phone=NASTY).fixes)
    assert np.abs(features.view("f4")).max() < 8
