"""`underway label`: files to segments, with no services."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from stream_app.cli.options import ModelFolder, option, tunes_engine
from stream_app.cli.reading import Files, reads_files
from stream_app.engine.settings import Settings
from stream_app.files.hints import Hints
from stream_app.files.writers import Format

Out = Annotated[Path | None, option("out", "The file to write; its extension sets the format.", "-o", metavar="FILE")]
OutFormat = Annotated[
    Format | None, option("format", "The format to write. By default, a table on a terminal and JSON Lines in a pipe.")
]
PerFix = Annotated[bool, option("per-fix", "Write each fix, with its segment and mode.")]

FIXES_WORTH_A_BAR = 500_000


@tunes_engine
@reads_files
def label(
    files: Files,
    out: Out = None,
    format: OutFormat = None,
    per_fix: PerFix = False,
    model: ModelFolder = None,
    *,
    hints: Hints,
    settings: Settings,
) -> None:
    """Label track files, with no services.

    Reads GPX, FIT, CSV, TSV, Parquet, JSON Lines, GeoJSON, GeoLife, OwnTracks, Overland and Google's location
    history, also gzipped.

    \b
    Examples:
      underway label ride.gpx
      underway label Timeline.json -o trips.html
      underway label tracks/ --user kim -o segments.parquet
      underway label log.csv --timezone Europe/Zurich --per-fix -o fixes.csv
    """
    from stream_app.engine.loading import load_model
    from stream_app.files.labelled import label_fixes
    from stream_app.files.reading import read_fixes
    from stream_app.files.screening import counted
    from stream_app.files.writers.destination import check_destination, writer_for, writing

    out = None if out == Path("-") else out
    if out:
        check_destination(out, files, hints)
    write = writer_for(out, format, per_fix)
    loaded, fixes = load_model(model), read_fixes(files, hints)
    with _progress(len(fixes)) as advance:
        labelled = label_fixes(loaded, fixes, settings, advance)
    with writing(out) as sink:
        write(labelled, sink)
    if not labelled.segments:
        print(f"No segments in {counted(len(fixes), 'fix')}: a track needs several, close in time", file=sys.stderr)
    elif out:
        print(
            f"Found {counted(len(labelled.segments), 'segment')} in {counted(len(fixes), 'fix')}: wrote {out}",
            file=sys.stderr,
        )


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    if total < FIXES_WORTH_A_BAR:
        yield lambda count: None
        return
    from stream_app.cli.progress import progress_bars

    with progress_bars() as bars:
        task = bars.add_task("Labelling", total=total)
        yield lambda count: bars.advance(task, count)
