"""`underway train`, `evaluate` and `reproduce`. Each imports the training packages only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from offline_training.methods import DEFAULT_METHOD
from stream_app.cli.options import option
from stream_app.cli.reading import reads_files
from stream_app.files.hints import Hints


@reads_files
def train(
    datasets: Annotated[list[Path], typer.Argument(metavar="DATASET...")],
    out: Annotated[Path, option("out", "The model folder to write.", "-o", metavar="DIR")],
    method: Annotated[str, option("method", "The method.")] = DEFAULT_METHOD,
    *,
    hints: Hints,
) -> None:
    """Fit a model to labelled data."""
    from offline_training import training
    from offline_training.datasets import load_datasets

    training.check_destination(out)
    training.train(load_datasets(datasets, hints), method).save(out)


def evaluate() -> None:
    raise NotImplementedError


def reproduce() -> None:
    raise NotImplementedError
