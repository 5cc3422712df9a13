import asyncio

import pytest

from scripts.services import redis_cluster
from stream_app.store import tokens as module
from stream_app.store.connection import connect
from stream_app.store.tokens import Tokens


@pytest.fixture
def check(redis, prefix):
    """Runs a scenario with two processes' views of one store."""

    def run(scenario, url=redis.url):
        async def main():
            async with connect(url) as client:
                await scenario(Tokens(client, prefix), Tokens(client, prefix), client)

        asyncio.run(main())

    return run


async def revocation(here, there, _):
    lost, kept = await here.issue("kim", "phone", device="old"), await here.issue("kim", "phone", device="new")
    other = await here.issue("kim:2", "viewer")
    assert all([await tokens.holder(token) for tokens in (here, there) for token in (lost, kept)])
    assert await here.revoke("kim", device="none") == 0
    assert await here.revoke("kim", device="old") == 1
    assert not await here.holder(lost)
    await asyncio.sleep(module.REVOKE_S + 0.05)
    assert not await there.holder(lost) and await there.holder(kept)
    assert await here.names() == ["kim", "kim:2"]
    assert await here.revoke("kim") == 1
    assert await here.names() == ["kim:2"] and await here.holder(other)


def test_revocation_reaches_every_cache(check):
    check(revocation)


def test_on_redis_cluster(check, tmp_path):
    with redis_cluster(tmp_path) as url:
        check(revocation, url)


def test_redis_never_holds_a_token(check, prefix):
    async def scenario(tokens, _, client):
        token = await tokens.issue("kim", "phone")
        await client.config_set("rdbcompression", "no")
        stored = b"".join([key + await client.dump(key) async for key in client.scan_iter(f"*{prefix}*")])
        assert b"kim" in stored and token[:12].encode() not in stored

    check(scenario)


def test_sessions_expire_are_bounded_and_cannot_outrun_a_revocation(check):
    async def scenario(tokens, *_):
        parent, brief = await tokens.issue("kim", "viewer"), await tokens.issue("kim", "viewer", 0.3)
        assert await tokens.holder(brief)
        await asyncio.sleep(0.35)
        assert not await tokens.holder(brief)
        for _ in range(module.EXPIRING_TOKENS + 5):
            newest = await tokens.issue("kim", "viewer", 60, parent=parent)
        assert await tokens.holder(newest) and await tokens.holder(parent)
        assert await tokens.revoke("kim") == module.EXPIRING_TOKENS + 1
        assert not await tokens.holder(await tokens.issue("kim", "viewer", 60, parent=parent))

    check(scenario)


def test_more_phones_than_the_cache_holds_can_all_come_at_once(check, monkeypatch):
    monkeypatch.setattr(module, "CACHED_TOKENS", 10)

    async def scenario(tokens, *_):
        issued = [await tokens.issue(str(number), "phone") for number in range(300)]
        for _ in range(2):
            holders = await asyncio.gather(*map(tokens.holder, issued))
            assert [holder.name for holder in holders] == list(map(str, range(300)))
        assert len(tokens._cache) == 10

    check(scenario)
