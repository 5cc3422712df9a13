"""Training Endo et al.: a network on the images of the pieces that Algorithm 1 cuts, and a classifier on top."""

from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from offline_training.datasets import Dataset
from offline_training.examples import Examples, served_examples
from offline_training.export import to_onnx
from offline_training.methods.endo.autoencoder import Network, Schedule
from offline_training.methods.endo.classifiers import served_classifier
from offline_training.training import Training
from stream_app.engine.endo import NETWORK_FILE
from stream_app.engine.endo.handcrafted import handcrafted_features
from stream_app.engine.endo.images import Frame, trajectory_images
from stream_app.engine.loading import Manifest
from stream_app.engine.moisp import CLASSIFIER_FILE
from stream_app.engine.moisp.segmentation import WalkSegmenter

FRAME = Frame(interval_s=10.0, range_deg=0.05, size=25)  # half of Algorithm 1's pieces last little more than a minute
SCHEDULE = Schedule()
MOST_EXAMPLES = 12_000  # bounds an SVM's support vectors, and with them its time for each piece


def train(dataset: Dataset, training: Training) -> tuple[Manifest, dict[str, bytes]]:
    name = training.classifier or "svm"
    classifier = served_classifier(name, training.seed)
    examples, modes = served_examples(dataset, WalkSegmenter(), training.modes).learnable(training.modes)
    # In order, so that the SVM's calibration holds out a piece together with its repeats and its user's other pieces.
    drawn = np.sort(examples.balanced_draw(MOST_EXAMPLES, training.seed))
    network = fit(examples[drawn], classifier, training)
    files = {NETWORK_FILE: network.to_onnx(), CLASSIFIER_FILE: to_onnx(classifier, classifier.n_features_in_)}
    parameters = {"classifier": name, "seed": training.seed, "frame": FRAME._asdict(), "schedule": SCHEDULE._asdict()}
    return Manifest(name="endo", method="endo", modes=modes, parameters=parameters), files


def fit(examples: Examples, classifier: Any, training: Training) -> Network:
    """Fit a network, and then `classifier` to the handcrafted features and the network's."""
    task = training.progress.add_task("Training", total=SCHEDULE.layers + SCHEDULE.epochs + 1)
    images, network = trajectory_images(examples.pieces, FRAME), Network(FRAME.size**2, SCHEDULE, training.seed)
    network.fit(images, examples.modes, partial(training.progress.advance, task))
    with threadpool_limits(1):
        classifier.fit(np.hstack([handcrafted_features(examples.pieces), network.features(images)]), examples.modes)
    training.progress.remove_task(task)
    return network
