"""Small data sets, typed out or saved."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from stream_app.files.labels import Labels
from stream_app.simulation import START_MS


def labels_of(*spans, user="a"):
    """From (start, end, mode), in seconds."""
    rows = [(user, START_MS + round(1000 * start), START_MS + round(1000 * end), mode) for start, end, mode in spans]
    return Labels(*map(np.array, zip(*rows, strict=True)))


def save(dataset, folder, suffix="parquet"):
    write = pyarrow.parquet.write_table if suffix == "parquet" else pyarrow.csv.write_csv
    rows, users = dataset.fixes.rows, np.array([user for user, _ in dataset.fixes.tracks])
    folder.mkdir()
    points = {"user": users[rows["track"]], **{name: rows[name].copy() for name in ("time", "lat", "lon")}}
    write(pa.table(points), folder / f"points.{suffix}")
    write(pa.table(dataset.labels._asdict()), folder / f"labels.{suffix}")
    return folder
