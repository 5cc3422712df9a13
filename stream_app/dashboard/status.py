"""How the workers are doing."""

from collections import Counter

import msgspec

from stream_app.store.pulse import STEP_S, Pulse
from stream_app.store.size import Size


class Status(msgspec.Struct):
    """The last ten minutes, in steps of `step_s`, the oldest first. A partition with no worker has a null lag."""

    step_s: int
    fixes: list[int]
    segments: list[int]
    rejected: list[int]
    rejected_by_reason: dict[str, int]
    lag_by_partition: dict[int, int | None]
    storage: Size


async def status_of(pulse: Pulse, storage: Size) -> Status:
    steps, lags = await pulse.read()
    reasons = [
        Counter({name.removeprefix("rejected:"): count for name, count in step.items() if name.startswith("rejected:")})
        for step in steps
    ]
    return Status(
        step_s=STEP_S,
        fixes=[step["fixes"] for step in steps[:-1]],
        segments=[step["segments"] for step in steps[:-1]],
        rejected=[step.total() for step in reasons[:-1]],
        rejected_by_reason=dict(sum(reasons, Counter()).most_common()),
        lag_by_partition=dict(sorted(lags.items())),
        storage=storage,
    )
