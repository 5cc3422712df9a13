"""Corrections, preferences and erasure, and the archive of fixes."""

import asyncio
import time

import numpy as np
import pytest

from stream_app.engine.core import Engine
from stream_app.engine.fixes import Fixes
from stream_app.engine.loading import load_model
from stream_app.simulation import NASTY, START_MS, Phone, journey, simulate
from stream_app.store.archive import Archive
from stream_app.store.history import History
from stream_app.store.history_reader import Reader
from stream_app.store.partitions import Fenced
from stream_app.store.tokens import Tokens
from stream_app.wire import Correct, Erase, Message, Preferences, encode, to_messages
from tests.support import distinct, events_of
from tests.worker.bench import Crash

NAME = 'k*m "[1]" \\ é'  # text that means something in a pattern
OTHERS = simulate(4, duration_s=1500, phone=Phone(interval_s=5), seed=2).fixes


def trip(hours=0, user=NAME, **options):
    return journey(
        [("walk", 300), ("motorway", 900)], user=user, start_ms=START_MS + hours * 3_600_000, **options
    ).fixes


def control(record, user=NAME):
    return [Message("fixes", user.encode(), encode(record))]


async def finish(bench, count=10**9, **changes):
    """Process the whole log, with a new owner for each batch and after each crash."""
    while True:
        try:
            if (partition := await bench.open(**changes)).offset == len(bench.log):
                return
            await bench.advance(partition, count)
        except Crash:
            pass


async def all_of_redis(redis, prefix):
    await redis.config_set("rdbcompression", "no")
    return b"".join([key + await redis.dump(key) for key in await redis.keys(f"{{{prefix}*")])


@pytest.mark.parametrize("count", [10**9, 97])
def test_a_correction_is_the_next_revision_and_updates_the_totals(bench, moisp, count):
    drive = max(events_of(moisp, trip())[:-1], key=lambda segment: segment.distance_m)
    bench.append(control(Correct(id=drive.id, mode="rail")))  # too early
    bench.append_ended(trip())
    for mode in ("rail", "rail", "still", "horse", "air"):
        bench.append(control(Correct(id=drive.id, mode=mode)))
    bench.append(control(Correct(id=drive.id, mode="bike"), user="someone else"))
    bench.crashes = iter([None, "after", "before", None, "midway"] * 9)

    async def scenario():
        await finish(bench, count)
        totals = await Reader(await History.open(bench.redis, bench.prefix)).totals(NAME, 0, 2 * START_MS)
        assert "air" in totals and "rail" not in totals

    bench.run(scenario)
    revisions = [event for (id, _), event in sorted(distinct(bench.events()).items()) if id == drive.id]
    assert [(one["revision"], one["mode"], one["detected_mode"]) for one in revisions] == [
        (1, drive.mode, None),
        (2, "rail", drive.mode),
        (3, "air", drive.mode),
    ]
    reasons = {event["offset"]: event["reason"] for event in bench.events("rejected")}
    assert list(reasons.values()) == ["unknown_segment", "invalid_mode", "invalid_mode", "unknown_segment"]


def test_modes_that_a_user_never_takes_hold_from_then_on_for_every_device(bench):
    bench.model = load_model(None)
    bench.append_ended(trip(0))
    bench.append(control(Preferences(never=["car"])))
    bench.append_ended(Fixes.joined([trip(1), trip(1, device="new"), trip(1, user="other")]))
    bench.append(control(Preferences(never=list(bench.model.modes))) + control(Preferences(never=[])))
    bench.append_ended(trip(2))
    bench.run(lambda: finish(bench, 500))
    for topic, moment in (("segments", "start"), ("live", "time")):
        drives = {(one["user"], one[moment][11:13]) for one in bench.events(topic) if one.get("mode") == "car"}
        first = int(min(hour for _, hour in drives))
        assert drives == {(NAME, f"{first:02}"), ("other", f"{first + 1:02}"), (NAME, f"{first + 2:02}")}
    assert [event["reason"] for event in bench.events("rejected")] == ["invalid_mode"]


@pytest.mark.parametrize("max_tracks", [1, 100])
def test_erasure_leaves_no_trace_and_old_fixes_do_not_bring_the_user_back(bench, moisp, max_tracks):
    log = to_messages(Fixes.joined([OTHERS, trip(), trip(device="tablet")[:50]]).by_time())
    bench.append(log[:-300])
    bench.append([Message("fixes", NAME.encode(), b"{"), *control(Preferences(never=["bus"]))])

    async def scenario():
        tokens = Tokens(bench.redis, bench.prefix)
        await tokens.issue(NAME, "viewer")
        partition = await bench.open(max_tracks=max_tracks)
        await bench.advance(partition)
        assert b"k*m" in await all_of_redis(bench.redis, bench.prefix)
        bench.append(control(Erase()) + log[-300:] + to_messages(OTHERS.ends()))
        await bench.advance(partition)
        await partition.fire_timers(time.time() + 10**6)
        await partition.tidy()
        assert not partition._roster.devices(NAME)
        await finish(bench)
        assert b"k*m" not in await all_of_redis(bench.redis, bench.prefix)
        await asyncio.sleep(0.01)
        bench.append(to_messages(journey([("walk", 1)], user=NAME, start_ms=int(time.time() * 1000)).fixes))
        await finish(bench)
        assert len(await Archive(await History.open(bench.redis, bench.prefix), bench.prefix).read(NAME)) == 2

    bench.run(scenario)
    assert [event["type"] for event in bench.events() if event["user"] == NAME][-1] == "erased"
    assert distinct(one for one in bench.events() if one["user"] != NAME) == distinct(events_of(moisp, OTHERS))


def test_a_forgotten_track_leaves_nothing_in_the_engine(moisp):
    engine, fixes = Engine(moisp), trip()
    engine.feed(fixes)
    engine.forget(fixes.tracks[0])
    assert not any(states.view("u1").any() for states in engine.tracker.memory)


def test_the_archive_returns_every_fix_once_to_a_centimetre(bench):
    sent = Fixes.joined([trip(phone=NASTY, origin=(-33.9, 179.99)), trip(device="tablet")]).by_track()
    bench.append(to_messages(Fixes.joined([sent, OTHERS]).by_time()))
    bench.crashes = iter([None, "before"] * 5)

    async def scenario():
        await finish(bench, 70)
        kept = await Archive(await History.open(bench.redis, bench.prefix), bench.prefix).read(NAME)
        assert (kept.tracks, kept.rows["time"].tolist()) == (sent.tracks, sent.rows["time"].tolist())
        for column, tolerance in (("lat", 1e-7), ("lon", 1e-7), ("accuracy_m", 0.01), ("utc_offset_s", 0)):
            np.testing.assert_allclose(kept.rows[column], sent.rows[column], rtol=0, atol=tolerance)

    bench.run(scenario)


def test_the_archive_deletes_only_when_told_to(bench):
    async def scenario():
        history = await History.open(bench.redis, bench.prefix)
        brief, lasting = Archive(history, bench.prefix, 0.3 / 86_400), Archive(history, bench.prefix)
        rows = bytearray(trip().rows.tobytes())
        await brief.append([("a", ""), ("b", "")], [rows, rows])
        await lasting.append([("b", "")], [rows])
        await asyncio.sleep(0.4)
        assert [len(await lasting.read(user)) for user in "ab"] == [0, len(trip())]

    bench.run(scenario)


def test_the_timer_works_for_a_user_who_is_back_at_once(bench):
    now_ms = int(time.time() * 1000)
    bench.append(control(Erase()), timestamp=now_ms - 1_000_000)
    bench.append(to_messages(journey([("walk", 200)], user=NAME, start_ms=now_ms - 999_000).fixes), now_ms - 700_000)

    async def scenario():
        await bench.advance(partition := await bench.open())
        await partition.fire_timers(time.time() + 10)
        await bench.advance(partition)

    bench.run(scenario)
    assert bench.events()[-1]["closed_by"] == "silence"


@pytest.mark.parametrize("stalls", ["before its batch", "while publishing"])
def test_a_worker_that_was_overtaken_does_not_bring_an_erased_user_back(bench, stalls):
    bench.append_ended(trip())
    end = len(bench.log)
    bench.append(control(Erase()))

    async def scenario():
        zombie = await bench.open(publish=lambda _: finish(bench))
        if stalls == "before its batch":
            await finish(bench)
        with pytest.raises(Fenced):
            await bench.advance(zombie, end)
        assert b"k*m" not in await all_of_redis(bench.redis, bench.prefix)

    bench.run(scenario)


def test_after_a_week_of_silence_a_track_keeps_no_position(bench):
    bench.model, fixes = load_model(None), trip()
    bench.append_ended(fixes)

    async def positions():
        [saved] = await bench.redis.hvals(f"{{{bench.prefix}:0}}:tracks")
        return sum(lat.tobytes() in saved for lat in fixes.rows["lat"])

    async def scenario():
        await bench.advance(partition := await bench.open())
        assert await positions()
        await partition.fire_timers(time.time() + 8 * 86_400)
        await bench.advance(partition)
        assert not await positions()
        assert not await bench.redis.exists(f"{{{bench.prefix}:0}}:timers")

    bench.run(scenario)
