"""scikit-learn classifiers as ONNX graphs."""

from typing import Any

from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType


def to_onnx(classifier: Any, width: int) -> bytes:
    """A graph from 32-bit `features` to `probabilities`, whose columns follow `classifier.classes_`."""
    inputs = [("features", FloatTensorType([None, width]))]
    model = convert_sklearn(classifier, "classifier", inputs, options={"zipmap": False}, target_opset=17)
    model.opset_import.sort(key=lambda opset: opset.domain)  # they come in the order of a set
    graph: bytes = model.SerializeToString()
    return graph
