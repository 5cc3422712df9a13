import numpy as np
import pytest

from offline_training.datasets import Dataset
from offline_training.evaluation.scoring import evaluate
from stream_app.engine.core import Engine
from stream_app.engine.events import Segment
from stream_app.engine.loading import DEFAULT_MODEL, read_folder
from stream_app.simulation import Phone, any_phone, journey, simulate
from tests.engine.drawing import draw, offset_s, segments_of

COMMUTE = [("walk", 400), ("bus", 1200), ("walk", 400)]


def test_it_is_small_and_owes_nothing_to_geolife(default):
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.iterdir()) < 2_000_000
    assert default.segmenter.state.itemsize < 3000
    assert {data.licence for data in read_folder(DEFAULT_MODEL)[0].training_data} <= {
        "MIT",
        "CC BY 4.0",
        "BSD 3-Clause",
    }


def test_it_labels_simulated_strangers_on_any_phone(default):
    strangers = Dataset.simulated(simulate(150, duration_s=3 * 3600, phone=any_phone, stay_s=(300, 900), seed=1234))
    scores = evaluate(default, strangers).scores()
    assert scores["macro_f1"] > 0.8
    assert scores["live_macro_f1"] > 0.75
    assert scores["change_f1"] > 0.7
    assert scores["delay_median_s"] < 240


@pytest.mark.parametrize("origin", [(47.4, 8.5), (-33.9, 151.2), (69.6, -179.99)])
@pytest.mark.parametrize("phone", [Phone(), Phone(interval_s=10), Phone(interval_s=30), Phone(distance_filter_m=25)])
def test_a_commute_is_three_segments_anywhere_on_any_sampling(default, origin, phone):
    segments = segments_of(default, journey(COMMUTE, origin=origin, phone=phone).fixes)
    assert [one.mode for one in segments] == ["walk", "bus", "walk"]
    assert [offset_s(one.end) for one in segments[:2]] == pytest.approx([400, 1600], abs=90)


@pytest.mark.parametrize(("speed_mps", "mode"), [(1.4, "walk"), (5, "bike"), (70, "rail")])
@pytest.mark.parametrize("interval_s", [1, 5, 60])
def test_hours_at_one_speed_are_one_segment(default, speed_mps, mode, interval_s):
    assert [one.mode for one in segments_of(default, draw((7000, speed_mps), interval_s=interval_s))] == [mode]


def test_a_few_seconds_are_unknown(default):
    assert [one.mode for one in segments_of(default, draw((6, 3)))] == ["unknown"]


def test_live_labels_keep_up_and_segments_close_while_the_track_goes_on(default):
    fixes = journey(COMMUTE).fixes
    output = Engine(default, live=True).feed(fixes)
    said_ms, about_ms = fixes.rows["time"][output.live_causes], [1000 * one.time.timestamp() for one in output.live]
    assert np.max(said_ms - about_ms) <= 60_000
    assert {one.mode for one in output.live if 100 < offset_s(one.time) < 400} == {"walk"}
    assert [one.mode for one in output.live if offset_s(one.time) < 1550][-1] == "bus"
    assert [one.mode for one in output.events if isinstance(one, Segment)] == ["walk", "bus"]
