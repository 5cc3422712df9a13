"""OwnTracks messages, as the apps send them and as the Recorder stores them in `.rec` files."""

from collections.abc import Iterator
from typing import Any

from stream_app.files.formats.json_stream import parse_line
from stream_app.files.records import Record, make_fix, member, number
from stream_app.files.screening import Skip
from stream_app.files.sources import Source, lines


def parse(message: Any) -> Record:
    """One decoded message. Its `topic`, where there is one, names the user and the device."""
    if member(message, "_type") != "location":
        return Skip.NOT_A_FIX
    levels = str(message.get("topic")).split("/")
    user, device = levels[-2:] if len(levels) >= 3 else (message.get("username"), message.get("device"))
    speed_kmh = number(message.get("vel"))
    return make_fix(
        message.get("tst"),
        message.get("lat"),
        message.get("lon"),
        accuracy_m=message.get("acc"),
        speed_mps=speed_kmh / 3.6 if speed_kmh else None,  # Android writes 0 for unknown
        user=user,
        device=device,
    )


def read_rec(source: Source) -> Iterator[Record]:
    """Each line is an arrival time, a topic and a message. One file holds one device, though not every line says so."""
    folders = source.path.resolve().parent.parts
    user, device = folders[-2:] if folders[-3:-2] == ("rec",) else _first_names(source)
    for record in _records(source):
        if not isinstance(record, Skip) and record.user is None:
            record.user, record.device = user, device
        yield record


def _records(source: Source) -> Iterator[Record]:
    for line in lines(source.text()):
        message = parse_line(line[line.find("{") :])
        yield Skip.DAMAGED if message is None else parse(message)


def _first_names(source: Source) -> tuple[str | None, str | None]:
    records = (parse(parse_line(line[line.find("{") :])) for line in source.first_lines)
    named = ((record.user, record.device) for record in records if not isinstance(record, Skip) and record.user)
    return next(named, (None, ""))
