"""Model folders: a JSON manifest beside ONNX and array files. Nothing in one is executed or unpickled."""

import importlib
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from stream_app.engine.method import PIECE, POINT, Model, Pieces
from stream_app.errors import UnderwayError

if TYPE_CHECKING:
    import onnxruntime

FORMAT = 1
MANIFEST = "manifest.json"
DEFAULT_MODEL = Path(__file__).parents[1] / "default_model"

# Each module has `load(manifest, files) -> (Segmenter, Classifier)`, where `files` maps names to bytes.
METHODS = {
    "moisp": "stream_app.engine.moisp",
    "endo": "stream_app.engine.endo",
    "sequence": "stream_app.engine.sequence",
}


class TrainingData(msgspec.Struct):
    name: str
    licence: str


class Manifest(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: str
    method: str
    modes: tuple[str, ...]
    parameters: dict[str, Any] = {}
    training_data: list[TrainingData] = []
    scores: dict[str, Any] = {}
    files: dict[str, str] = {}  # the SHA-256 of each, by name


class _Versioned(msgspec.Struct):
    format: int


def load_model(folder: Path | None) -> Model:
    """The model in a folder, or else the bundled one."""
    manifest, files = read_folder(folder := folder or DEFAULT_MODEL)
    try:
        model = build_model(manifest, files)
        _rehearse(model)
    except (KeyError, TypeError, ValueError) as error:
        raise UnderwayError(
            f"the model in {folder} is damaged (its manifest does not fit its files: {error}): copy or train it again"
        ) from error
    return model


def _rehearse(model: Model) -> None:
    """Label one piece now, so that a model which cannot does not fail at a worker's first segment."""
    rows, points = np.zeros(1, PIECE), np.zeros(3, POINT)
    rows["stop"], points["time"], points["lat"] = 3, [0, 10_000, 20_000], [1, 1.001, 1.002]
    if (found := model.classifier.classify(Pieces(rows, points)).shape[1]) != len(model.modes):
        raise ValueError(f"it answers for {found} modes")


def read_folder(folder: Path) -> tuple[Manifest, dict[str, bytes]]:
    """A folder's manifest and files, checked against each other."""
    if not (folder / MANIFEST).is_file():
        raise UnderwayError(f"no model in {folder}: make one with `underway train DATASET --out {folder}`")
    try:
        text = (folder / MANIFEST).read_bytes()
        if (found := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise UnderwayError(f"the model in {folder} has format {found}, newer than {FORMAT}: upgrade Underway")
        manifest = msgspec.json.decode(text, type=Manifest)
        files = {name: (folder / Path(name).name).read_bytes() for name in manifest.files}
    except (OSError, msgspec.DecodeError) as error:
        raise UnderwayError(f"the model in {folder} is damaged ({error}): copy or train it again") from error
    for name, content in files.items():
        if sha256(content).hexdigest() != manifest.files[name]:
            raise UnderwayError(f"the model in {folder} is damaged ({name} has changed): copy or train it again")
    return manifest, files


def build_model(manifest: Manifest, files: dict[str, bytes]) -> Model:
    if manifest.method not in METHODS:
        raise UnderwayError(f"the model's method {manifest.method!r} is unknown to this release: upgrade Underway")
    segmenter, classifier = importlib.import_module(METHODS[manifest.method]).load(manifest, files)
    behaviour = (manifest.method, manifest.modes, manifest.parameters, digests(files))
    fingerprint = sha256(msgspec.json.encode((behaviour, str(segmenter.state)), order="sorted")).hexdigest()[:16]
    return Model(manifest.name, manifest.modes, segmenter, classifier, fingerprint)


def digests(files: dict[str, bytes]) -> dict[str, str]:
    return {name: sha256(content).hexdigest() for name, content in files.items()}


def onnx_session(graph: bytes) -> "onnxruntime.InferenceSession":
    """One thread: sums then add up in one order, and workers scale by process."""
    import onnxruntime  # the default model starts without it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
