"""One call for recorded fixes."""

import re
import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypedDict, TypeVar, Unpack, overload

import pyarrow as pa

from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.files.hints import DateOrder, Hints
from stream_app.files.labelled import label_fixes
from stream_app.files.reading import named, read_fixes
from stream_app.files.screening import Skipped, screen
from stream_app.files.tables import frames
from stream_app.files.tables.points import fixes_of
from stream_app.files.writers import rows

AnyPath: TypeAlias = str | PathLike[str]


class _Frame(Protocol):
    def head(self) -> Any: ...


Frame = TypeVar("Frame", bound=_Frame)


class Options(TypedDict, total=False):
    model: AnyPath | None
    per_fix: bool
    settings: Settings
    user: str | None
    timezone: str | None
    date_order: DateOrder | None
    time_column: str | None
    lat_column: str | None
    lon_column: str | None
    user_column: str | None
    device_column: str | None


@overload
def label(data: Frame, **options: Unpack[Options]) -> Frame: ...
@overload
def label(data: AnyPath | Sequence[AnyPath] | pa.Table, **options: Unpack[Options]) -> pa.Table: ...
def label(
    data: Any, *, model: AnyPath | None = None, per_fix: bool = False, settings: Settings = Settings(), **hints: Any
) -> Any:
    """Cut recorded fixes into segments and label each with its mode.

    Args:
        data: A pandas, polars or Arrow table with a time, a latitude and a longitude for each fix; or the path of a
            file or folder that `underway label` reads; or a list of such paths.
        model: A folder made by `underway train`, in place of the bundled model.
        per_fix: Return a row for each fix. From a table, that is one for each of its rows, in the same order.
        settings: The engine's limits.
        hints: `user`, `timezone`, `date_order`, `time_column`, `lat_column`, `lon_column`, `user_column` and
            `device_column`, as the flags of `underway label`.

    Returns:
        A row for each segment, with its shape as well-known binary in `geometry`. pandas gives pandas, polars gives
        polars, and all else gives Arrow.

    Raises:
        UnderwayError: The input is unusable or ambiguous. The message says which argument settles it.
    """
    given, loaded = Hints(**hints), load_model(Path(model) if model else None)
    try:
        labelled = label_fixes(loaded, _read(data, given), settings)
    except UnderwayError as error:
        raise UnderwayError(_in_python(str(error))) from None
    if per_fix:
        table = pa.concat_tables(rows.fix_tables(labelled))
    else:
        table = rows.with_shapes(rows.segment_table(labelled), labelled.segments)
    if frames.is_frame(data, "pandas", "DataFrame"):
        return table.to_pandas().set_axis(data.index) if per_fix else table.to_pandas()
    if frames.is_frame(data, "polars", "DataFrame", "LazyFrame"):
        frame = sys.modules["polars"].from_arrow(table)
        return frame.lazy() if frames.is_frame(data, "polars", "LazyFrame") else frame
    return table


def _read(data: Any, hints: Hints) -> Fixes:
    paths = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(path, str | PathLike) for path in paths):
        return read_fixes([Path(path).expanduser() for path in paths], hints)
    table = frames.in_memory(data)
    fixes = fixes_of(lambda roles: frames.batches(table, roles), hints)
    screen(fixes, Skipped())  # unusable rows stay, so that `per_fix` lines up; the engine counts and ignores them
    return named(fixes, hints.user or "user")


def _in_python(message: str) -> str:
    """Name arguments where a message names flags."""
    flags = "|".join(name.replace("_", "-") for name in sorted(Hints._fields, key=len, reverse=True))
    return re.sub(f"--({flags})", lambda flag: f"`{flag[1].replace('-', '_')}`", message)
