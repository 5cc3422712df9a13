import doctest
from itertools import pairwise

import numpy as np
import pytest

from stream_app import simulation
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.validation import Verdict, validate
from stream_app.errors import UnderwayError
from stream_app.simulation import EXACT, NASTY, START_MS, ZURICH, Phone, any_phone, journey, simulate


def speeds_mps(rows):
    east = np.diff(rows["lon"]) * np.cos(np.radians(rows["lat"][1:]))
    return np.hypot(east, np.diff(rows["lat"])) * METRES_PER_DEGREE * 1000 / np.diff(rows["time"])


def test_the_example_runs():
    assert doctest.testmod(simulation) == (0, 4)


def test_a_traveller_depends_on_the_seed_alone():
    few, many, other = (simulate(n, duration_s=900, phone=any_phone, seed=s) for n, s in ((3, 1), (9, 1), (3, 2)))
    assert few.fixes.rows.tobytes() == many.fixes.rows[: len(few.fixes)].tobytes()
    assert few.fixes.rows.tobytes() != other.fixes.rows.tobytes()


def test_fixes_are_valid_and_labels_cover_the_time():
    fixes, labels = simulate(60, duration_s=7200, phone=any_phone)
    assert (validate(fixes.rows) == Verdict.KEPT).all()
    assert fixes.rows.tobytes() == fixes.by_track().rows.tobytes()
    assert {label.mode for label in labels} == {"walk", "bike", "bus", "car", "rail", "still"}
    for user, _ in fixes.tracks:
        own = [label for label in labels if label.user == user]
        assert (own[0].start, own[-1].end) == (START_MS, START_MS + 7_200_000)
        assert all(a.end == b.start and a.mode != b.mode for a, b in pairwise(own))


@pytest.mark.parametrize(
    ("style", "low", "high"), [("still", 0, 0.1), ("walk", 0.6, 1.8), ("bike", 2, 6.5), ("motorway", 12, 38)]
)
def test_styles_keep_their_pace(style, low, high):
    for seed in range(10):
        assert low <= speeds_mps(journey([(style, 1200)], phone=EXACT, seed=seed).fixes.rows).mean() <= high


def test_a_city_keeps_its_travellers_near():
    rows = simulate(100, duration_s=3600, city=ZURICH, phone=Phone(interval_s=30)).fixes.rows
    assert np.median(np.abs(rows["lat"] - ZURICH[0])) * METRES_PER_DEGREE < 6000


def test_a_nasty_phone_repeats_itself_jumps_and_goes_quiet():
    rows = journey([("walk", 20_000)], phone=NASTY).fixes.rows
    assert (speeds_mps(rows) == 0).mean() > 0.15
    assert speeds_mps(rows).max() > 50
    assert np.diff(rows["time"]).max() > 60_000


def test_an_unknown_style_is_named():
    with pytest.raises(UnderwayError, match="'horse'"):
        journey([("horse", 60)])
