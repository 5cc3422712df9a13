"""The commit protocol, on real Redis, with a list in place of the topics."""

import asyncio
import json
import random
import time
from itertools import pairwise

import pytest

from scripts import services
from stream_app.engine.fixes import Fixes
from stream_app.errors import UnderwayError
from stream_app.simulation import START_MS, Phone, any_phone, journey, simulate
from stream_app.store.partitions import Fenced
from stream_app.wire import Message, to_messages
from tests.support import distinct, events_of, eventually
from tests.worker.bench import Crash

CROWD = simulate(12, duration_s=3000, phone=any_phone, stay_s=(400, 900), seed=3).fixes


@pytest.mark.parametrize("seed", range(4))
def test_crashes_evictions_and_batching_change_nothing(bench, moisp, seed):
    chance = random.Random(seed)
    bench.append_ended(CROWD)
    bench.crashes = iter(chance.choices([None, "before", "midway", "after"], [8, 1, 1, 1], k=200))

    async def scenario():
        partition = None
        while not partition or partition.offset < len(bench.log):
            try:
                if not partition or chance.random() < 0.2:
                    partition = await bench.open(max_tracks=chance.choice([3, 100]))
                await bench.advance(partition, chance.choice([1, 30, 300]))
            except Crash:
                partition = None

    bench.run(scenario)
    assert distinct(bench.events()) == distinct(events_of(moisp, CROWD))


def test_a_clean_handover_repeats_nothing_and_the_journal_stays_short(bench):
    bench.append_ended(simulate(3, duration_s=7200, seed=1).fixes)

    async def scenario():
        while (partition := await bench.open()).offset < len(bench.log):
            await bench.advance(partition, 150)
            assert await bench.redis.llen(f"{{{bench.prefix}:0}}:journal") <= 3

    bench.run(scenario)
    assert len(bench.events()) == len(distinct(bench.events())) > 5


def test_a_worker_that_was_overtaken_can_neither_write_nor_publish(bench, moisp):
    bench.append_ended(CROWD)

    async def scenario():
        zombie, successor = await bench.open(), await bench.open()
        await bench.advance(successor, 500)
        count = len(bench.published)
        with pytest.raises(Fenced):
            await bench.advance(zombie)
        assert len(bench.published) == count
        await bench.advance(successor)

    bench.run(scenario)
    assert distinct(bench.events()) == distinct(events_of(moisp, CROWD))


def test_timers_outlive_the_worker_and_give_the_segments_of_a_plain_gap(bench, moisp):
    before = journey([("walk", 400)], user="a").fixes
    after = journey([("walk", 400)], user="a", start_ms=START_MS + 7_200_000).fixes
    bench.append(to_messages(before))

    async def scenario():
        await bench.advance(await bench.open(max_tracks=0))
        for minutes, last_type in ((9, None), (11, "segment"), (12, None), (31, "trip"), (60, None)):
            partition, count = await bench.open(), len(bench.events())
            await partition.fire_timers(time.time() + minutes * 60)  # brings the track from Redis
            await partition.fire_timers(time.time() + minutes * 60 + 10)
            await bench.advance(partition)
            assert [event["type"] for event in bench.events()[count:]][-1:] == [last_type][: bool(last_type)]
        bench.append_ended(after)
        await bench.advance(partition)

    bench.run(scenario)
    assert distinct(bench.events()) == distinct(events_of(moisp, Fixes.joined([before, after])))


def test_after_a_model_swap_open_fixes_go_through_the_new_model(bench, moisp, uncutting):
    trip = journey([("walk", 300), ("car", 300), ("walk", 300)], phone=Phone(interval_s=2)).fixes
    bench.append_ended(trip)

    async def scenario():
        old = await bench.open(model=uncutting)
        while old.offset < len(bench.log) - 60:
            await bench.advance(old, 40)
        assert bench.events() == []
        await bench.advance(await bench.open())

    bench.run(scenario)
    segments = [event for event in bench.events() if event["type"] == "segment"]
    assert [one["start"] for one in segments] == [
        one["start"] for one in distinct(events_of(moisp, trip)).values() if one["type"] == "segment"
    ]
    assert all(a["end"] == b["start"] for a, b in pairwise(segments))
    assert len(segments) >= 3


def test_unkeyed_fixes_go_where_the_user_already_is(bench):
    first, second = to_messages(journey([("walk", 1)], user="a").fixes)
    bench.append([first, second._replace(key=None)], timestamp=START_MS + 5000)

    async def scenario():
        await bench.advance(await bench.open())

    bench.run(scenario)
    [forward] = bench.published
    assert (forward.topic, forward.key, forward.partition, forward.timestamp_ms) == ("fixes", b"a", 0, START_MS + 5000)


def test_a_full_redis_pauses_the_partition(bench, moisp, tmp_path, caplog):
    bench.append_ended(CROWD)

    async def scenario():
        partition = await bench.open()
        await bench.advance(partition, 500)
        await bench.redis.config_set("maxmemory", 1)
        task = asyncio.create_task(bench.advance(partition))
        await asyncio.to_thread(eventually, lambda: "Redis is full" in caplog.text)
        await bench.redis.config_set("maxmemory", 0)
        await task

    with services.Redis(tmp_path) as own:
        bench.url = own.url
        bench.run(scenario)
    assert distinct(bench.events()) == distinct(events_of(moisp, CROWD))


def test_redis_cluster(bench, moisp, tmp_path):
    bench.append_ended(CROWD)

    async def scenario():
        await bench.advance(await bench.open(), 1000)
        await bench.advance(await bench.open())

    with services.redis_cluster(tmp_path) as bench.url:
        bench.run(scenario)
    assert distinct(bench.events()) == distinct(events_of(moisp, CROWD))


def test_state_from_a_newer_release_is_refused(bench):
    async def scenario():
        await bench.redis.hset(f"{{{bench.prefix}:0}}:head", "format", 99)
        with pytest.raises(UnderwayError, match="upgrade"):
            await bench.open()

    bench.run(scenario)


def test_a_flood_of_bad_items_is_committed_in_parts(bench):
    bench.append([Message("fixes", b"a", json.dumps([0] * 10_000).encode())] * 7)
    bench.crashes = iter(["after"])

    async def scenario():
        with pytest.raises(Crash):
            await bench.advance(await bench.open())
        assert len(bench.published) == 50_000
        await bench.advance(await bench.open())

    bench.run(scenario)
    assert {event["offset"] for event in bench.events("rejected")[-20_000:]} == {5, 6}


def test_a_redis_that_evicts_is_refused(bench, tmp_path):
    with services.Redis(tmp_path, "--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru") as own:
        bench.url = own.url
        with pytest.raises(UnderwayError, match="noeviction"):
            bench.run(None)
