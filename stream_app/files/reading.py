"""Files and folders to fixes. A file's content, not its name, says what format it has."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from stream_app.files.formats import google, json_stream, overland, owntracks
from stream_app.files.hints import NO_HINTS, Hints
from stream_app.files.records import collect, member
from stream_app.files.screening import (
    NoFixesError,
    Skipped,
    clean_name,
    counted,
    keep,
    log,
    note_similar,
    screen,
)
from stream_app.files.sources import STDIN, SUFFIXES, Source, bare, files_under, opened, shown
from stream_app.wire import MAX_NAME_CHARACTERS

ARCHIVES = (b"PK\x03\x04", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd", b"\xd0\xcf\x11\xe0")
REC_LINE = re.compile(r'\d{4}-\S+Z\s+\S+\s+\{.*"_type"')
MOST_NAMED = 5  # files that are passed over


def read_fixes(paths: Sequence[Path], hints: Hints = NO_HINTS) -> Fixes:
    """All the usable fixes in some files and folders, in the order in which they are stored.

    What is left out is counted in warnings on the logger `underway`.
    """
    files, skipped, passed = input_files(paths), Skipped(), list[NoFixesError]()
    parts = _read_each(files, set(paths), hints, skipped, passed)
    fixes = next(parts, None) if len(files) == 1 else Fixes.joined(parts)
    if not fixes:
        raise NoFixesError(f"no file holds fixes; the first is {passed[0]}")
    for error in passed[:MOST_NAMED]:
        log.warning("Passed over %s", error)
    if passed[MOST_NAMED:]:
        log.warning("Passed over %s without fixes", counted(len(passed) - MOST_NAMED, "more file"))
    skipped.report()
    note_similar(user for user, _ in fixes.tracks)
    return fixes


def input_files(paths: Sequence[Path]) -> list[Path]:
    """Each file that the paths stand for, once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            everything = list(files_under(path))
            found = [file for file in everything if bare(file).suffix.lower() in SUFFIXES]
            if not found:
                raise NoFixesError(f"{path} has no track files: Underway looks for {', '.join(SUFFIXES)}")
            if others := sorted(set(everything) - set(found)):
                log.warning("Passed over %s of other kinds (first %s)", counted(len(others), "file"), others[0])
        for file in found:
            files.setdefault(file.resolve(), file)
    if not files:
        raise NoFixesError("no file is given: name one")
    return list(files.values())


def read_file(path: Path, hints: Hints, skipped: Skipped) -> Fixes:
    """One file's usable fixes. Tracks that name nobody have the empty user."""
    with opened(path) as source:
        fixes = _parse(source, hints, skipped)
        return keep(fixes, screen(fixes, skipped))


def named(fixes: Fixes, user: str) -> Fixes:
    """Give the tracks that name nobody to `user`."""
    tracks = [(own or clean_name(user), device) for own, device in fixes.tracks]
    renamed = Fixes(tracks, fixes.rows)
    return renamed if len(set(tracks)) == len(tracks) else Fixes.joined([renamed])


def _read_each(
    files: list[Path], given: set[Path], hints: Hints, skipped: Skipped, passed: list[NoFixesError]
) -> Iterator[Fixes]:
    stems = Counter(bare(file).stem for file in files)
    for file in files:
        left_out = Skipped()
        try:
            fixes = read_file(file, hints, left_out)
        except NoFixesError as error:
            if file in given:
                raise
            passed.append(error)
            continue
        skipped.include(left_out, shown(file))
        user = hints.user or _default_user(file, stems)[-MAX_NAME_CHARACTERS:]
        if len({bool(name) for name, _ in fixes.tracks}) == 2 and not hints.user:
            log.warning("Some rows of %s name no user: they are labelled as %r, or as --user says", shown(file), user)
        yield named(fixes, user)


def _default_user(file: Path, stems: Counter[str]) -> str:
    """The file's name, with its folder where it is not unique: two people's track.gpx must not become one track."""
    if partition := re.search(r"(?:^|/)user(?:_id)?=([^/]+)/", file.as_posix()):  # as Spark and Arrow name folders
        return unquote(partition[1])
    if file == STDIN:
        return "stdin"
    return bare(file).stem if stems[bare(file).stem] == 1 else file.as_posix()


def _parse(source: Source, hints: Hints, skipped: Skipped) -> Fixes:
    """Each format's library is imported when it is needed: most take longer to load than a small file to read."""
    if source.head.startswith(ARCHIVES) or source.head[257:262] == b"ustar":
        raise UnderwayError("it is an archive or a workbook: unpack it and name the folder, or save the sheet as CSV")
    first = source.first_lines[0]
    if source.head[8:12] == b".FIT":
        from stream_app.files.formats import fit

        return collect(fit.read(source), skipped)
    if first.startswith("<"):
        from stream_app.files.formats import gpx

        return gpx.read(source, skipped)
    if first.lower().startswith("geolife trajectory"):
        from stream_app.files.formats import geolife

        return geolife.read(source)
    if any(map(REC_LINE.match, source.first_lines[:3])):
        return collect(owntracks.read_rec(source), skipped)
    if json_stream.is_json(source) and (fixes := _parse_export(source, skipped)) is not None:
        return fixes
    from stream_app.files.tables import points, stored

    return points.fixes_of(lambda roles: stored.batches(source, roles), hints)


def _parse_export(source: Source, skipped: Skipped) -> Fixes | None:
    """JSON from an app that Underway knows. Any other is a table."""
    name = json_stream.list_name(source)
    if name == "timelineObjects":
        raise NoFixesError("it holds Google's conclusions, not fixes: use Records.json from the same export")
    if name in ("semanticSegments", "rawSignals"):
        segments, signals = (json_stream.records(source, name) for name in ("semanticSegments", "rawSignals"))
        return google.read_timeline(segments, signals, skipped)
    sample = [record for record in islice(json_stream.records(source, name), 100) if type(record) is dict]
    keys = {key for record in sample for key in record}
    records = json_stream.records(source, name)
    if "_type" in keys and keys & {"tst", "topic"}:
        return collect(map(owntracks.parse, records), skipped)
    if "latitudeE7" in keys:
        return collect(map(google.parse_record, records), skipped)
    if "startTime" in keys and keys & {"timelinePath", "visit", "activity"}:
        return google.read_timeline(records, [], skipped)
    is_overland = name == "locations" or any(member(record, "properties", "battery_state") for record in sample)
    if is_overland and "properties" in keys:
        return collect(map(overland.parse_feature, records), skipped)
    return None
