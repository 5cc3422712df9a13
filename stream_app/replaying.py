"""Plays recorded fixes as if phones were sending them."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

import numpy as np

from stream_app.engine.fixes import Fixes
from stream_app.engine.validation import Verdict, validate
from stream_app.wire import Publish, to_messages
from stream_app.worker.patience import patiently

CHUNK = 20_000
LONGEST_PAUSE_S = 5  # a night without fixes is skipped, not waited out


async def replay_fixes(fixes: Fixes, publish: Publish, speed: float | None = None) -> AsyncIterator[int]:
    """Publish oldest first, at `speed` times real time or else at once, and end each track. Yields counts sent."""
    ends = fixes.ends(validate(fixes.rows, time.time_ns() // 10**6) == Verdict.KEPT)
    rows = Fixes.joined([fixes, ends]).by_time()  # an end comes as soon as its track is over, ahead of any timer
    pauses_s = np.diff(rows.rows["time"], prepend=rows.rows["time"][:1]) / 1000 / (speed or np.inf)
    due_s = time.monotonic() + np.minimum(pauses_s, LONGEST_PAUSE_S).cumsum()
    sent = 0
    while sent < len(rows):
        await asyncio.sleep(max(due_s[sent] - time.monotonic(), 0))
        stop = min(int(np.searchsorted(due_s, time.monotonic() + 0.02)), sent + CHUNK)
        messages = to_messages(rows[sent:stop])
        await patiently(partial(publish, messages))
        yield stop - sent
        sent = stop
