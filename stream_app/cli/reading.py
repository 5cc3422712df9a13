"""The flags of every command that reads track files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.cli.options import flag_group, option
from stream_app.files.hints import DateOrder, Hints

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Track files or folders; - is standard input.", allow_dash=True)
]


def _column(role: str, holds: str) -> Any:
    return Annotated[str | None, option(f"{role}-column", f"The column that holds {holds}.", metavar="NAME")]


FLAGS: dict[str, Any] = {
    "user": Annotated[str | None, option("user", "Join files that name nobody under this user.", metavar="NAME")],
    "timezone": Annotated[
        str | None, option("timezone", "The zone of times without an offset, such as Europe/Zurich.", metavar="ZONE")
    ],
    "date_order": Annotated[DateOrder | None, option("date-order", "Whether dates have the day, month or year first.")],
    "time_column": _column("time", "the time"),
    "lat_column": _column("lat", "the latitude"),
    "lon_column": _column("lon", "the longitude"),
    "user_column": _column("user", "the user"),
    "device_column": _column("device", "the device"),
}
reads_files = flag_group("hints", Hints, **FLAGS)
