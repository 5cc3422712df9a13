"""Which rows cannot be fixes at all, and the names of everything else that can befall a fix."""

from enum import IntEnum

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Kind

EARLIEST_MS = 631_152_000_000  # 1990
LATEST_MS = 4_102_444_800_000  # 2100
CLOCK_SKEW_MS = 300_000


class Verdict(IntEnum):
    """What became of a row. From `LATE` on, the sender is told."""

    KEPT = 0
    DUPLICATE = 1
    REPEATED = 2
    COARSE = 3
    OUTLIER = 4
    LATE = 5
    INVALID_POSITION = 6
    INVALID_TIME = 7
    FUTURE_TIME = 8


EXPLANATIONS = {
    Verdict.DUPLICATE: "the track has another fix in the same half second",
    Verdict.REPEATED: "the last position was sent again with a new time",
    Verdict.COARSE: "the reported accuracy is too poor",
    Verdict.OUTLIER: "the position is out of reach of its neighbours",
    Verdict.LATE: "the track has moved on by more than the reorder window, or the fix was sent twice",
    Verdict.INVALID_POSITION: "lat must be within ±90 and lon within ±180, and they cannot both be 0",
    Verdict.INVALID_TIME: "time must lie between the years 1990 and 2100",
    Verdict.FUTURE_TIME: "time is more than five minutes after the fix arrived",
}


def validate(rows: Array, arrival_ms: Array | int = LATEST_MS) -> Array:
    """A `Verdict` for each row, from the row alone."""
    time, lat, lon = rows["time"], rows["lat"], rows["lon"]
    is_fix = rows["kind"] == Kind.FIX
    on_earth = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    verdicts = np.zeros(len(rows), "u1")
    verdicts[is_fix & (time > arrival_ms + CLOCK_SKEW_MS)] = Verdict.FUTURE_TIME
    verdicts[(time < EARLIEST_MS) | (time > LATEST_MS)] = Verdict.INVALID_TIME
    verdicts[is_fix & ~on_earth] = Verdict.INVALID_POSITION
    return verdicts
