"""Connecting to one Redis server or a Redis Cluster."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeAlias

from redis import RedisError
from redis.asyncio import Redis, RedisCluster
from redis.exceptions import AuthenticationError

from stream_app.errors import UnderwayError

Client: TypeAlias = Any  # Redis or RedisCluster, whose shared commands are typed as both blocking and awaitable
TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 3, "socket_timeout": 15}


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        try:
            client: Client = Redis.from_url(url, **TIMEOUTS)
            stack.push_async_callback(client.aclose)
            info = await client.info()
            if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
                raise UnderwayError("this Redis deletes keys when it is full: set its maxmemory-policy to noeviction")
            if info.get("cluster_enabled"):
                client = await stack.enter_async_context(RedisCluster.from_url(url, **TIMEOUTS))
        except ValueError as error:
            raise UnderwayError("--redis takes a URL such as redis://localhost:6379 or unix:///path") from error
        except AuthenticationError as error:
            raise UnderwayError("Redis refused the login: put it in the URL, as redis://USER:PASSWORD@HOST") from error
        except (RedisError, OSError) as error:
            place = url.rpartition("@")[2].partition("?")[0]  # without the password
            raise UnderwayError(
                f"cannot reach Redis at {place}: start it (`redis-server`), or check --redis"
            ) from error
        yield client
