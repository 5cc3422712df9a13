"""History on real Redis, alone and as a cluster, against a dictionary."""

import asyncio
import json
import random
from collections import Counter

import pytest

from scripts import services
from stream_app.engine.events import Erased
from stream_app.engine.trips import moment
from stream_app.errors import UnderwayError
from stream_app.store.connection import connect
from stream_app.store.history import History
from stream_app.store.history_reader import NEVER, Reader
from stream_app.store.size import size_of
from stream_app.wire import Message, encode
from tests.dashboard.samples import live, rejected, segment

USERS = ["kim", "kim:", "{a}b", "3:kim", "a b\0\n*", "Zoë 🚲", "segments:kim"]


@pytest.fixture(scope="module", params=["single", "cluster"])
def url(request, redis, tmp_path_factory):
    if request.param == "single":
        yield redis.url
    else:
        with services.redis_cluster(tmp_path_factory.mktemp("cluster")) as url:
            yield url


@pytest.fixture
def run(url, prefix):
    async def main(scenario, keep_days):
        async with connect(url) as client:
            history = await History.open(client, prefix, keep_days)
            await scenario(history, Reader(history))

    return lambda scenario, keep_days=30: asyncio.run(main(scenario, keep_days))


async def kinds_of_key(history, prefix):
    keys = [key async for key in history.redis.scan_iter(f"{{{prefix}:history*", count=1000)]
    return {key.decode().partition("}:")[2] for key in keys}


def test_repeats_and_revisions_in_any_order_leave_the_highest_revisions_and_their_totals(run):
    chance = random.Random(1)
    messages = [
        segment(user, minute * 25, chance.choice(["walk", "bus"]), revision=revision, metres=chance.randrange(9000))
        for user in USERS
        for minute in range(8)
        for revision in range(1, chance.randint(2, 4))
    ]
    expected = {event["id"]: event for event in (json.loads(message.value) for message in messages)}
    sent = chance.sample(messages * 2, 2 * len(messages))

    async def scenario(history, reader):
        followed, cursor = {}, await reader.now(None)
        for start in range(0, len(sent), 17):
            await history.record(sent[start : start + 17])
            while (page := await reader.changes("segments", None, cursor, 5))[0]:
                cursor = page[1]
                followed |= {entry.name.decode(): json.loads(entry.value) for entry in page[0]}
        assert followed == expected
        for user in [*USERS, None]:
            own = [event for event in expected.values() if user in (None, event["user"])]
            metres = Counter()
            for event in own:
                metres[event["mode"]] += event["distance_m"]
            totals = await reader.totals(user, 0, NEVER)
            assert {mode: sums[1] for mode, sums in totals.items()} == metres
            assert sum(sums[0] for sums in totals.values()) == len(own)
            if user:
                assert [json.loads(one.event) for one in await reader.segments(user, 0, NEVER, 99)] == own
        assert await reader.users("", 99) == sorted(USERS)

    run(scenario)


def test_entries_expire_by_when_they_were_written_not_by_their_dates(run, prefix):
    async def scenario(history, reader):
        await history.record([segment("kim", -10_000_000), live("kim"), rejected("kim")])
        await history.record([live("kim")])
        assert len(await reader.segments("kim", 0, NEVER, 9)) == 1
        await asyncio.sleep(1.1)
        for _ in range(20 * len(history.shards)):
            await history.expire()
        assert await kinds_of_key(history, prefix) == {"clock"}

    run(scenario, keep_days=1 / 86_400)


def test_erasure_leaves_nothing_of_the_user_and_all_of_the_others(run, prefix):
    async def scenario(history, reader):
        for user in USERS:
            await history.record([segment(user, 0), segment(user, 90), live(user), rejected(user)])
            await history.note({(user, "watch"): "sparse"})
        for left, user in reversed(list(enumerate(USERS))):
            await history.erase(user)
            assert sum(sums[0] for sums in (await reader.totals(None, 0, NEVER)).values()) == 2 * left
            assert len((await reader.changes("live", None, reader.since(None, 60)))[0]) == left
        assert await kinds_of_key(history, prefix) == {"clock"}

    run(scenario, keep_days=0)


def test_erasures_come_once_each_among_the_segments_and_hold_no_name(run):
    async def scenario(history, reader):
        cursor, names = await reader.now(None), []
        for user in USERS:
            event = encode(Erased(id="once", user=user, time=moment(0)))
            await history.record([segment(user, 0)])
            for _ in range(2):
                await history.record([Message("segments", user.encode(), event)])
        for _ in range(len(USERS)):
            entries, cursor = await reader.news(None, cursor, 3)
            names += [bool(entry.name) for entry in entries]
            assert not any(b'"user"' in entry.value for entry in entries if not entry.name)
        assert names == [True, False] * len(USERS)
        assert await reader.erased(USERS[-1], [0]) == await reader.last_erasure() > 0

    run(scenario, keep_days=0)


def test_the_size_counts_every_node(run):
    async def scenario(history, _):
        before = await size_of(history.redis)
        await history.record([segment(user, minute) for user in USERS for minute in range(4000 // len(USERS))])
        assert (await size_of(history.redis)).memory_bytes - before.memory_bytes > 2e6 and not before.is_full

    run(scenario, keep_days=0)


def test_in_a_backlog_only_positions_wait_and_the_last_is_kept(run):
    async def scenario(history, reader):
        history.behind = True
        await history.record([live("kim", "walk"), segment("kim", 0)])
        await history.record([live("kim", "bus")])
        assert await reader.segments("kim", 0, NEVER, 9) and not (await reader.changes("live", "kim", [0]))[0]
        await history.note({})
        assert [json.loads(entry.value)["mode"] for entry in (await reader.changes("live", "kim", [0]))[0]] == ["bus"]

    run(scenario)


def test_a_newer_format_is_refused(run, prefix):
    async def scenario(history, _):
        await history.redis.set(f"{{{prefix}}}:history", '{"format":2,"shards":1}')
        with pytest.raises(UnderwayError, match="upgrade Underway"):
            await History.open(history.redis, prefix)

    run(scenario)
