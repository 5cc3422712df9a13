"""Puts plans, motion and phones together into labelled fixes."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from random import Random
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, compiled
from stream_app.engine.fixes import FIX, Fixes
from stream_app.engine.geo import METRES_PER_DEGREE, wrapped
from stream_app.errors import UnderwayError
from stream_app.simulation.motion import CITY_RADIUS_M, STRETCH, travel
from stream_app.simulation.phones import CLEAN, HABITS, Phone, observe
from stream_app.simulation.plans import Stretch, day
from stream_app.simulation.styles import NUMBERS, RANGES, STYLES, Range

START_MS = 1_780_300_800_000  # 2026-06-01T08:00:00Z
ZURICH = (47.3769, 8.5417)


class Label(NamedTuple):
    user: str
    start: int  # epoch milliseconds
    end: int
    mode: str  # walk, bike, bus, car, rail or still


class Recording(NamedTuple):
    fixes: Fixes
    """One track after another. `by_time` interleaves them as they would come live."""

    labels: list[Label]


def simulate(
    travellers: int,
    *,
    duration_s: float,
    start_ms: int = START_MS,
    city: tuple[float, float] | None = None,
    phone: Phone | Callable[[Random], Phone] = CLEAN,
    stay_s: Range = (400, 3600),
    seed: int = 0,
) -> Recording:
    """Travellers who live through trips and stays. All are under way at the start.

    `city` is a latitude and longitude; without one they are scattered over the world. `phone` is everyone's phone,
    or a function that draws one for each. A traveller is the same however many others there are.
    """
    tracks, parts, labels = [], [np.empty(0, FIX)], []
    for number in range(travellers):
        random, user = Random(seed << 32 | number), f"sim-{number + 1:04}"
        plan = day(random, round(duration_s), stay_s)
        centre = city or (random.uniform(-55, 65), random.uniform(-180, 180))
        own = phone if isinstance(phone, Phone) else phone(random)
        path = travel(_stretches(plan, halts=False), RANGES, CITY_RADIUS_M / 2.5, random.getrandbits(32))
        tracks.append((user, ""))
        parts.append(_fixes(observe(path, np.array([own], HABITS)), number, start_ms, *centre))
        labels += _labels(plan, user, start_ms)
    return Recording(Fixes(tracks, np.concatenate([part.view("u1") for part in parts]).view(FIX)), labels)


def journey(
    plan: Sequence[Stretch],
    *,
    start_ms: int = START_MS,
    origin: tuple[float, float] = ZURICH,
    phone: Phone = CLEAN,
    user: str = "sim-0001",
    device: str = "",
    seed: int = 0,
) -> Recording:
    """One scripted journey: pairs of a style and its seconds. A style is a mode, `still`, or any other in `STYLES`."""
    if unknown := [style for style, _ in plan if style not in STYLES]:
        raise UnderwayError(f"cannot simulate {unknown[0]!r}: choose from {', '.join(STYLES)}")
    path = travel(_stretches(plan, halts=True), RANGES, 0.0, seed)
    rows = _fixes(observe(path, np.array([phone], HABITS)), 0, start_ms, *origin)
    return Recording(Fixes([(user, device)], rows), _labels(plan, user, start_ms))


def _stretches(plan: Sequence[Stretch], *, halts: bool) -> Array:
    """A stretch ends at a standstill when another mode follows it. `halts` says whether the last one does."""
    modes = [STYLES[style].mode for style, _ in plan]
    rows = [
        (NUMBERS[style], round(length_s), halts if i + 1 == len(plan) else modes[i + 1] != modes[i])
        for i, (style, length_s) in enumerate(plan)
    ]
    return np.array(rows, STRETCH)


def _labels(plan: Sequence[Stretch], user: str, start_ms: int) -> list[Label]:
    labels = []
    for mode, stretches in groupby(plan, lambda stretch: STYLES[stretch[0]].mode):
        end_ms = start_ms + 1000 * sum(round(length_s) for _, length_s in stretches)
        labels.append(Label(user, start_ms, end_ms, mode))
        start_ms = end_ms
    return labels


@compiled
def _fixes(sights: Array, track: int, start_ms: int, lat: float, lon: float) -> Array:
    rows = np.zeros(len(sights), FIX)
    for i in range(len(rows)):
        row, sight = rows[i], sights[i]
        row.track, row.time, row.accuracy_m = track, start_ms + 1000 * sight.second, sight.accuracy_m
        row.lat = min(max(lat + sight.north_m / METRES_PER_DEGREE, -90), 90)
        row.lon = wrapped(lon + sight.east_m / METRES_PER_DEGREE / math.cos(math.radians(lat)))
        row.speed_mps = row.utc_offset_s = np.nan
    return rows
