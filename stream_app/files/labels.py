"""Tables of true modes, for training and evaluation."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError
from stream_app.files.hints import NO_HINTS, Hints
from stream_app.files.screening import Skip, Skipped, clean_name, is_time, loosely, note_similar
from stream_app.files.sources import Source, opened, table_named
from stream_app.files.tables import cells, stored
from stream_app.files.tables.columns import USER, Batch, Roles, plain
from stream_app.files.tables.times import Clock, with_clock

USUAL = {
    "start": "start starttime startedat startutc starttimestamp startms begin from startdatetime startdate",
    "end": "end endtime finishedat endedat endutc endtimestamp endms finish stop to until enddatetime enddate",
    "mode": "mode transportationmode transportmode travelmode modeoftransport label activity transport",
    "date": "date day",
    "start_date": "startdate",
    "end_date": "enddate",
    "user": f"{USER} id",
}
NEEDED = dict.fromkeys(("start", "end", "mode"), ())


class Labels(NamedTuple):
    """One entry for each label, in the order of the file."""

    user: Array
    start: Array  # epoch milliseconds
    end: Array
    mode: Array  # in lower case


def read_labels(folder: Path, hints: Hints = NO_HINTS) -> Labels:
    """The labels of a data set: its table named `labels`, or each GeoLife user's `labels.txt`.

    What is left out is counted in warnings on the logger `underway`.
    """
    if not folder.is_dir():
        raise UnderwayError(f"{folder} is not a folder: name one that holds the tables `points` and `labels`")
    if table := table_named("labels", folder):
        files = {table: hints._replace(user=hints.user or "points")}  # as `read_fixes` calls rows that name nobody
    else:
        found = sorted(folder.rglob("labels.txt"))
        files = {path: Hints(user=path.resolve().parent.name, timezone="UTC") for path in found}
    skipped, parts = Skipped(), []
    for path, own in files.items():
        left_out = Skipped()
        with opened(path) as source:
            parts += _usable(source, own, left_out)
        skipped.include(left_out, str(path))
    if not parts:
        raise UnderwayError(f"{folder} has no labels: add labels.csv with the columns user, start, end and mode")
    skipped.report()
    labels = _joined(parts)
    note_similar(np.unique(labels.user).tolist())
    return labels


def _usable(source: Source, hints: Hints, skipped: Skipped) -> list[Labels]:
    # The flag names the column of the points, which the labels may call something else.
    roles = Roles({**USUAL, "user": f"{plain(hints.user_column or '')} {USUAL['user']}"}, NEEDED, {})

    def read(clock: Clock) -> Labels | None:
        parts = [_convert(batch, clock, hints) for batch in stored.batches(source, roles)]
        return _unfolded(_joined(parts), clock) if parts else None

    if (labels := with_clock(read, hints)) is None:
        return []
    timed = is_time(labels.start) & is_time(labels.end)
    if not timed.any():
        raise UnderwayError("no usable times: give each start and end as a date with a time of day, or an epoch time")
    skipped.add_rows(Skip.NO_TIME, ~timed)
    skipped.add_rows("with the end before the start", timed & (labels.end < labels.start))
    skipped.add_rows("without a mode", timed & (labels.mode == ""))
    usable = timed & (labels.end >= labels.start) & (labels.mode != "")
    return [Labels(*(column[usable] for column in labels))] if usable.any() else []


def _convert(batch: Batch, clock: Clock, hints: Hints) -> Labels:
    start, end = (clock.read(batch[role], batch.get(f"{role}_date") or batch.get("date")) for role in ("start", "end"))
    users, user_index = cells.names(batch.get("user"), len(start))
    modes, mode_index = cells.names(batch["mode"], len(start))
    return Labels(
        np.array([user or clean_name(hints.user or "") for user in users], str)[user_index],
        start,
        end,
        np.array([loosely(mode) for mode in modes], str)[mode_index],
    )


def _unfolded(labels: Labels, clock: Clock) -> Labels:
    times = np.column_stack([labels.start, labels.end])
    if clock.zone:
        clock.zone.unfold(times.ravel(), np.unique(labels.user, return_inverse=True)[1].repeat(2))
    return labels._replace(start=times[:, 0], end=times[:, 1])


def _joined(parts: list[Labels]) -> Labels:
    return Labels(*map(np.concatenate, zip(*parts, strict=True)))
