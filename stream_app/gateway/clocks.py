"""Repairs two known faults of phones' clocks, where the repaired time lands just before the fix arrived."""

from msgspec.structs import asdict

from stream_app.engine.validation import CLOCK_SKEW_MS
from stream_app.wire import LEAST_MILLISECONDS, End, Fix

SHIFTS_S = {"week_rollover": 1024 * 7 * 86_400, "epoch_2001": 978_307_200}
BACKLOG_S = 7 * 86_400


class RepairedFix(Fix, kw_only=True, omit_defaults=True, gc=False):
    repaired: str


def seconds(item: Fix | End) -> float:
    time = item.time if isinstance(item.time, float) else item.time.timestamp()
    return time if time < LEAST_MILLISECONDS else time / 1000


def repaired(fix: Fix, arrival_s: float) -> Fix:
    time_s = seconds(fix)
    if time_s < arrival_s - BACKLOG_S:
        for fault, shift_s in SHIFTS_S.items():
            if -CLOCK_SKEW_MS / 1000 <= arrival_s - time_s - shift_s <= BACKLOG_S:
                fix.time = time_s + shift_s
                return RepairedFix(**asdict(fix), repaired=fault)
    return fix
