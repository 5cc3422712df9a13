"""GPX 1.0 and 1.1. Only track points are fixes; waypoints and routes are plans."""

import re
from collections.abc import Iterator

import numpy as np
from lxml import etree

from stream_app.engine.fixes import Fixes
from stream_app.files.records import Record, collect, make_fix
from stream_app.files.screening import NoFixesError, Skipped, is_time
from stream_app.files.sources import Source, damaged


def read(source: Source, skipped: Skipped) -> Fixes:
    if not re.search(r"<(\w+:)?gpx\b", " ".join(source.first_lines)):
        raise NoFixesError("it is XML, but not GPX: export or convert it to GPX")
    try:
        fixes = collect(_points(source), skipped)
    except etree.XMLSyntaxError as error:
        raise damaged("XML", error) from error
    if not len(fixes) and not skipped.counts:
        raise NoFixesError("it has no track points, and waypoints and routes are not fixes: export a recorded track")
    return _joined(fixes)


def _points(source: Source) -> Iterator[Record]:
    stream = source.binary()
    stream.read(len(source.head) - len(source.head.lstrip()))  # some apps put blank lines before the declaration
    track = 0
    for _, element in etree.iterparse(stream, tag=("{*}trkpt", "{*}trk", "{*}wpt", "{*}rtept"), resolve_entities=False):
        if element.tag.endswith("trkpt"):
            # Speed is a child in GPX 1.0, and in 1.1 an extension under any vendor's namespace.
            values = {child.tag.rpartition("}")[2]: child.text for child in element.iterdescendants("*")}
            yield make_fix(
                values.get("time"),
                element.get("lat"),
                element.get("lon"),
                accuracy_m=values.get("accuracy") or values.get("hAcc"),
                speed_mps=values.get("speed"),
                device=track,
            )
        track += element.tag.endswith("trk")
        element.clear()
        while element.getprevious() is not None and (parent := element.getparent()) is not None:
            del parent[0]


def _joined(fixes: Fixes) -> Fixes:
    """Make one track of the `trk` elements that follow each other. Those that overlap in time are separate devices."""
    timed = is_time(fixes.rows["time"])
    track, time = fixes.rows["track"][timed], fixes.rows["time"][timed]
    starts, ends = np.full(len(fixes.tracks), np.iinfo("i8").max), np.zeros(len(fixes.tracks), "i8")
    np.minimum.at(starts, track, time)
    np.maximum.at(ends, track, time)
    tracks, busy_until = list(fixes.tracks), 0
    for i in np.argsort(starts, kind="stable").tolist():
        if starts[i] >= busy_until:
            tracks[i], busy_until = ("", ""), max(busy_until, ends[i])
        else:
            tracks[i] = ("", f"track {int(tracks[i][1]) + 1}")
    return Fixes(tracks, fixes.rows) if len(tracks) == 1 else Fixes.joined([Fixes(tracks, fixes.rows)])
