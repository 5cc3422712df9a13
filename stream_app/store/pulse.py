"""Recent throughput, lag and rejections of all workers together, for the dashboard. It names no users."""

import time
from collections import Counter
from collections.abc import Mapping

from stream_app.store.connection import Client

STEP_S = 5
STEPS = 120
FRESH_S = 30  # a partition that has not reported for this long has no worker

# Counts go to a hash for each step, which expires. Lags are a partition's number, then its lag and the time.
ADD = """
for i = 4, #ARGV, 2 do redis.call('HINCRBY', KEYS[1], ARGV[i], ARGV[i + 1]) end
redis.call('EXPIRE', KEYS[1], ARGV[1])
if ARGV[2] ~= '' then
  redis.call('HSET', KEYS[2], ARGV[2], ARGV[3] .. ' ' .. redis.call('TIME')[1])
  redis.call('EXPIRE', KEYS[2], ARGV[1])
end
"""
READ = """
local found = {redis.call('TIME')[1]}
for i, key in ipairs(KEYS) do found[i + 1] = redis.call('HGETALL', key) end
return found
"""


class Pulse:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._base = f"{{{prefix}}}:pulse:"
        self._add, self._read = redis.register_script(ADD), redis.register_script(READ)

    async def add(self, counts: Mapping[str, int], partition: int | None = None, lag: int = 0) -> None:
        keys = [f"{self._base}{int(time.time() // STEP_S)}", f"{self._base}lags"]
        pairs = [part for pair in counts.items() for part in pair]
        await self._add(keys, [STEP_S * (STEPS + 1), "" if partition is None else partition, lag, *pairs])

    async def read(self) -> tuple[list[Counter[str]], dict[int, int | None]]:
        """Each step's counts, up to the unfinished one; and each partition's lag, or None if it has no worker."""
        last = int(time.time() // STEP_S)
        names = ["lags", *range(last - STEPS, last + 1)]
        now_s, *found = await self._read([f"{self._base}{name}" for name in names])
        reports, *steps = [dict(zip(flat[::2], flat[1::2], strict=True)) for flat in found]
        lags: dict[int, int | None] = {}
        for partition, report in reports.items():
            lag, then_s = map(int, report.split())
            lags[int(partition)] = lag if int(now_s) - then_s < FRESH_S else None
        return [Counter({name.decode(): int(count) for name, count in step.items()}) for step in steps], lags
