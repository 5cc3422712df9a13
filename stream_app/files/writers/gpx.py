"""GPX 1.1: a waypoint for each stay and a track for each moving segment, with the mode as its type."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from html import escape
from typing import BinaryIO

import numpy as np

from stream_app.engine.events import Point, Segment
from stream_app.engine.trips import moment
from stream_app.files.labelled import Labelled, positions
from stream_app.files.writers.text import printable, track_name

HEADER = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<gpx version="1.1" creator="Underway" xmlns="http://www.topografix.com/GPX/1/1">\n'
)


def segments(labelled: Labelled, sink: BinaryIO) -> None:
    """A simplified line has times only at its ends."""

    def elements() -> Iterator[str]:
        for stay in labelled.segments:  # the schema wants all waypoints first
            if isinstance(stay.geometry, Point):
                yield _point("wpt", *stay.geometry.coordinates, stay.start, _about(stay))
        for segment in labelled.segments:
            if not isinstance(segment.geometry, Point):
                line = positions(segment)
                times = {0: segment.start, len(line) - 1: segment.end}
                yield _track(_about(segment), (_point("trkpt", *place, times.get(i)) for i, place in enumerate(line)))

    _document(elements(), sink)


def fixes(labelled: Labelled, sink: BinaryIO) -> None:
    """A track for each segment, stays too, and one with no type for each device's fixes outside any."""
    rows, count = labelled.fixes.rows, len(labelled.segments)
    found = labelled.segment_of(rows)
    groups = np.where(found < 0, count + rows["track"], found)
    order = np.lexsort((rows["time"], groups))

    def elements() -> Iterator[str]:
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if (group := groups[members[0]]) < count:
                about = _about(labelled.segments[group])
            else:
                about = f"<name>{escape(track_name(*labelled.fixes.tracks[group - count]))}</name>"
            points = rows[members][["lon", "lat", "time"]].tolist()
            yield _track(about, (_point("trkpt", lon, lat, moment(time)) for lon, lat, time in points))

    _document(elements(), sink)


def _document(elements: Iterable[str], sink: BinaryIO) -> None:
    sink.write(HEADER.encode())
    sink.writelines(element.encode() for element in elements)
    sink.write(b"</gpx>\n")


def _track(about: str, points: Iterable[str]) -> str:
    return f"<trk>{about}<trkseg>\n{''.join(points)}</trkseg></trk>\n"


def _point(tag: str, lon: float, lat: float, time: datetime | None, about: str = "") -> str:
    when = f"<time>{_iso(time)}</time>" if time else ""
    return f'<{tag} lat="{lat:.7f}" lon="{lon:.7f}">{when}{about}</{tag}>\n'


def _about(segment: Segment) -> str:
    mode, who = escape(printable(segment.mode)), escape(track_name(segment.user, segment.device))
    span = f"{_iso(segment.start)} to {_iso(segment.end)}"
    description = f"{span}, {segment.distance_m} m, confidence {segment.confidence:.2f}, segment {segment.id}"
    return f"<name>{who}: {mode}</name><desc>{description}</desc><type>{mode}</type>"


def _iso(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")
