"""Underway: live GPS fixes in, segments labelled by mode of travel out."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to Microsoft; it reads this on import
