"""The gateway's rate of durably acknowledged requests, for each CPU-second of `underway serve` and its Redis."""

import asyncio
import re
from collections.abc import Iterator
from itertools import chain, cycle, islice
from typing import Any

import httpx
import uvloop

from benchmarks.rig import cpu_s, services
from scripts.services import free_port
from stream_app.store.connection import connect
from stream_app.store.tokens import Tokens
from tests.gateway import senders
from tests.support import eventually

PHONES = 2000
# The sender, fixes in a request, requests, how many are under way at once, and whether connections are kept.
LOADS = [
    (senders.owntracks, 1, 30_000, 256, True),
    (senders.traccar_form, 1, 30_000, 256, True),
    (senders.osmand, 1, 30_000, 256, True),
    (senders.plain, 1, 30_000, 256, True),
    (senders.osmand, 1, 15_000, 256, False),
    (senders.owntracks, 1, 10_000, 16, True),
    (senders.owntracks, 1, 1000, 1, True),
    (senders.overland, 200, 2000, 16, True),
    (senders.plain, 200, 2000, 16, True),
    (senders.plain, 2000, 200, 16, True),
]


def as_bytes(url: str, auth: tuple[str, str] | None = None, **keywords: Any) -> bytes:
    request = httpx.Request(url=f"http://localhost{url}", **keywords)
    request = next(httpx.BasicAuth(*auth).auth_flow(request)) if auth else request
    headers = b"".join(b"%b: %b\r\n" % header for header in request.headers.raw)
    return b"%b %b HTTP/1.1\r\n%b\r\n%b" % (request.method.encode(), request.url.raw_path, headers, request.read())


async def phone(port: int, requests: Iterator[bytes], keep_alive: bool) -> None:
    for first in requests:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in chain([first], requests if keep_alive else []):
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        writer.close()


async def load(port: int, requests: Iterator[bytes], at_once: int, keep_alive: bool) -> None:
    await asyncio.gather(*(phone(port, requests, keep_alive) for _ in range(at_once)))


async def issue(url: str, prefix: str) -> list[str]:
    async with connect(url) as redis:
        tokens = Tokens(redis, prefix)
        return [await tokens.issue(f"user-{number}", "phone") for number in range(PHONES)]


def main() -> None:
    with services() as rig, rig.deployment() as deployment:
        tokens = asyncio.run(issue(rig.redis.url, deployment.broker.topic_prefix))
        server = deployment.start("serve", "--port", port := free_port())
        eventually(lambda: "Ready" in server.output())
        for sender, size, count, at_once, keep_alive in LOADS:
            fixes = [(1_790_000_000 + i, 47.1021 + i / 1e5, 8.2043 + i / 1e5) for i in range(size)]
            requests = [as_bytes(**request) for token in tokens[: PHONES // size] for request in sender(token, fixes)]
            before_s = cpu_s(server, rig.redis.process)
            uvloop.run(load(port, islice(cycle(requests), count), at_once, keep_alive))
            rate = size * count / (cpu_s(server, rig.redis.process) - before_s)
            shape = f"{size} to a request, {at_once} at once{'' if keep_alive else ', new connections'}"
            print(f"{sender.__name__:14}{shape:48}{rate:9,.0f} fixes per CPU-second", flush=True)


if __name__ == "__main__":
    main()
