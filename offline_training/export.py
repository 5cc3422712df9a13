"""scikit-learn classifiers as ONNX graphs."""

import warnings
from typing import Any

from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.neighbors import KNeighborsClassifier


def to_onnx(classifier: Any, width: int) -> bytes:
    """A graph from 32-bit `features` to `probabilities`, whose columns follow `classifier.classes_`."""
    inputs = [("features", FloatTensorType([None, width]))]
    # By default, kNN becomes a loop that takes milliseconds for each row.
    options = {id(classifier): {"zipmap": False}, KNeighborsClassifier: {"optim": "cdist"}}
    with warnings.catch_warnings():
        # The converter reads these of every SVC.
        warnings.filterwarnings("ignore", "Attribute `prob[AB]_`", FutureWarning)
        model = convert_sklearn(classifier, "classifier", inputs, options=options, target_opset=17)
    model.opset_import.sort(key=lambda opset: opset.domain)  # they come in the order of a set
    graph: bytes = model.SerializeToString()
    return graph
