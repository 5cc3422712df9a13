"""What history costs a worker, how long the API takes, and how smooth the map is.

Run `python -m benchmarks.dashboard worker|api|map [MODEL]` after `make setup`.
"""

import asyncio
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from playwright.sync_api import sync_playwright

from scripts import services
from stream_app.engine.loading import load_model
from stream_app.simulation import Phone, simulate
from stream_app.store.connection import connect
from stream_app.store.history import History
from stream_app.wire import Message, to_messages
from stream_app.worker.partition import Partition, Setup, warm_up
from tests.browser import QUIET
from tests.dashboard.conftest import serving
from tests.dashboard.samples import live, segment

BATCH = 5000
TRACKS = 5000
MODES = ["walk", "bike", "bus", "car", "rail", "still"]
FRAME_GAPS = """() => new Promise((done) => {
  const times = [];
  const frame = (now) => (times.push(now) && now - times[0] < 10000 ? requestAnimationFrame(frame) : done(times));
  requestAnimationFrame(frame);
}).then((times) => times.slice(1).map((time, i) => time - times[i]))"""


async def cpu_s(redis: Any) -> float:
    """Of this process and Redis together."""
    used = await redis.info("cpu")
    return float(time.process_time() + used["used_cpu_user"] + used["used_cpu_sys"])


async def worker(url: str, travellers: int, interval_s: int) -> None:
    """Run a partition over a backlog, then write what it published to an empty history, commit by commit."""
    model = load_model(Path(sys.argv[2]) if sys.argv[2:] else None)
    warm_up(model)
    fixes = simulate(travellers, duration_s=3600, phone=Phone(interval_s=interval_s)).fixes
    now_ms = int(time.time() * 1000)
    log: list[Any] = [
        SimpleNamespace(offset=offset, timestamp=now_ms, key=message.key, value=message.value)
        for offset, message in enumerate(to_messages(fixes.by_time()))
    ]
    outboxes: list[Sequence[Message]] = []

    async def publish(messages: Sequence[Message]) -> None:
        outboxes.append(messages)

    async with connect(url) as redis:
        partition = await Partition.open(Setup(redis, f"whole-{interval_s}", model, publish), 0)
        await partition.process(log[:BATCH], BATCH)
        outboxes.clear()
        begun_s = await cpu_s(redis)
        for start in range(BATCH, len(log), BATCH):
            await partition.process(log[start : start + BATCH], min(start + BATCH, len(log)))
        whole_s, count = await cpu_s(redis) - begun_s, len(log) - BATCH
        print(f"A fix every {interval_s} s, and an event for every {count / sum(map(len, outboxes)):.0f} fixes")
        for behind in (False, True):
            history, begun_s = await History.open(redis, f"alone-{interval_s}-{behind}", 30), await cpu_s(redis)
            history.behind = behind
            for number, outbox in enumerate(outboxes):
                await history.record(outbox)
                if number % round(len(outboxes) / whole_s) == 0:  # a worker's chores come once a second
                    await history.note({})
            own_us = 1e6 * (await cpu_s(redis) - begun_s) / count
            print(f"  history, {'in a backlog' if behind else 'caught up'}: {own_us:.2f} µs a fix")
    print(f"  the whole partition, caught up: {1e6 * whole_s / count:.2f} µs a fix")


def api(url: str) -> None:
    for users, each in ((100, 600), (1000, 600), (10, 6000)):
        with serving(url, f"api-{users}") as web:
            before = web.run(web.redis.info("memory"))["used_memory"]
            for user in map(str, range(users)):
                web.record(live(user), *(segment(user, 72 * n, MODES[n % 6]) for n in range(each)))
            size = (web.run(web.redis.info("memory"))["used_memory"] - before) / users / each
            print(f"{users} users with {each} segments, {size:.0f} bytes for each")
            client = web.client()
            for query in ("segments?user=1", "feed", "live", "totals", "totals?user=1", "devices", "status"):
                begun_s = web.run(cpu_s(web.redis))
                for _ in range(20):
                    client.get(query).raise_for_status()
                print(f"  {query:16} {1000 * (web.run(cpu_s(web.redis)) - begun_s) / 20:.1f} ms of CPU")


def smoothness(url: str) -> None:
    """Every track moves each second, which is sixty times the usual rate, and all are in view."""
    chance = random.Random(0)
    homes = [(chance.gauss(47.37, 0.04), chance.gauss(8.54, 0.07)) for _ in range(TRACKS)]

    def positions() -> list[Message]:
        moved = [(lat + chance.gauss(0, 0.001), lon + chance.gauss(0, 0.001)) for lat, lon in homes]
        return [live(str(n), MODES[n % 6], lat=lat, lon=lon) for n, (lat, lon) in enumerate(moved)]

    with serving(url, "map") as web, sync_playwright() as playwright:

        async def move() -> None:
            while True:
                await web.history.record(positions())
                await asyncio.sleep(1)

        moving = asyncio.run_coroutine_threadsafe(move(), web.loop)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        web.sign_in(page)
        page.wait_for_selector(f".summary :text('of {TRACKS:,} devices')")
        page.get_by_label("Fit everything").first.click()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        gaps_ms = sorted(page.evaluate(FRAME_GAPS))
        used = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        moving.cancel()
    rate, slow_ms = 1000 / statistics.mean(gaps_ms), gaps_ms[len(gaps_ms) * 95 // 100]
    cpu_ms = 1000 * used["TaskDuration"] / len(gaps_ms)
    print(f"{rate:.0f} frames a second, 95% within {slow_ms:.0f} ms; {cpu_ms:.1f} ms of the page's thread for each")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, services.Redis(Path(folder)) as server:
        if sys.argv[1] == "worker":
            for travellers, interval_s in ((300, 1), (10_000, 30)):
                asyncio.run(worker(server.url, travellers, interval_s))
        else:
            {"api": api, "map": smoothness}[sys.argv[1]](server.url)
