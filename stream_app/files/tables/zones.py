"""Local times to UTC, across the hours that daylight saving skips and repeats."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError
from stream_app.files.screening import NO_TIME_MS, is_time

QUARTER_MS = 900_000  # clocks change only on a quarter of an hour
MILLISECOND = timedelta(milliseconds=1)


def find_zone(name: str) -> tzinfo:
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", name.upper()):
        return timezone(int(offset[1] + "1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise UnderwayError(f"unknown time zone {name!r}: use --timezone Europe/Zurich or the like") from error


class Zone:
    """Reads a repeated hour as its first pass, until `unfold` has seen all the rows."""

    def __init__(self, name: str) -> None:
        self.zone = find_zone(name)
        self._repeats: dict[int, int] = {}  # for each repeated quarter in UTC, how much later its second pass is

    def to_utc(self, local_ms: Array) -> Array:
        """A time that the zone skips is no time."""
        if isinstance(self.zone, timezone):
            return local_ms - self.zone.utcoffset(None) // MILLISECOND
        quarters, index = np.unique(np.where(is_time(local_ms), local_ms // QUARTER_MS, 0), return_inverse=True)
        first, second = (np.array([self._offset_ms(q, fold) for q in quarters.tolist()], "i8") for fold in (0, 1))
        for i in np.flatnonzero(first > second):
            self._repeats[int(quarters[i] - first[i] // QUARTER_MS)] = int(first[i] - second[i])
        return np.where((first < second)[index], NO_TIME_MS, local_ms - first[index])

    def unfold(self, time_ms: Array, track: Array) -> None:
        """Move the rows that belong to the second pass of a repeated hour, going by their order in each track."""
        if not self._repeats:
            return
        order = np.flatnonzero(is_time(time_ms))
        order = order[np.argsort(track[order], kind="stable")]
        times, tracks = time_ms[order], track[order]
        doubtful = np.flatnonzero(np.isin(times // QUARTER_MS, list(self._repeats)))
        apart = (np.diff(tracks[doubtful]) != 0) | (np.abs(np.diff(times[doubtful])) > 8 * QUARTER_MS)
        for run in np.split(doubtful, np.flatnonzero(apart) + 1) if len(doubtful) else []:
            shift_ms = self._repeats[int(times[run[0]]) // QUARTER_MS]
            steps_back = np.flatnonzero(np.diff(times[run]) < -shift_ms // 60)  # more than a late fix does
            if len(steps_back) > 1 or run[-1] - run[0] >= len(run):
                day = datetime.fromtimestamp(times[run[0]] / 1000, self.zone)
                raise UnderwayError(
                    f"clocks went back on {day:%Y-%m-%d}, and the rows of the repeated hour are not in order: "
                    "export the times with their offsets, or give --timezone a fixed offset"
                )
            before, after = (
                abs(times[beside] - times[end])
                if 0 <= beside < len(times) and tracks[beside] == tracks[end]
                else np.inf
                for beside, end in ((run[0] - 1, run[0]), (run[-1] + 1, run[-1]))
            )
            if len(steps_back):
                time_ms[order[run[steps_back[0] + 1 :]]] += shift_ms
            elif after - shift_ms < min(before, shift_ms):  # one pass only: the one that its neighbours touch
                time_ms[order[run]] += shift_ms

    def _offset_ms(self, quarter: int, fold: int) -> int:
        wall = datetime(1970, 1, 1) + quarter * QUARTER_MS * MILLISECOND
        return (self.zone.utcoffset(wall.replace(fold=fold)) or timedelta()) // MILLISECOND
