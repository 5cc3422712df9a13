import re

from pytest import approx

from offline_training.datasets import Dataset
from offline_training.evaluation import scoring
from offline_training.evaluation.report import render_report
from offline_training.folds import make_folds
from offline_training.training import Training
from stream_app.engine.loading import load_model
from tests.engine.drawing import draw
from tests.offline_training.tables import labels_of


def test_thinning_changes_what_the_engine_sees_and_not_what_is_scored(crowd, moisp):
    dense, sparse = (scoring.evaluate(moisp, crowd, thin_s=thin_s).scores() for thin_s in (0, 120))
    assert sparse["scored_hours"] == dense["scored_hours"]
    assert sparse["change_recall"] < dense["change_recall"]


def test_delay_includes_the_reorder_window(moisp):
    dataset = Dataset(draw((600, 1.3), (900, 12)), labels_of((0, 600, "walk"), (600, 1500, "car")))
    usual, patient = (
        scoring.evaluate(moisp, dataset, settings=scoring.Settings(wait_s)).scores() for wait_s in (30, 130)
    )
    assert 30 < usual["delay_median_s"] == approx(patient["delay_median_s"] - 100)


def test_each_user_is_scored_once_by_a_model_that_never_saw_them(crowd, monkeypatch):
    seen, train, folds = [], scoring.train, make_folds(crowd, 2)
    monkeypatch.setattr(scoring, "train", lambda dataset, *rest: seen.append(dataset.users) or train(dataset, *rest))
    result = scoring.cross_validate(crowd, folds, "moisp", Training(classifier="tree"))
    assert seen == [[user for user in crowd.users if folds[user] != fold] for fold in (0, 1)]
    assert sorted(result.by_user) == crowd.users


def test_the_report_stands_alone_and_keeps_names_as_text(crowd):
    page = render_report(scoring.evaluate(load_model(None), crowd.prefixed("<script>")), "A & B")
    assert "&lt;script&gt;sim-0001" in page
    assert "A &amp; B" in page
    assert "Live labels" in page
    assert "minutes wrong" in page
    assert not re.search(r"<script|<link|src=|href=|url\(|\bnan\b", page)
