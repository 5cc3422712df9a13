"""History out of Redis: as what the writers of `label` take, and as a data set for training."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.events import Segment
from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from stream_app.files.labelled import Labelled
from stream_app.files.screening import counted, log
from stream_app.store.archive import Archive
from stream_app.store.connection import Client
from stream_app.store.history import History
from stream_app.store.history_reader import NEVER, PAGE, Reader
from stream_app.store.retention import KEEP_FIX_DAYS

EXPIRED = f"Kafka workers keep fixes for {KEEP_FIX_DAYS} days: export sooner, or raise --keep-fix-days"
FEWEST_FIXES = 2

_segment = msgspec.json.Decoder(Segment).decode


class Exporter:
    def __init__(self, history: History, prefix: str) -> None:
        self._reader, self._archive = Reader(history), Archive(history, prefix)

    @classmethod
    async def open(cls, redis: Client, prefix: str) -> Self:
        if not await History.exists(redis, prefix):
            raise UnderwayError("this Redis holds no history: check --data, or --redis and --topic-prefix")
        return cls(await History.open(redis, prefix), prefix)

    async def history(self, users: Sequence[str], *, with_fixes: bool) -> Labelled:
        parts = []
        for user in users:
            segments = await self._segments(user)
            fixes = await self._archive.read(user) if with_fixes else Fixes.joined([])
            parts.append(part := _labelled(segments, fixes))
            if with_fixes and not len(fixes):
                raise UnderwayError(f"no fixes of {user!r} are left. {EXPIRED}" if segments else _nothing(user))
            if with_fixes and (bare := int((_fix_counts(part) == 0).sum())):
                log.warning("No fixes are left of %s of %r. %s", counted(bare, "segment"), user, EXPIRED)
        return await self._joined(parts)

    async def judged(self, users: Sequence[str]) -> Labelled:
        """The segments that a person has confirmed or corrected, and only their fixes. No `users` is everyone."""
        parts, bare = [], 0
        for user in users or await self._everyone():
            segments = [one for one in await self._segments(user) if one.detected_mode and one.mode != "unknown"]
            if segments:
                whole = _labelled(segments, await self._archive.read(user))
                usable = _fix_counts(whole) >= FEWEST_FIXES
                bare += int((~usable).sum())
                part = _labelled(
                    [one for one, is_usable in zip(whole.segments, usable, strict=True) if is_usable], whole.fixes
                )
                parts.append(replace(part, fixes=part.fixes[part.segment_of(part.fixes.rows) >= 0]))
        if not parts:
            raise UnderwayError("no segment has been confirmed or corrected: choose one in the dashboard's Day view")
        found = await self._joined(parts)
        if not found.segments:
            raise UnderwayError(f"no fixes are left of the {counted(bare, 'labelled segment')}. {EXPIRED}")
        if bare:
            log.warning("Left out %s with no fixes left. %s", counted(bare, "labelled segment"), EXPIRED)
        return found

    async def _segments(self, user: str) -> list[Segment]:
        found = [_segment(one.event) async for one in self._reader.all_segments(user, 0, NEVER)]
        if not (found or await self._reader.knows(user)):
            raise UnderwayError(_nothing(user))
        return found

    async def _everyone(self) -> list[str]:
        names: list[str] = []
        while page := await self._reader.users(names[-1] if names else "", PAGE):
            names += page
        return names

    async def _joined(self, parts: list[Labelled]) -> Labelled:
        """The model may have changed, and its modes with it."""
        segments = [segment for part in parts for segment in part.segments]
        used = [mode for segment in segments for mode in segment.probabilities or ()]
        modes = tuple(dict.fromkeys([*await self._reader.history.modes(), *used]))
        return Labelled(modes, Fixes.joined([part.fixes for part in parts]), [*segments], segments, is_history=True)


def write_dataset(labelled: Labelled, folder: Path) -> None:
    """The tables `points` and `labels`. Parquet keeps any name as it is."""
    import pyarrow as pa
    import pyarrow.parquet

    from stream_app.files.writers import rows
    from stream_app.files.writers.destination import writing

    labels = rows.segment_table(labelled).select(["user", "device", "start", "end", "mode", "detected_mode", "id"])
    points = pa.concat_tables(rows.fix_tables(labelled)).drop_columns(list(rows.FIX_FIELDS))
    for name, table in {"points": points, "labels": labels}.items():
        with writing(folder / f"{name}.parquet") as file:
            pyarrow.parquet.write_table(table, file)


def _labelled(segments: list[Segment], fixes: Fixes) -> Labelled:
    """Of one user. `Labelled` wants every segment's track among those of the fixes, and the segments in their order."""
    tracks = sorted({*fixes.tracks, *((segment.user, segment.device) for segment in segments)})
    segments = sorted(segments, key=lambda segment: (segment.device, segment.start))
    return Labelled((), Fixes.joined([Fixes.of(tracks, time=[]), fixes]).by_track(), [*segments], segments)


def _fix_counts(labelled: Labelled) -> Array:
    """For each segment."""
    return np.bincount(labelled.segment_of(labelled.fixes.rows) + 1, minlength=len(labelled.segments) + 1)[1:]


def _nothing(user: str) -> str:
    return f"there is no history of {user!r}: check the name, which the dashboard's Status view lists"
