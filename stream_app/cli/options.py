"""Options that several commands share. Every one is also an UNDERWAY_* variable."""

from pathlib import Path
from typing import Annotated, Any

import typer

from stream_app.engine.settings import Settings

ENGINE = Settings()


def option(name: str, help: str, *short: str, **more: Any) -> Any:
    """The flag `--name` and its variable."""
    return typer.Option(f"--{name}", *short, envvar=f"UNDERWAY_{name.upper().replace('-', '_')}", help=help, **more)


ModelFolder = Annotated[Path | None, option("model", "A model folder made by `underway train`.", metavar="DIR")]
ReorderS = Annotated[float, option("reorder-s", "How late a fix may come, in seconds of its track.", min=0, max=600)]
MaxAccuracyM = Annotated[float, option("max-accuracy-m", "Skip fixes that report a larger error.", min=1)]
SilenceS = Annotated[float, option("silence-s", "The gap between fixes that ends a segment.", min=1, max=1800)]
HeartbeatS = Annotated[float, option("heartbeat-s", "Seconds between a track's live events.", min=1)]
