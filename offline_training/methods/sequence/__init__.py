"""Training the sequence method: the default model's networks go on learning from a data set."""

import numpy as np

from offline_training.datasets import Dataset
from offline_training.folds import sharing_groups
from offline_training.methods.sequence.learning import Lesson, Networks, Source, learn
from offline_training.methods.sequence.roughening import with_rough_copies
from offline_training.training import Training
from stream_app.engine.loading import DEFAULT_MODEL, Manifest, read_folder
from stream_app.errors import UnderwayError

LESSON = Lesson(first_rounds=1500, second_rounds=1600, rate=3e-3)


def train(dataset: Dataset, training: Training) -> tuple[Manifest, dict[str, bytes]]:
    if training.classifier:
        raise UnderwayError("the sequence method has no choice of classifier: leave out --classifier")
    default, files = read_folder(DEFAULT_MODEL)
    networks = Networks.of(default, files, training.modes)
    copies = with_rough_copies(dataset, np.random.default_rng(training.seed))
    learn(networks, [Source(copies, 1.0, _held_out(dataset), rough_labels=True)], LESSON, training)
    manifest, files = networks.model("sequence")
    manifest.training_data = default.training_data
    return manifest, files


def _held_out(dataset: Dataset) -> list[int]:
    """The tracks of every third person, by how much they recorded, from the second on."""
    counts = dataset.fix_counts()
    groups = sorted(sharing_groups(dataset), key=lambda group: -sum(counts[user] for user in group))
    users = {user for group in groups[1::3] for user in group}
    return [number for number, (user, _) in enumerate(dataset.fixes.tracks) if user in users]
