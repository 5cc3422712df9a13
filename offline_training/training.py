"""From a data set to a model folder.

```python
trained = train(load_dataset(Path("my-data")), "moisp")
trained.save(Path("my-model"))
```
"""

import importlib
import tempfile
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from rich.progress import Progress

from offline_training.datasets import Dataset
from offline_training.methods import DEFAULT_METHOD, METHODS
from offline_training.modes import MODES, mode_code
from stream_app.engine.loading import MANIFEST, Manifest, build_model, digests
from stream_app.engine.method import Model
from stream_app.errors import UnderwayError


@dataclass(frozen=True)
class Training:
    """What a method is told, besides the data."""

    modes: tuple[str, ...] = MODES
    seed: int = 0
    classifier: str | None = None
    """Which of its classifiers a paper's method uses; None is its best."""

    progress: Progress = field(default_factory=lambda: Progress(disable=True))


class Trained(NamedTuple):
    manifest: Manifest
    files: dict[str, bytes]

    def model(self) -> Model:
        return build_model(self.manifest, self.files)

    def save(self, folder: Path) -> None:
        """Write beside the folder and then rename, so that a failure leaves any model in it whole."""
        check_destination(folder)
        folder = folder.resolve()
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            manifest = msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n"
            for name, content in {**self.files, MANIFEST: manifest}.items():
                (new / name).write_bytes(content)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            new.rename(folder)


def train(dataset: Dataset, method: str = DEFAULT_METHOD, training: Training | None = None) -> Trained:
    """Fit a model to those of the modes that the data set has labels for."""
    if method not in METHODS:
        raise UnderwayError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")
    training = training or Training()
    training = replace(training, modes=labelled_modes(dataset, training.modes))
    manifest, files = importlib.import_module(METHODS[method]).train(dataset, training)
    manifest.files = digests(files)
    manifest.training_data = [
        *dataset.sources,
        *(data for data in manifest.training_data if data not in dataset.sources),
    ]
    if manifest.name == method:  # segments name their model, so two models should not share a name
        manifest.name += "-" + sha256(msgspec.json.encode(manifest.files)).hexdigest()[:8]
    return Trained(manifest, files)


def labelled_modes(dataset: Dataset, modes: tuple[str, ...]) -> tuple[str, ...]:
    names = sorted(set(dataset.labels.mode.tolist()))
    codes = {mode_code(name, modes) for name in names}
    present = tuple(mode for code, mode in enumerate(modes) if code in codes)
    if len(present) < 2:
        raise UnderwayError(
            f"training needs labels for two or more of {', '.join(modes)}, and these are {', '.join(names[:12])}: "
            "add data, or choose other --modes"
        )
    return present


def check_destination(folder: Path) -> None:
    """Make sure, before any long work, that a model can go there, and that only a model would be replaced."""
    try:
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder.resolve().parent).close()
        held = {path.name for path in folder.iterdir()} if folder.exists() else set()
        if MANIFEST in held:
            held -= {MANIFEST, *msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest).files}
    except OSError as error:
        raise UnderwayError(f"cannot write a model to {folder} ({error.strerror}): choose another --out") from error
    except msgspec.DecodeError as error:
        raise UnderwayError(
            f"{folder / MANIFEST} is not a model's manifest: delete it, or choose another --out"
        ) from error
    if held:
        raise UnderwayError(f"{folder} holds {min(held)}, which is no part of a model: choose another --out")
    if folder.resolve() == Path.cwd():
        raise UnderwayError("the working directory cannot be replaced by a model: name a new folder with --out")
