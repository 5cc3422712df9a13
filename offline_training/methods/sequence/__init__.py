"""Training the sequence method."""

import io

import numpy as np
import torch

from offline_training.datasets import UNLABELLED, Dataset
from offline_training.methods.sequence.corpus import examples_of, roughened
from offline_training.methods.sequence.recurrent import Recurrent, fit
from offline_training.training import Training
from stream_app.engine.loading import Manifest
from stream_app.engine.sequence import WEIGHTS_FILE


def train(dataset: Dataset, training: Training) -> tuple[Manifest, dict[str, bytes]]:
    torch.manual_seed(training.seed)
    copies = (dataset, roughened(dataset, np.random.default_rng(training.seed)))
    examples = np.concatenate([examples_of(copy, training.modes) for copy in copies])
    network = Recurrent(len(training.modes))
    fit(network, examples, examples["mode"] != UNLABELLED, min(max(len(examples) // 500, 100), 2000), training.seed)
    file = io.BytesIO()
    np.savez(file, **network.weights()._asdict())
    return Manifest(name="sequence", method="sequence", modes=training.modes), {WEIGHTS_FILE: file.getvalue()}
