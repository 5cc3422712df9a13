"""Scores of made-up predictions, worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from offline_training.datasets import Dataset
from offline_training.evaluation.predictions import CLAIM, Prediction
from offline_training.evaluation.scoring import score
from offline_training.modes import MODES, mode_code
from stream_app.errors import UnderwayError
from stream_app.simulation import START_MS
from tests.engine.drawing import SILENT, draw
from tests.offline_training.tables import labels_of

WALK_THEN_BUS = Dataset(
    draw((600, 1), (400, 10), noise_m=0, origin=(40, 116)), labels_of((0, 600, "walk"), (600, 1000, "bus"))
)


def claims(rows):
    """From (start, end, mode), then perhaps the time of emission and the confidence."""

    def claim(start, end, mode, emitted=2000, confidence=1.0):
        return (*(START_MS + 1000 * seconds for seconds in (start, end, emitted)), mode_code(mode, MODES), confidence)

    return np.array([claim(*row) for row in rows], CLAIM)


def evaluation(*segments, live=(), dataset=WALK_THEN_BUS):
    return score({("a", ""): Prediction(claims(segments), claims(live))}, dataset)


def test_every_score_of_one_late_change():
    segments = (0, 610, "walk", 700, 0.85), (610, 900, "bus", 950, 0.55), (900, 1000, "car", 1000, 0.55)
    assert evaluation(*segments).scores() == approx(
        {
            "macro_f1": (1200 / 1210 + 580 / 690) / 2,
            "accuracy": 0.89,
            "accuracy_by_distance": (600 + 2900) / 4600,
            "change_precision": 0.5,
            "change_recall": 1,
            "change_f1": 2 / 3,
            "segments_per_leg": 1.5,
            "f1_walk": 1200 / 1210,
            "f1_bus": 580 / 690,
            "scored_hours": 1000 / 3600,
            "true_changes": 1,
            "live_macro_f1": None,
            "delay_median_s": 100,
            "delay_p90_s": 100,
            "calibration_error": (abs(600 - 0.85 * 610) + abs(290 - 0.55 * 390)) / 1000,
        }
    )


def test_holes_and_modes_that_are_not_learned_are_wrong():
    assert evaluation((0, 500, "still"), (600, 1000, "bus")).scores()["accuracy"] == approx(0.4)
    assert evaluation().scores()["macro_f1"] == 0


@pytest.mark.parametrize(
    ("segments", "recall"),
    [
        ([(0, 614, "walk"), (614, 1000, "bus")], 1),
        ([(0, 616, "walk"), (616, 1000, "bus")], 0),
        ([(0, 300, "walk"), (300, 700, "still"), (700, 1000, "bus")], 1),
        ([(0, 590, "walk"), (700, 1000, "bus")], 0),
    ],
)
def test_a_change_matches_within_150_m_and_a_stay_counts_at_its_middle(segments, recall):
    assert evaluation(*segments).scores()["change_recall"] == recall


def test_two_changes_cannot_match_one():
    scores = evaluation((0, 590, "walk"), (590, 605, "car"), (605, 1000, "bus")).scores()
    assert (scores["change_precision"], scores["change_recall"]) == (0.5, 1)


def test_a_live_label_counts_once_it_is_out_and_never_before_its_own_time():
    live = [(0, 0, "walk", 30), (600, 600, "bus", 760)]  # the steps until 700 s get it too late
    assert evaluation(live=live).scores()["live_macro_f1"] == approx((1200 / 1300 + 600 / 700) / 2)


@pytest.mark.parametrize(
    ("leg", "scored_s"), [((600, 0.2), 0), ((600, 8), 0), ((600, 2, SILENT), 120), ((1300, 2, SILENT), 0)]
)
def test_standing_impossible_speeds_and_gaps_count_little_or_not_at_all(leg, scored_s):
    dataset = Dataset(draw((600, 2), leg, interval_s=60, noise_m=0), labels_of((0, 2000, "walk")))
    assert evaluation(dataset=dataset).scores()["scored_hours"] == approx((600 + scored_s) / 3600)


def test_evaluations_pool_their_counts():
    right, wrong = evaluation((0, 600, "walk"), (600, 1000, "bus")), evaluation((0, 1000, "car"))
    assert (right + wrong).scores()["accuracy"] == approx(0.5)
    assert [mistake.wrong_s for mistake in (right + wrong).mistakes] == [1000]


def test_labels_that_cover_no_travel_are_refused():
    with pytest.raises(UnderwayError, match="covers fixes in motion"):
        evaluation(dataset=Dataset(draw((60, 1)), labels_of((900, 999, "walk")))).scores()
