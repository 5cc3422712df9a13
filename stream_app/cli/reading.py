"""The flags of every command that reads track files."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stream_app.cli.options import option
from stream_app.files.hints import DateOrder, Hints

if TYPE_CHECKING:
    from stream_app.engine.fixes import Fixes

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Track files or folders; - is standard input.", allow_dash=True)
]


def _column(role: str, holds: str) -> Any:
    return Annotated[str | None, option(f"{role}-column", f"The column that holds {holds}.", metavar="NAME")]


FLAGS = {
    "user": Annotated[str | None, option("user", "Join files that name nobody under this user.", metavar="NAME")],
    "timezone": Annotated[
        str | None, option("timezone", "The zone of times without an offset, such as Europe/Zurich.", metavar="ZONE")
    ],
    "date_order": Annotated[DateOrder | None, option("date-order", "Whether 01/02/2026 is day or month first.")],
    "time_column": _column("time", "the time"),
    "lat_column": _column("lat", "the latitude"),
    "lon_column": _column("lon", "the longitude"),
    "user_column": _column("user", "the user"),
    "device_column": _column("device", "the device"),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, in place of its keyword-only parameter `hints: Hints`."""

    @functools.wraps(command)
    def flagged(**given: Any) -> None:
        hints = Hints(**{name: given.pop(name) for name in FLAGS})
        command(**given, hints=hints)

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "hints"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(name, keyword, default=None, annotation=flag) for name, flag in FLAGS.items()]
    flagged.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *flags]}
    return flagged


def read_aloud(paths: Sequence[Path], hints: Hints) -> "Fixes":
    """Read fixes, and say on standard error what was left out."""
    from stream_app.files.reading import read_fixes

    fixes = read_fixes(paths, hints)
    print(f"Read {len(fixes):,} fixes", file=sys.stderr)
    return fixes
