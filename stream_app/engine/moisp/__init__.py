"""MoISP: "Mode Inference using enhanced Segmentation and Pre-processing on raw Global Positioning System data"."""

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.loading import Manifest, onnx_session
from stream_app.engine.method import Pieces
from stream_app.engine.moisp.features import motion_features, on_sphere, strided
from stream_app.engine.moisp.grid import Grid
from stream_app.engine.moisp.segmentation import WalkSegmenter

CLASSIFIER_FILE, GRID_FILE = "classifier.onnx", "grid.npz"
TREES = ("forest", "boosting", "tree")  # the others round differently for different numbers of rows


class FeatureClassifier:
    """Any of the paper's classifiers, as an ONNX graph from `features` to `probabilities`."""

    def __init__(self, graph: bytes, grid: Grid, stride_s: float, *, batched: bool) -> None:
        self._session = onnx_session(graph)
        self._grid, self._stride_s, self._batched = grid, stride_s, batched

    def classify(self, pieces: Pieces) -> Array:
        features = served_features(pieces, self._stride_s, self._grid.features(pieces))
        batches = [features] if self._batched else features[:, None]
        return np.concatenate([self._session.run(["probabilities"], {"features": batch})[0] for batch in batches])


def served_features(pieces: Pieces, stride_s: float, grid_features: Array) -> Array:
    sparse = strided(pieces, stride_s)
    return np.hstack([motion_features(sparse, on_sphere(sparse)), grid_features])


def load(manifest: Manifest, files: dict[str, bytes]) -> tuple[WalkSegmenter, FeatureClassifier]:
    stride_s, grid = float(manifest.parameters["stride_s"]), Grid.from_bytes(files[GRID_FILE])
    batched = manifest.parameters["classifier"] in TREES
    return WalkSegmenter(stride_s), FeatureClassifier(files[CLASSIFIER_FILE], grid, stride_s, batched=batched)
