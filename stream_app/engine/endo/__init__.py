"""Endo, Toda, Nishida and Ikedo (2016): deep features of trajectory images, behind MoISP's segmenter."""

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.endo.handcrafted import handcrafted_features
from stream_app.engine.endo.images import Frame, trajectory_images
from stream_app.engine.loading import Manifest, onnx_session
from stream_app.engine.method import Pieces
from stream_app.engine.moisp import CLASSIFIER_FILE
from stream_app.engine.moisp.segmentation import WalkSegmenter

NETWORK_FILE = "network.onnx"


class ImageClassifier:
    """One ONNX graph from `pixels` to `deep` features, and one from all the `features` to `probabilities`."""

    def __init__(self, frame: Frame, network: bytes, classifier: bytes) -> None:
        self._frame = frame
        self._network, self._classifier = onnx_session(network), onnx_session(classifier)

    def classify(self, pieces: Pieces) -> Array:
        """A piece at a time, because a matrix product rounds differently for different numbers of rows."""
        answers = []
        for i, handcrafted in enumerate(handcrafted_features(pieces)):
            image = trajectory_images(Pieces(pieces.rows[i : i + 1], pieces.points), self._frame)
            [deep] = self._network.run(["deep"], {"pixels": image.reshape(1, -1)})
            features = np.concatenate([handcrafted[None], deep], axis=1)
            answers += self._classifier.run(["probabilities"], {"features": features})
        return np.concatenate(answers)


def load(manifest: Manifest, files: dict[str, bytes]) -> tuple[WalkSegmenter, ImageClassifier]:
    frame = Frame(**manifest.parameters["frame"])
    return WalkSegmenter(), ImageClassifier(frame, files[NETWORK_FILE], files[CLASSIFIER_FILE])
