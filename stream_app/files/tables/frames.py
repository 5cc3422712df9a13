"""Batches of columns from a table in memory."""

import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from stream_app.errors import UnderwayError
from stream_app.files.screening import BATCH_ROWS
from stream_app.files.tables.columns import Batch, Column, Roles


def is_frame(data: Any, library: str, *kinds: str) -> bool:
    """Without importing a library that the caller does not use."""
    return library in sys.modules and isinstance(data, tuple(getattr(sys.modules[library], kind) for kind in kinds))


def batches(data: Any, roles: Roles) -> Iterator[Batch]:
    if is_frame(data, "pandas", "DataFrame"):
        columns = _of_pandas(data, roles)
    else:
        names = data.column_names
        columns = {role: (names[place], data[place]) for role, place in roles.require(names).items()}
    for batch in pa.table({role: values for role, (_, values) in columns.items()}).to_batches(BATCH_ROWS):
        yield {role: Column(name, batch[role]) for role, (name, _) in columns.items()}


def in_memory(data: Any) -> Any:
    """A pandas frame, or else an Arrow table. Either can be read twice."""
    if is_frame(data, "pandas", "DataFrame"):
        return data
    try:
        return pa.table(data.collect() if is_frame(data, "polars", "LazyFrame") else data)
    except (TypeError, ValueError) as error:
        kind = type(data).__name__
        raise UnderwayError(
            f"cannot read a {kind} as a table: pass a path, or a pandas, polars or Arrow table"
        ) from error


def _of_pandas(frame: Any, roles: Roles) -> dict[str, tuple[str, Any]]:
    """Only the columns in use are converted, so that the others can hold anything. The index counts as columns."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [(level.name or ("time" if level.dtype.kind == "M" else None), level) for level in levels]
    found = [*frame.items(), *((name, level) for name, level in named if name is not None and name not in frame)]
    names = [str(name) for name, _ in found]
    return {role: (names[place], _of_series(found[place][1])) for role, place in roles.require(names).items()}


def _of_series(series: Any) -> Any:
    if series.dtype.name == "geometry":
        series = (series.to_crs(4326) if series.crs else series).to_wkb()
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        return pa.array(series.astype("string"), from_pandas=True)
