"""From a data set to a model folder.

```python
trained = train(load_dataset(Path("my-data")), "moisp")
trained.save(Path("my-model"))
```
"""

import importlib
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
from rich.progress import Progress

from offline_training.datasets import Dataset
from offline_training.methods import DEFAULT_METHOD, METHODS
from offline_training.modes import MODES, mode_code
from offline_training.output import writing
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
        """Nothing is replaced until all is written, so that a full disk leaves any model in the folder whole."""
        outdated = check_destination(folder) - self.files.keys()
        manifest = msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n"
        contents = {**self.files, MANIFEST: manifest}
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
                for name, content in contents.items():
                    Path(scratch, name).write_bytes(content)
                for name in contents:
                    Path(scratch, name).replace(folder / name)
            for name in outdated:
                (folder / name).unlink()


def train(dataset: Dataset, method: str = DEFAULT_METHOD, training: Training | None = None) -> Trained:
    """Fit a model to those of the modes that the data set has labels for."""
    check_method(method)
    training = training or Training()
    training = replace(training, modes=labelled_modes(dataset, training.modes))
    manifest, files = importlib.import_module(METHODS[method]).train(dataset, training)
    return finished(manifest, files, dataset)


def finished(manifest: Manifest, files: dict[str, bytes], dataset: Dataset) -> Trained:
    """Complete the manifest of a model that has just learned from a data set."""
    manifest.files = digests(files)
    manifest.training_data = [
        *dataset.sources,
        *(data for data in manifest.training_data if data not in dataset.sources),
    ]
    if manifest.name == manifest.method:  # segments name their model, so two models should not share a name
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


def check_method(method: str) -> None:
    if method not in METHODS:
        raise UnderwayError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")


def check_destination(folder: Path) -> set[str]:
    """Make sure, before any long work, that a model can go there. Returns the files of any that it replaces."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        held = {path.name for path in folder.glob("[!.]*")}
        if MANIFEST in held:
            with suppress(msgspec.DecodeError):
                return held & msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest).files.keys()
    if held:
        raise UnderwayError(f"{folder} holds {min(held)} and no readable model: choose a new or empty folder for --out")
    return set()
