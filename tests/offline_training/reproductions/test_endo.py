import csv
from dataclasses import replace

import numpy as np
import pytest

from offline_training.datasets import Dataset
from offline_training.examples import Examples
from offline_training.reproductions import endo
from offline_training.reproductions.endo.baselines import binary_images, dense_sift, raw_sequences, resized_images
from offline_training.reproductions.endo.segments import MODES, labelled_segments, noisy, windows
from offline_training.reproductions.endo.study import Study
from offline_training.reproductions.experiment import Experiment
from stream_app.engine.endo.images import Frame
from stream_app.engine.geo import metres
from stream_app.engine.labelling import durations_s
from stream_app.engine.method import POINT
from stream_app.errors import UnderwayError
from stream_app.simulation import Phone, simulate

QUICK = {"size": 10, "layers": 2, "neurons": 10, "pretraining_batches": 1, "epochs": 1}
RECIPE = endo.SEGMENT_RECIPE.but(**QUICK)


@pytest.fixture(scope="module")
def dataset():
    return Dataset.simulated(simulate(9, duration_s=5 * 3600, phone=Phone(interval_s=10), stay_s=(300, 600), seed=3))


@pytest.fixture(scope="module")
def experiment(dataset):
    return Experiment({user: i % 3 for i, user in enumerate(dataset.users)})


@pytest.fixture(scope="module")
def segments(dataset):
    return labelled_segments(dataset)


def line(degrees, count):
    points = np.zeros(count, POINT)
    points["time"], points["lat"], points["lon"] = np.arange(count) * 10_000, 40, np.linspace(0, degrees, count)
    return Examples.of([(points, 0.0, "kim", 0)]).pieces


def test_a_search_writes_every_table_and_figure(dataset, experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(endo, "SEGMENT_RECIPE", RECIPE)
    monkeypatch.setattr(endo, "WINDOW_RECIPE", endo.WINDOW_RECIPE.but(**QUICK))
    monkeypatch.setattr(endo, "NETWORK_GRID", {"range_deg": (0.05, 0.1)})
    monkeypatch.setattr(endo, "CLASSIFIER_GRIDS", {"logistic": {}, "svm": {"C": (1e-6, 10)}, "tree": {}})
    endo.reproduce(dataset, tmp_path, replace(experiment, search=True))

    def table(name):
        with (tmp_path / f"{name}.csv").open(encoding="utf-8") as file:
            return list(csv.reader(file))[1:]

    assert {path.stem for path in tmp_path.glob("*.png")} == {f"figure-{n}" for n in (3, 6, "7a", "7b", 8, 9)}
    assert [len(table(f"table-{number}")) for number in (1, 2, 3, 4)] == [6, 6, 12, 2]
    assert ["BF+AF, SVM: C", "10", "10", "10"] in table("search")
    accuracies = {row[0]: float(row[2].split()[0]) for row in table("table-1")}
    assert accuracies["BF+AF+IDNN"] > 0.75 > accuracies["SDNN"]
    clean, *_, noisiest = (float(row[1].split()[0]) for row in table("figure-7a"))
    assert clean > noisiest


@pytest.mark.parametrize("features", ["BF+AF+IDNN", "BoVW"])
def test_a_folds_labels_reach_neither_its_search_nor_its_predictions(segments, experiment, features):
    def answers(examples):
        study = Study(examples, experiment)
        recipe = study.tune(RECIPE.but(features=features, classifier="tree"), {"max_depth": range(1, 6)}, fold=0)
        return recipe, study.score(recipe).predicted

    in_fold = Study(segments, experiment).folds == 0
    recipe, predicted = answers(segments)
    other_recipe, other = answers(replace(segments, modes=np.where(in_fold, 3 - segments.modes, segments.modes)))
    assert other_recipe == recipe
    assert np.array_equal(other[in_fold], predicted[in_fold])
    assert not np.array_equal(other[~in_fold], predicted[~in_fold])


def test_segments_follow_the_labels_of_users_who_have_more_than_ten(dataset, segments):
    first, second = dataset.users[:2]
    labels = dataset.labels_of(first)
    assert [MODES[code] for code in segments.modes[segments.users == first]] == [
        mode
        for mode, start, end in zip(labels.mode, labels.start, labels.end, strict=True)
        if mode in MODES and end - start > 25_000
    ]
    kept = (dataset.labels.user != second) | (np.cumsum(dataset.labels.user == second) <= 10)
    fewer = replace(dataset, labels=type(labels)(*(column[kept] for column in dataset.labels)))
    assert set(segments.users) - set(labelled_segments(fewer).users) == {second}


def test_windows_last_three_minutes_and_noise_is_in_metres(segments):
    parts = windows(segments, seed=0)
    assert 160 < np.median(durations_s(parts.pieces)) <= durations_s(parts.pieces).max() < 180
    errors_m = list(map(metres, parts.pieces.points, noisy(parts, 50, seed=0).pieces.points))
    assert np.sqrt(np.mean(np.square(errors_m)) / 2) == pytest.approx(50, rel=0.03)


def test_resizing_loses_the_scale_and_binary_images_the_stay_time():
    frame = Frame(10.0, 0.05, 5)
    assert resized_images(line(0.01, 200), frame).all()
    assert resized_images(line(0.1, 200), frame).all()
    assert binary_images(line(0.001, 200), frame).sum() == 1


def test_raw_sequences_are_cut_or_padded():
    frame = Frame(10.0, 0.05, 3)
    assert raw_sequences(line(4, 5), frame).tolist() == [[40, 0, 0, 40, 1, 10, 40, 2, 20]]
    assert raw_sequences(line(1, 2), frame).tolist() == [[40, 0, 0, 40, 1, 10, 0, 0, 0]]


def test_sift_sees_the_direction_of_an_edge_and_skips_blanks():
    images = np.zeros((3, 8, 8), "f4")
    images[0, :, 4:] = images[2, 4:, :] = 1
    descriptors, owners = dense_sift(images)
    assert owners.tolist() == [0, 2]
    assert descriptors.reshape(2, 16, 8).sum(axis=1).argmax(axis=1).tolist() == [0, 2]


@pytest.mark.parametrize(("fold_count", "search"), [(1, False), (2, True)])
def test_too_few_folds_are_refused(dataset, tmp_path, fold_count, search):
    folds = {user: i % fold_count for i, user in enumerate(dataset.users)}
    with pytest.raises(UnderwayError, match=f"needs {fold_count + 1} or more folds"):
        endo.reproduce(dataset, tmp_path, Experiment(folds, search=search))
