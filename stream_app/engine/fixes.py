"""The engine's input: fixes of many tracks, in columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from stream_app.engine.compiled import Array

Track: TypeAlias = tuple[str, str]  # user, device


class Kind(IntEnum):
    """What a row is. The values are stored in Redis."""

    FIX = 0
    END = 1  # closes what is open, unless the track has a fix newer than the row's time


FIX = np.dtype(
    [
        ("track", "i4"),  # index into Fixes.tracks
        ("kind", "u1"),
        ("time", "i8"),  # epoch milliseconds
        ("lat", "f8"),
        ("lon", "f8"),
        ("accuracy_m", "f4"),  # NaN when not reported, like the next two
        ("speed_mps", "f4"),
        ("utc_offset_s", "f4"),
        ("silent_s", "f4"),  # of an END: how long nothing has come; infinite when the sender ended the track
    ]
)


@dataclass(frozen=True)
class Fixes:
    """Rows of `FIX`, in order of arrival, and the tracks that they belong to."""

    tracks: Sequence[Track]
    rows: Array

    @classmethod
    def of(cls, tracks: Sequence[Track], *, time: ArrayLike, **columns: ArrayLike) -> Self:
        """Build from columns named as in `FIX`. With one track, `track` can be left out."""
        rows = np.zeros(np.size(time), FIX)
        unreported = dict.fromkeys(("accuracy_m", "speed_mps", "utc_offset_s"), np.nan)
        with np.errstate(over="ignore"):  # too large for 32 bits becomes infinite, which the filter understands
            for name, values in {"time": time, **unreported, **columns}.items():
                rows[name] = values
        return cls(tracks, rows)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """All the parts' rows, one part after another, with equal tracks made one. Holds one part at a time."""
        numbers: dict[Track, int] = {}
        stored = bytearray()
        for part in parts:
            renumbered = np.array([numbers.setdefault(track, len(numbers)) for track in part.tracks], "i4")
            first = len(stored)
            stored += np.ascontiguousarray(part.rows).view("u1").data
            np.frombuffer(stored, FIX, offset=first)["track"] = renumbered[part.rows["track"]]
        return cls(list(numbers), np.frombuffer(stored, FIX))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | Array) -> Self:
        return type(self)(self.tracks, self.rows[index])

    def by_time(self) -> Self:
        """Oldest first, with tracks interleaved as they would be live."""
        return self[np.argsort(self.rows["time"], kind="stable")]

    def by_track(self) -> Self:
        """One track after another, each oldest first."""
        return self[np.lexsort((self.rows["time"], self.rows["track"]))]

    def ends(self, among: Array | bool = True) -> Self:
        """A row for each track that ends it after its newest fix, of those that `among` marks."""
        nothing = np.iinfo("i8").min
        newest = np.full(len(self.tracks), nothing)
        np.maximum.at(newest, self.rows["track"].astype("i8"), np.where(among, self.rows["time"], nothing))
        present = np.flatnonzero(newest > nothing)
        return self.of(self.tracks, track=present, time=newest[present], kind=Kind.END, silent_s=np.inf)
