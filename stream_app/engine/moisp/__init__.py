"""MoISP: "Mode Inference using enhanced Segmentation and Pre-processing on raw Global Positioning System data"."""

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.loading import Manifest, onnx_session
from stream_app.engine.method import Pieces
from stream_app.engine.moisp.features import motion_features, on_sphere
from stream_app.engine.moisp.grid import Grid
from stream_app.engine.moisp.segmentation import WalkSegmenter

CLASSIFIER_FILE, GRID_FILE = "classifier.onnx", "grid.npz"


class FeatureClassifier:
    """Any of the paper's classifiers, as an ONNX graph from `features` to `probabilities`."""

    def __init__(self, graph: bytes, grid: Grid) -> None:
        self._session = onnx_session(graph)
        self._grid = grid

    def classify(self, pieces: Pieces) -> Array:
        features = np.hstack([motion_features(pieces, on_sphere(pieces)), self._grid.features(pieces)])
        probabilities: Array = self._session.run(["probabilities"], {"features": features})[0]
        return probabilities


def load(manifest: Manifest, files: dict[str, bytes]) -> tuple[WalkSegmenter, FeatureClassifier]:
    return WalkSegmenter(), FeatureClassifier(files[CLASSIFIER_FILE], Grid.from_bytes(files[GRID_FILE]))
