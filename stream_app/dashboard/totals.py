"""The modal split, with estimated emissions."""

from collections.abc import Mapping

import msgspec

from stream_app.dashboard.display import Display


class ModeTotal(msgspec.Struct):
    mode: str
    segments: int
    distance_m: int
    duration_s: float
    co2_g_per_km: float | None
    co2_g: float | None


class Totals(msgspec.Struct):
    """The longest distance first. A mode with no emission factor has null emissions."""

    modes: list[ModeTotal]
    co2_source: str


def totals_of(sums: Mapping[str, tuple[int, int, int]], display: Display) -> Totals:
    """From each mode's segments, metres and milliseconds."""
    factors, modes = display.factors(), []
    for mode, (segments, metres, milliseconds) in sums.items():
        factor = factors.get(mode)
        grams = None if factor is None else round(factor * metres / 1000, 1)
        modes.append(ModeTotal(mode, segments, metres, milliseconds / 1000, factor, grams))
    return Totals(sorted(modes, key=lambda total: (-total.distance_m, total.mode)), display.source())
