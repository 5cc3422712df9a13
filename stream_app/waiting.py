"""Waiting for what another process does."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

Found = TypeVar("Found")
POLL_S = 0.05


async def until(look: Callable[[], Awaitable[Found]], most_s: float = math.inf) -> Found:
    """The first true answer, or the last false one."""
    deadline_s = time.monotonic() + most_s
    while not (found := await look()) and time.monotonic() < deadline_s:
        await asyncio.sleep(POLL_S)
    return found
