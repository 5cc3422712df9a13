"""A step joins two consecutive fixes of a track. Steps are what is scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_app.engine.compiled import Array, compiled
from stream_app.engine.geo import metres

LONGEST_STEP_S = 1200  # a longer gap lies between two trips
HEAVIEST_STEP_S = 120
MOVING_MPS = 0.5  # net, over the minute around a step
BEIJING_LAT, BEIJING_LON = (39.4, 40.4), (115.8, 117.0)


@dataclass(frozen=True)
class Steps:
    """Step i goes from `fixes[i]` to `fixes[i + 1]`."""

    fixes: Array
    middles_ms: Array
    durations_s: Array
    lengths_m: Array
    moving: Array

    @classmethod
    def of(cls, fixes: Array) -> Self:
        times, steps = np.ascontiguousarray(fixes["time"]), np.arange(len(fixes) - 1)
        middles_ms = (times[:-1] + times[1:]) // 2
        before = np.minimum(np.searchsorted(times, middles_ms - 30_000), steps)
        after = np.maximum(np.searchsorted(times, middles_ms + 30_000, "right") - 1, steps + 1)
        moving = distances_m(fixes, before, after) >= MOVING_MPS * (times[after] - times[before]) / 1000
        return cls(fixes, middles_ms, np.diff(times) / 1000, distances_m(fixes, steps, steps + 1), moving)

    @property
    def weights_s(self) -> Array:
        return np.minimum(self.durations_s, HEAVIEST_STEP_S)


@compiled
def distances_m(fixes: Array, origins: Array, destinations: Array) -> Array:
    """Between the fixes at two arrays of indices."""
    result = np.empty(len(origins))
    for i in range(len(origins)):
        result[i] = metres(fixes[origins[i]], fixes[destinations[i]])
    return result


def in_beijing(fixes: Array) -> Array:
    (south, north), (west, east), lat, lon = BEIJING_LAT, BEIJING_LON, fixes["lat"], fixes["lon"]
    return (lat > south) & (lat < north) & (lon > west) & (lon < east)
