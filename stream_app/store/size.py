"""How much Redis holds."""

import msgspec
from redis.asyncio import RedisCluster

from stream_app.store.connection import Client

FULL = 0.98  # of the limit: Redis refuses writes once its clients' buffers take it past


class Size(msgspec.Struct):
    """Of the whole Redis, other prefixes included. `disk_bytes` is the append-only file's."""

    memory_bytes: int
    limit_bytes: int | None
    disk_bytes: int | None
    is_full: bool


async def size_of(redis: Client) -> Size:
    if isinstance(redis, RedisCluster):
        nodes = [await redis.info(target_nodes=node) for node in redis.get_primaries()]
    else:
        nodes = [await redis.info()]
    memory, limit, disk = (
        sum(node.get(name, 0) for node in nodes) for name in ("used_memory", "maxmemory", "aof_current_size")
    )
    is_full = any(0 < FULL * node.get("maxmemory", 0) < node["used_memory"] for node in nodes)
    return Size(memory, limit or None, disk or None, is_full)
