import csv

import numpy as np
import pytest
from pytest import approx

from offline_training.datasets import Dataset
from offline_training.folds import make_folds
from offline_training.reproductions import moisp
from offline_training.reproductions.experiment import Experiment
from offline_training.reproductions.moisp.preprocessing import paper_trips, true_segments
from offline_training.reproductions.moisp.protocols import Segments
from offline_training.reproductions.moisp.segmenters import SEGMENTERS, Matches, matches
from stream_app.errors import UnderwayError
from tests.engine.drawing import SILENT, draw, shift
from tests.offline_training.tables import labels_of

BEIJING = (40, 116.3)


def trip_of(*legs, labels):
    [trip] = paper_trips(Dataset(draw(*legs, interval_s=5, noise_m=0, origin=BEIJING), labels_of(*labels)))
    return trip


def test_preprocessing_keeps_four_modes_splits_trips_and_removes_outliers():
    fixes = draw((100, 1), (100, 10), (1300, 0, SILENT), (100, 1), (100, 20), noise_m=0, origin=BEIJING)
    labels = labels_of((0, 100.5, "walk"), (100.5, 200, "taxi"), (1500, 1600.5, "walk"), (1600.5, 1700, "subway"))
    trips = list(paper_trips(Dataset(shift(fixes, 50, north_m=500), labels)))
    segments = Segments.of(*true_segments(trips))
    assert len(trips) == 2
    assert segments.examples.modes.tolist() == [0, 3, 0]
    # Along this parallel, the ellipsoid is 0.25% longer than the sphere on which the track was drawn.
    assert segments.column("speed_max") == approx(np.array([1, 10, 1]) * 1.0025, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "changes_s"),
    [
        ("Fixed length", [315, 365, 415, 465]),
        ("Fixed duration", [180, 360]),
        ("Stay points (Liang et al.)", [235]),
        ("Walk-based (Zheng et al.)", [290]),
        ("Algorithm 1", [290]),
    ],
)
def test_each_segmenter_on_a_walk_a_wait_and_a_ride(name, changes_s):
    trip = trip_of((200, 1.3), (90, 0), (200, 10), labels=[(0, 290, "walk"), (291, 490, "car")])
    assert (5 * SEGMENTERS[name](trip)).tolist() == approx(changes_s, abs=10)


def test_only_algorithm_1_takes_a_string_of_short_runs_for_a_ride():
    trip = trip_of((200, 1.3), *[(5, 1.9), (5, 1.3)] * 10, (200, 1.3), labels=[(0, 500, "walk")])
    assert [len(SEGMENTERS[name](trip)) for name in ("Walk-based (Zheng et al.)", "Algorithm 1")] == [0, 2]


def test_the_papers_matching_is_many_to_one():
    trip = trip_of((300, 1), (300, 10), labels=[(0, 300, "walk"), (301, 600, "car")])
    assert matches(trip, np.array([10, 58, 62])) == Matches(true=1, found=1, predicted=3, near=2, paired=1)


def test_only_the_grid_from_all_data_sees_test_labels(crowd):
    examples, geodesics = true_segments(list(paper_trips(crowd)))
    is_test = Segments.of(examples, geodesics).grid_from_training(0).is_test

    def grids():
        segments = Segments.of(examples, geodesics)
        return segments.grid_from_training(0).grid_features, segments.grid_from_all(0).grid_features

    honest, leaky = grids()
    examples.modes[is_test] = 0
    assert [np.array_equal(*pair) for pair in zip((honest, leaky), grids(), strict=True)] == [True, False]


def test_all_tables_are_written(crowd, tmp_path, monkeypatch):
    monkeypatch.setattr(moisp, "HEADLINE_SEEDS", 1)
    moisp.reproduce(crowd, tmp_path, Experiment(make_folds(crowd, 2)))
    names = {"headline.csv", "tables.md", "figure-7.png", *(f"table-{number}.csv" for number in (2, *range(4, 12)))}
    assert {path.name for path in tmp_path.iterdir()} == names
    assert "nan" not in (tmp_path / "tables.md").read_text()
    _, theirs, *ours = csv.reader((tmp_path / "headline.csv").read_text().splitlines())
    assert theirs[:2] == ["The paper", "94.0"]
    assert [float(row[1]) > 50 for row in ours] == [True] * 4


def test_data_from_elsewhere_is_refused(tmp_path):
    with pytest.raises(UnderwayError, match="about Beijing"):
        moisp.reproduce(Dataset(draw((99, 1)), labels_of((0, 99, "walk"))), tmp_path, Experiment({"a": 0}))
