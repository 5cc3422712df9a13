"""`underway demo`: one machine, on a Redis that is thrown away, fed by simulated travellers or by files."""

import asyncio
import logging
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from stream_app.dashboard.display import Display
from stream_app.engine.fixes import Fixes
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.replaying import replay_fixes
from stream_app.server.address import Address
from stream_app.server.launch import one_machine, operators_link, prepare
from stream_app.server.plan import Plan
from stream_app.server.running import run_site
from stream_app.server.site import Site
from stream_app.simulation import ZURICH, Phone, simulate
from stream_app.store.connection import Client, connect
from stream_app.store.input import InputStream
from stream_app.store.private import PrivateRedis
from stream_app.wire import Publish, to_messages

log = logging.getLogger("underway")
PREFIX = "demo"
SETTINGS = Settings(heartbeat_s=15)
DAYS = 14  # the clock runs fast, and fixes from the future are refused, so it starts this far back
MORNING, DAY_S = 7, 12 * 3600
HEAD_START_S = 1200  # played at once, so that there is something to see


def simulated_days(travellers: int) -> Iterator[Fixes]:
    today = datetime.now().replace(hour=MORNING, minute=0, second=0, microsecond=0)
    for day in range(DAYS):
        start_ms = 1000 * int((today - timedelta(days=DAYS - day)).timestamp())
        phone, stay_s = Phone(interval_s=5), (400, 1200)
        yield simulate(
            travellers, duration_s=DAY_S, start_ms=start_ms, city=ZURICH, phone=phone, stay_s=stay_s, seed=day
        ).fixes


class Player:
    """Plays recordings one after another, and keeps their time."""

    def __init__(self, recordings: Iterator[Fixes], speed: float, head_start_s: float) -> None:
        self._recordings, self._speed = map(Fixes.by_time, recordings), speed
        first = next(self._recordings)
        times_ms = first.rows["time"]
        early = int(np.searchsorted(times_ms, times_ms[0] + 1000 * head_start_s))
        self.head_start = first[:early]
        self._fixes: Fixes | None = first[early:]
        self._now_s: float = times_ms.item(early) / 1000

    def now_s(self) -> float:
        return self._now_s

    async def play(self, publish: Publish) -> None:
        while self._fixes is not None:
            times_ms, sent = self._fixes.rows["time"], 0
            async for count in replay_fixes(self._fixes, publish, self._speed):
                sent = min(sent + count, len(times_ms))
                self._now_s = times_ms.item(sent - 1) / 1000
            self._fixes = await asyncio.to_thread(next, self._recordings, None)
        log.info("Everything has been played. The dashboard stays until Ctrl-C.")
        await asyncio.Future()


async def demo(
    address: Address, display: Display, model: Model, files: Fixes | None, travellers: int, speed: float, check: bool
) -> None:
    """With `check`, stop once the beginning has been processed."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(address.listen())
        prepare(model)
        player = Player(iter([files]), speed, 0) if files else Player(simulated_days(travellers), speed, HEAD_START_S)
        private = PrivateRedis(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="underway-demo-"))))
        await stack.enter_async_context(private.running(durable=False))
        redis = await stack.enter_async_context(connect(private.url))
        publish, work = await one_machine(redis, PREFIX, model, Plan(SETTINGS))
        await publish(to_messages(player.head_start))
        url, kind = address.url(listener.getsockname()[1]), "replayed" if files else "simulated"
        site = Site(redis, PREFIX, publish, url, display=display, demo=kind, now_s=player.now_s)
        if not check:
            shown = "your files" if files else f"{travellers} simulated travellers"
            print(f"\nThe demo shows {shown} at {speed:g} times real time, and keeps nothing. Ctrl-C stops it.")
            print(f"\n  Dashboard  {await operators_link(site)}\n", flush=True)
        await run_site(site, listener, work, private.watch(), _processed(redis) if check else player.play(publish))


async def _processed(redis: Client) -> None:
    while (await InputStream(redis, PREFIX).oldest()).records:
        await asyncio.sleep(0.2)
