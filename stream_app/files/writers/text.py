"""Tables for people to read."""

from collections import Counter
from itertools import groupby
from typing import BinaryIO

from stream_app.engine.events import Segment
from stream_app.engine.trips import moment
from stream_app.files.labelled import Labelled

HEADING = f"  {'start (UTC)':19}  {'duration':>9}  {'distance':>10}  {'mode':8}  confidence"


def segments(labelled: Labelled, sink: BinaryIO) -> None:
    lines = []
    for track, found in groupby(labelled.segments, lambda segment: (segment.user, segment.device)):
        lines += [track_name(*track), HEADING, *map(_line, found), ""]
    seconds, metres = Counter[str](), Counter[str]()
    for segment in labelled.segments:
        seconds[segment.mode] += round(segment.duration_s)
        metres[segment.mode] += segment.distance_m
    for rank, (mode, total_s) in enumerate(seconds.most_common()):
        lines.append(f"{'' if rank else 'In all':21}  {_amounts(total_s, metres[mode], mode)}")
    sink.write("".join(f"{line.rstrip()}\n" for line in lines).encode())


def fixes(labelled: Labelled, sink: BinaryIO) -> None:
    rows, names = labelled.fixes.rows, [track_name(*track) for track in labelled.fixes.tracks]
    labels = [*(f"{printable(segment.mode):8}  {segment.id}" for segment in labelled.segments), "-"]
    width = max(map(len, ["track", *names]))
    sink.write(f"{'track':{width}}  {'time (UTC)':19}  {'lat':>10}  {'lon':>11}  {'mode':8}  segment\n".encode())
    for row, segment in zip(rows, labelled.segment_of(rows), strict=True):
        when, where = f"{moment(row['time']):%Y-%m-%d %H:%M:%S}", f"{row['lat']:10.6f}  {row['lon']:11.6f}"
        sink.write(f"{names[row['track']]:{width}}  {when}  {where}  {labels[segment]}\n".encode())


def track_name(user: str, device: str) -> str:
    return printable(f"{user} ({device})" if device else user)


def printable(text: str) -> str:
    """Control characters spelled out: they would command a terminal, and XML cannot hold them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _line(segment: Segment) -> str:
    amounts = _amounts(round(segment.duration_s), segment.distance_m, segment.mode)
    return f"  {segment.start:%Y-%m-%d %H:%M:%S}  {amounts}  {segment.confidence:10.0%}"


def _amounts(seconds: int, metres: int, mode: str) -> str:
    duration = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{duration:>9}  {metres / 1000:7.2f} km  {printable(mode):8}"
