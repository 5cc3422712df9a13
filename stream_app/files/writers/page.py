"""One self-contained HTML page, with the dashboard's map and timeline."""

from typing import BinaryIO

from stream_app.dashboard.report import write_report
from stream_app.files.labelled import Labelled


def segments(labelled: Labelled, sink: BinaryIO) -> None:
    write_report(labelled.segments, sink)
