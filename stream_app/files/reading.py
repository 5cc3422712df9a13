"""Files and folders to fixes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from stream_app.files.hints import NO_HINTS, Hints


def read_fixes(paths: Sequence[Path], hints: Hints = NO_HINTS) -> Fixes:
    """All the fixes in some files and folders, in the order in which they are stored."""
    parts = []
    for path in paths:
        files = sorted([*path.rglob("*.plt"), *path.rglob("points.parquet")]) if path.is_dir() else [path]
        if not files or not path.exists():
            raise UnderwayError(f"{path} has no track files: check the path")
        parts += [_plt(file) if file.suffix == ".plt" else _parquet(file, hints) for file in files]
    return Fixes.joined(parts)


def _plt(path: Path) -> Fixes:
    names = ["lat", "lon", "zero", "feet", "days", "date", "time"]
    types = {"lat": pa.float64(), "lon": pa.float64(), "date": pa.timestamp("ms"), "time": pa.time32("ms")}
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(skip_rows=6, column_names=names, use_threads=False),
        convert_options=pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
    )
    time = table["date"].cast("int64").to_numpy() + table["time"].cast("int32").to_numpy()
    return Fixes.of([(path.resolve().parent.parent.name, "")], time=time, lat=table["lat"], lon=table["lon"])


def _parquet(path: Path, hints: Hints) -> Fixes:
    table = pyarrow.parquet.read_table(path)
    users = table["user"].combine_chunks().dictionary_encode()
    return Fixes.of(
        [(user, "") for user in users.dictionary.to_pylist()],
        track=users.indices,
        time=table["time"],
        lat=table["lat"],
        lon=table["lon"],
        accuracy_m=table["accuracy"] if "accuracy" in table.column_names else np.nan,
    )
