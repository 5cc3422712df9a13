"""Tables of true modes, for training and evaluation."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet

from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError
from stream_app.files.hints import NO_HINTS, Hints


class Labels(NamedTuple):
    """One entry for each label, in the order of the file."""

    user: Array
    start: Array  # epoch milliseconds
    end: Array
    mode: Array  # in lower case


def read_labels(folder: Path, hints: Hints = NO_HINTS) -> Labels:
    """The labels of a data set: its table named `labels`, or each GeoLife user's `labels.txt`."""
    if (folder / "labels.parquet").is_file():
        table = pyarrow.parquet.read_table(folder / "labels.parquet")
        rows = list(zip(*(table[name].to_pylist() for name in Labels._fields), strict=True))
    else:
        rows = [
            (path.parent.name, _ms(start), _ms(end), mode)
            for path in sorted(folder.rglob("labels.txt"))
            for start, end, mode in (line.split("\t") for line in path.read_text().splitlines()[1:])
        ]
    if not rows:
        raise UnderwayError(f"{folder} has no labels: add labels.csv with the columns user, start, end and mode")
    return Labels(*map(np.array, zip(*rows, strict=True)))


def _ms(text: str) -> int:
    return int(np.datetime64(text.replace("/", "-"), "ms").astype("i8"))
