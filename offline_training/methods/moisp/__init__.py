"""Training MoISP: Table 1's features of the pieces that Algorithm 1 cuts, and one of the paper's classifiers."""

import numpy as np

from offline_training.datasets import Dataset
from offline_training.examples import Examples, served_examples
from offline_training.export import to_onnx
from offline_training.folds import sharing_groups
from offline_training.methods.moisp.classifiers import served_classifier
from offline_training.methods.moisp.grids import CellCounts
from offline_training.training import Training
from stream_app.engine.compiled import Array
from stream_app.engine.labelling import durations_s
from stream_app.engine.loading import Manifest
from stream_app.engine.moisp import CLASSIFIER_FILE, GRID_FILE
from stream_app.engine.moisp.features import motion_features, on_sphere
from stream_app.engine.moisp.segmentation import WalkSegmenter

DAY_MS = 86_400_000


def train(dataset: Dataset, training: Training) -> tuple[Manifest, dict[str, bytes]]:
    name = training.classifier or "forest"
    classifier = served_classifier(name, training.seed)
    examples, modes = served_examples(dataset, WalkSegmenter(), training.modes).learnable(training.modes)
    counts = CellCounts(examples, len(modes))
    features = np.hstack(
        [
            motion_features(examples.pieces, on_sphere(examples.pieces)),
            counts.held_out_features(_owners(dataset, examples)),
        ]
    )
    classifier.fit(features, examples.modes, sample_weight=np.minimum(durations_s(examples.pieces), 600))
    files = {CLASSIFIER_FILE: to_onnx(classifier, features.shape[1]), GRID_FILE: counts.grid().to_bytes()}
    parameters = {"classifier": name, "seed": training.seed}
    return Manifest(name="moisp", method="moisp", modes=modes, parameters=parameters), files


def _owners(dataset: Dataset, examples: Examples) -> Array:
    """The grid is to help with new users, so each is kept out of their own; a lone user is kept out a day at a time."""
    groups = {user: number for number, group in enumerate(sharing_groups(dataset)) for user in group}
    owners = np.array([groups[user] for user in examples.users.tolist()])
    days: Array = examples.pieces.points["time"][examples.pieces.rows["first"]] // DAY_MS
    return owners if np.ptp(owners) else days
