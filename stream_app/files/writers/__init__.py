"""The formats that results are written in. Each writer takes a `Labelled` and a binary stream."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, TypeAlias

from stream_app.errors import UnderwayError

if TYPE_CHECKING:
    from stream_app.files.labelled import Labelled

Format: TypeAlias = Literal["table", "jsonl", "json", "csv", "geojson", "gpx", "parquet", "html"]
Writer: TypeAlias = Callable[["Labelled", BinaryIO], None]

# The module, and its writers of segments and of fixes. Only the one in use is imported.
WRITERS: dict[Format, tuple[str, str, str | None]] = {
    "table": ("text", "segments", "fixes"),
    "jsonl": ("jsons", "event_lines", "fix_lines"),
    "json": ("jsons", "event_array", "fix_array"),
    "geojson": ("jsons", "segment_features", "fix_features"),
    "csv": ("tabular", "segments_csv", "fixes_csv"),
    "parquet": ("tabular", "segments_parquet", "fixes_parquet"),
    "gpx": ("gpx", "segments", "fixes"),
    "html": ("page", "segments", None),
}
SUFFIXES: dict[str, Format] = {
    **{f".{name}": name for name in WRITERS if name != "table"},
    ".ndjson": "jsonl",
    ".geoparquet": "parquet",
    ".htm": "html",
    ".txt": "table",
}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in SUFFIXES:
        raise UnderwayError(f"the name {path} shows no format: end it in {', '.join(SUFFIXES)}, or give --format")
    return SUFFIXES[path.suffix.lower()]


def writer(format: Format, per_fix: bool) -> Writer:
    module, of_segments, of_fixes = WRITERS[format]
    name = of_fixes if per_fix else of_segments
    if name is None:
        raise UnderwayError(f"{format} shows segments only: leave out --per-fix, or write another format")
    found: Writer = getattr(import_module(f"{__name__}.{module}"), name)
    return found
