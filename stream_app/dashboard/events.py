"""Server-sent events. Each client reads Redis from its own cursor as fast as it takes the answers.

So nothing is queued for a slow client, and one that comes back, to any server, goes on where it stopped.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from redis.exceptions import RedisClusterException, RedisError

from stream_app.dashboard.answers import TheReader, Whose, cursor_text, parse_cursor
from stream_app.dashboard.devices import UNDER_WAY_S
from stream_app.server.access import holder
from stream_app.server.site import TheSite
from stream_app.store.history_reader import PAGE, Cursor, Entry, Reader

POLL_S = 0.25
QUIET_S = 10  # then a `ready` event shows proxies and the client that the connection is alive
SEGMENTS_AT_ONCE = 200

router = APIRouter(prefix="/api", tags=["history"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/events", response_class=EventStream)
async def events(
    request: Request,
    user: Whose,
    reader: TheReader,
    site: TheSite,
    after: Annotated[str | None, Query(description="An event's id, or the feed's `resume`. By default, now.")] = None,
    live: Annotated[bool, Query(description="Whether to send positions too.")] = True,
    last_event_id: Annotated[str | None, Header(description="Overrides `after`.")] = None,
) -> EventStream:
    """`segment` events as segments close or are corrected, `erased`, `live` with arrays of positions, and `ready`."""
    given = last_event_id or after
    cursor = parse_cursor(given, len(reader.shards(user))) if given else await reader.now(user)

    async def while_allowed() -> AsyncIterator[bytes]:
        with suppress(RedisError, RedisClusterException):  # the client comes back, and is told of the outage then
            async for chunk in _follow(reader, user, cursor, live):
                if site.closing.is_set() or await holder(request) is None:
                    return
                if chunk:
                    yield chunk

    return EventStream(while_allowed(), headers={"X-Accel-Buffering": "no"})


async def _follow(reader: Reader, user: str | None, cursor: Cursor, live: bool) -> AsyncIterator[bytes]:
    """What is new at each look, which may be nothing."""
    seen, sent_s = reader.since(user, UNDER_WAY_S), time.monotonic()
    positions: list[Entry] = []
    yield b"retry: 1000\n" + _ready(cursor)
    while True:
        news, cursor = await reader.news(user, cursor, SEGMENTS_AT_ONCE)
        if live:
            positions, seen = await reader.changes("live", user, seen)
        parts = [b"event: %b\ndata: %b\n\n" % (b"segment" if one.name else b"erased", one.value) for one in news]
        if parts:  # the id comes with the last, so a broken connection can repeat segments but not skip any
            parts[-1] = b"id: %b\n%b" % (cursor_text(cursor).encode(), parts[-1])
        if positions:
            parts.append(b"event: live\ndata: [%b]\n\n" % b",".join(map(_with_age, positions)))
        if parts or time.monotonic() - sent_s > QUIET_S:
            parts, sent_s = parts or [_ready(cursor)], time.monotonic()
        yield b"".join(parts)
        if len(news) < SEGMENTS_AT_ONCE and len(positions) < PAGE:
            await asyncio.sleep(POLL_S)


def _ready(cursor: Cursor) -> bytes:
    return b"id: %b\nevent: ready\ndata: {}\n\n" % cursor_text(cursor).encode()


def _with_age(entry: Entry) -> bytes:
    return b'%b,"age_s":%d}' % (entry.value[:-1], max(time.time() - entry.stamp / 1e6, 0))
