import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score

from offline_training.datasets import Dataset
from offline_training.examples import served_examples
from offline_training.export import to_onnx
from offline_training.methods.endo import FRAME, fit
from offline_training.methods.endo.autoencoder import Network, Schedule
from offline_training.methods.endo.classifiers import served_classifier
from offline_training.modes import MODES
from offline_training.training import Training, train
from stream_app.engine.endo import ImageClassifier
from stream_app.engine.endo.handcrafted import handcrafted_features
from stream_app.engine.endo.images import trajectory_images
from stream_app.engine.events import Segment
from stream_app.engine.labelling import durations_s
from stream_app.engine.loading import load_model
from stream_app.engine.moisp.segmentation import WalkSegmenter
from stream_app.errors import UnderwayError
from stream_app.simulation import Phone, everyday_phone, journey, simulate
from tests.support import events_of


def travellers(count, seed):
    return Dataset.simulated(simulate(count, duration_s=4 * 3600, phone=everyday_phone, stay_s=(400, 900), seed=seed))


@pytest.fixture(scope="module")
def dataset():
    return travellers(12, seed=1)


@pytest.fixture(scope="module")
def examples(dataset):
    return served_examples(dataset, WalkSegmenter(), MODES).learnable(MODES)[0]


@pytest.mark.parametrize("mode_count", [2, 5])
@pytest.mark.parametrize("name", ["logistic", "svm", "tree"])
def test_exported_and_in_training_predictions_agree(examples, name, mode_count):
    examples, classifier = examples[examples.modes < mode_count], served_classifier(name, seed=0)
    network = fit(examples[np.arange(0, len(examples), 2)], classifier, Training())
    served = ImageClassifier(FRAME, network.to_onnx(), to_onnx(classifier, classifier.n_features_in_))
    pieces = examples.pieces
    features = np.hstack([handcrafted_features(pieces), network.features(trajectory_images(pieces, FRAME))])
    answers = served.classify(pieces)
    np.testing.assert_allclose(answers, classifier.predict_proba(features), atol=1e-4)
    assert np.array_equal(served.classify(examples[np.arange(3, 10)].pieces), answers[3:10])


def test_it_labels_travellers_it_has_not_seen(endo):
    unseen = served_examples(travellers(12, seed=2), endo.segmenter, endo.modes)
    predicted = endo.classifier.classify(unseen.pieces).argmax(axis=1)
    assert endo.modes == MODES
    score = balanced_accuracy_score(unseen.modes, predicted, sample_weight=durations_s(unseen.pieces))
    assert score > 0.5  # guessing gives 0.2


def test_a_folder_with_other_modes_is_served(dataset, tmp_path):
    train(dataset, "endo", Training(modes=("car", "boat", "walk"))).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    trip = journey([("walk", 600), ("motorway", 900)], phone=Phone(interval_s=5))
    first, *_, last = (event for event in events_of(model, trip.fixes) if isinstance(event, Segment))
    assert model.modes == (last.mode, first.mode) == ("car", "walk")


def test_the_seed_alone_decides_the_model(dataset):
    def files(seed, threads):
        torch.set_num_threads(threads)
        return train(dataset, "endo", Training(seed=seed)).files

    before = torch.get_num_threads()
    assert files(seed=1, threads=2) == files(seed=1, threads=1) != files(seed=2, threads=1)
    torch.set_num_threads(before)


def test_an_unknown_classifier_is_refused(dataset):
    with pytest.raises(UnderwayError, match="no classifier 'forest': choose from logistic, svm, tree"):
        train(dataset, "endo", Training(classifier="forest"))


def test_pretraining_learns_to_undo_corruption():
    random = np.random.default_rng(0)
    clean = (3.0 * (random.random((4, 60)) < 0.3))[random.integers(4, size=400)]
    corrupted = clean * (random.random(clean.shape) > 0.4)

    def disturbance(batches):
        network = Network(60, Schedule(1, 10, corruption=0.4, pretraining_batches=batches, epochs=0), seed=0)
        network.fit(clean, np.zeros(len(clean), int))
        return np.square(network.features(corrupted) - network.features(clean)).mean() / network.features(clean).var()

    assert disturbance(8) < disturbance(0) / 2


def test_fine_tuning_brings_out_what_the_labels_depend_on():
    vectors = np.random.default_rng(0).normal(size=(600, 30))
    modes = (vectors[:, 0] > 0).astype(int)

    def best_correlation(epochs):
        network = Network(30, Schedule(layers=2, neurons=10, epochs=epochs), seed=0)
        network.fit(vectors, modes)
        return np.abs(np.corrcoef(modes, network.features(vectors).T)[0, 1:]).max()

    assert best_correlation(0) < 0.6 < 0.8 < best_correlation(30)
