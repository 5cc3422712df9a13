from dataclasses import replace

import numpy as np
import pytest

from offline_training.datasets import Dataset
from offline_training.evaluation.scoring import evaluate
from offline_training.examples import served_examples
from offline_training.export import to_onnx
from offline_training.methods import moisp as method
from offline_training.methods.moisp.grids import CellCounts
from offline_training.modes import MODES
from offline_training.training import Training, train
from stream_app.engine.loading import load_model
from stream_app.engine.moisp import GRID_FILE, served_features
from stream_app.engine.moisp.grid import Grid
from stream_app.engine.moisp.segmentation import STRIDE_S, WalkSegmenter
from stream_app.simulation import everyday_phone, simulate


@pytest.fixture(scope="module")
def examples(crowd):
    return served_examples(crowd, WalkSegmenter(), MODES)


@pytest.mark.parametrize("modes", [MODES, ("walk", "car")])
@pytest.mark.parametrize("name", ["forest", "boosting", "tree", "svm", "knn"])
def test_the_served_model_answers_as_the_fitted_one_in_any_batch(name, modes, crowd, examples, tmp_path, monkeypatch):
    fitted = []
    monkeypatch.setattr(method, "to_onnx", lambda *given: fitted.append(given[0]) or to_onnx(*given))
    trained = train(crowd, "moisp", Training(modes, classifier=name))
    trained.save(tmp_path)
    classifier = load_model(tmp_path).classifier

    served = classifier.classify(examples.pieces)
    grid_features = Grid.from_bytes(trained.files[GRID_FILE]).features(examples.pieces)
    expected = fitted[0].predict_proba(served_features(examples.pieces, STRIDE_S, grid_features))
    np.testing.assert_allclose(served, expected, atol=1e-4)
    singly = [classifier.classify(examples[[i]].pieces)[0] for i in range(len(examples))]
    np.testing.assert_array_equal(singly, served)


def test_training_repeats_itself_for_a_seed(crowd):
    first, again, other = (train(crowd, "moisp", Training(seed=seed)) for seed in (1, 1, 2))
    assert first == again
    assert first.files != other.files
    assert first.manifest.name != other.manifest.name


def test_grid_features_do_not_depend_on_their_owners_labels(examples):
    own = examples.users == examples.users[0]
    relabelled = replace(examples, modes=np.where(own, (examples.modes + 1) % len(MODES), examples.modes))
    before, after = (CellCounts(each, len(MODES)).held_out_features(examples.users) for each in (examples, relabelled))
    assert before[own].any()
    np.testing.assert_array_equal(before[own], after[own])
    assert (before[~own] != after[~own]).any()


def test_a_model_labels_people_it_has_not_seen(moisp):
    strangers = Dataset.simulated(simulate(30, duration_s=7200, phone=everyday_phone, seed=5))
    assert evaluate(moisp, strangers).scores()["macro_f1"] > 0.6
