"""Training MoISP: Table 1's features of the pieces that Algorithm 1 cuts, and one of the paper's classifiers."""

from dataclasses import replace

import numpy as np

from offline_training.datasets import Dataset, thinned
from offline_training.examples import Examples, served_examples
from offline_training.export import to_onnx
from offline_training.folds import group_numbers
from offline_training.methods.moisp.classifiers import served_classifier
from offline_training.methods.moisp.grids import CellCounts
from offline_training.training import Training
from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import Manifest
from stream_app.engine.moisp import CLASSIFIER_FILE, GRID_FILE, served_features
from stream_app.engine.moisp.segmentation import STRIDE_S, WalkSegmenter

DAY_MS = 86_400_000
SPARSE_S = 25


def train(dataset: Dataset, training: Training) -> tuple[Manifest, dict[str, bytes]]:
    name, progress = training.classifier or "forest", training.progress
    classifier, most_examples = served_classifier(name, training.seed)

    task = progress.add_task("Cutting segments", total=3)
    examples = served_examples(_with_sparse_copy(dataset), WalkSegmenter(STRIDE_S), training.modes)
    examples, modes = examples.learnable(training.modes)

    progress.update(task, advance=1, description="Computing features")
    counts = CellCounts(examples, len(modes))
    features = served_features(examples.pieces, STRIDE_S, counts.held_out_features(_owners(dataset, examples)))

    progress.update(task, advance=1, description=f"Fitting the {name}")
    drawn = examples.balanced_draw(most_examples, training.seed)
    classifier.fit(features[drawn], examples.modes[drawn])
    progress.remove_task(task)

    files = {CLASSIFIER_FILE: to_onnx(classifier, features.shape[1]), GRID_FILE: counts.grid().to_bytes()}
    parameters = {"classifier": name, "seed": training.seed, "stride_s": STRIDE_S}
    return Manifest(name="moisp", method="moisp", modes=modes, parameters=parameters), files


def _with_sparse_copy(dataset: Dataset) -> Dataset:
    """Gives everyone a second phone that reports seldom. Without it, buses on such phones are not recognised."""
    tracks = [(user, f"{device}\0sparse") for user, device in dataset.fixes.tracks]
    return replace(dataset, fixes=Fixes.joined([dataset.fixes, Fixes(tracks, thinned(dataset.fixes, SPARSE_S).rows)]))


def _owners(dataset: Dataset, examples: Examples) -> Array:
    """The grid is to help with new users, so each is kept out of their own; a lone user is kept out a day at a time."""
    groups = group_numbers(dataset)
    owners = np.array([groups[user] for user in examples.users.tolist()])
    days: Array = examples.pieces.points["time"][examples.pieces.rows["first"]] // DAY_MS
    return owners if np.ptp(owners) else days
