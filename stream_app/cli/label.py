"""`underway label`: files to segments, with no services."""

import sys
from pathlib import Path
from typing import Annotated

from stream_app.cli.options import ENGINE, MaxAccuracyM, ModelFolder, ReorderS, SilenceS, option
from stream_app.cli.reading import Files, read_aloud, reads_files
from stream_app.engine.settings import Settings
from stream_app.files.hints import Hints


@reads_files
def label(
    files: Files,
    model: ModelFolder = None,
    out: Annotated[Path | None, option("out", "The file to write.", "-o")] = None,
    reorder_s: ReorderS = ENGINE.reorder_s,
    max_accuracy_m: MaxAccuracyM = ENGINE.max_accuracy_m,
    silence_s: SilenceS = ENGINE.silence_s,
    *,
    hints: Hints,
) -> None:
    """Label track files."""
    import msgspec

    from stream_app.engine.core import label_tracks
    from stream_app.engine.loading import load_model

    outputs = label_tracks(load_model(model), read_aloud(files, hints), Settings(reorder_s, max_accuracy_m, silence_s))
    with out.open("wb") if out else sys.stdout.buffer as sink:
        for _, output in outputs:
            sink.write(msgspec.json.Encoder().encode_lines(output.events))
