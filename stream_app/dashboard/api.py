"""The read API. Stored events are passed on as they are, without being decoded."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import AwareDatetime

from stream_app.dashboard.answers import Limit, Next, Page, TheReader, Whose, answer, cursor_text, parse_cursor, returns
from stream_app.dashboard.devices import UNDER_WAY_S, Device, devices_of
from stream_app.dashboard.status import Status, status_of
from stream_app.dashboard.totals import Totals, totals_of
from stream_app.engine.events import Live, Segment
from stream_app.engine.trips import moment
from stream_app.server import access
from stream_app.server.site import TheSite
from stream_app.store.history_reader import NEVER
from stream_app.store.pulse import Pulse
from stream_app.store.size import size_of

router = APIRouter(prefix="/api", tags=["history"])


class About(msgspec.Struct):
    """`now` is the present as the fixes have it: a demo's clock runs fast. `modes` are the model's."""

    now: datetime
    demo: str | None
    tiles: str
    modes: tuple[str, ...]


class Feed(Page[Segment]):
    """Pass `resume` as `after` to /api/events, to get every segment that this page is too old for."""

    resume: str


async def _period(
    start: Annotated[AwareDatetime | None, Query(alias="from", description="With a time zone.")] = None,
    end: Annotated[AwareDatetime | None, Query(alias="to", description="Not included.")] = None,
) -> tuple[int, int]:
    return round(start.timestamp() * 1000) if start else 0, round(end.timestamp() * 1000) if end else NEVER


Period = Annotated[tuple[int, int], Depends(_period)]


@router.get("/about", **returns(About))
async def about(_: access.Reader, reader: TheReader, site: TheSite) -> Response:
    """What the page needs to know of the server."""
    return answer(About(moment(int(site.now_s() * 1000)), site.demo, site.display.tiles, await reader.history.modes()))


@router.get("/segments", **returns(Page[Segment]))
async def segments(
    user: Whose,
    reader: TheReader,
    period: Period,
    order: Literal["oldest", "newest"] = "oldest",
    limit: Limit = 100,
    cursor: Next = None,
) -> Response:
    """One user's segments that start in a period, each in its highest revision."""
    if user is None:
        raise HTTPException(422, "name a `user`, or read everyone's segments from /api/feed")
    (from_ms, to_ms), backwards, edge_ms, skip = period, order == "newest", -1, 0
    if cursor:  # the last start, and how many had it, since two devices can start at once
        edge_ms, skip = parse_cursor(cursor, 2)
        from_ms, to_ms = (from_ms, edge_ms + 1) if backwards else (edge_ms, to_ms)
    found = await reader.segments(user, from_ms, to_ms, limit + 1, skip=skip, backwards=backwards)
    page, following = found[:limit], None
    if len(found) > limit:
        last_ms = page[-1].start_ms
        following = cursor_text([last_ms, sum(one.start_ms == last_ms for one in page) + skip * (last_ms == edge_ms)])
    return answer(Page(_raw(one.event for one in page), following))


@router.get("/feed", **returns(Feed))
async def feed(user: Whose, reader: TheReader, limit: Limit = 100, cursor: Next = None) -> Response:
    """Segments in the order in which they closed, the newest first."""
    now = await reader.now(user)
    start = parse_cursor(cursor, len(now)) if cursor else [stamp + 1 for stamp in now]
    entries, reached = await reader.changes("segments", user, start, limit, backwards=True)
    following = cursor_text(reached) if len(entries) == limit else None
    return answer({"items": _raw(entry.value for entry in entries), "next": following, "resume": cursor_text(now)})


@router.get("/live", **returns(Page[Live]))
async def live(user: Whose, reader: TheReader, limit: Limit = 1000, cursor: Next = None) -> Response:
    """The last position of each track heard from in the last ten minutes. A track that moves on may come again."""
    recent = reader.since(user, UNDER_WAY_S)
    entries, reached = await reader.changes(
        "live", user, parse_cursor(cursor, len(recent)) if cursor else recent, limit
    )
    return answer(Page(_raw(entry.value for entry in entries), cursor_text(reached) if len(entries) == limit else None))


@router.get("/totals", **returns(Totals))
async def totals(user: Whose, reader: TheReader, period: Period, site: TheSite) -> Response:
    """Distance, time and emissions of the segments that start in a period. Everyone's are kept by the hour."""
    return answer(totals_of(await reader.totals(user, *period), site.display))


@router.get("/users", **returns(Page[str]))
async def users(user: Whose, reader: TheReader, limit: Limit = 100, cursor: Next = None) -> Response:
    """The users who have history, in order of their names."""
    names = [user] if user else await reader.users(cursor or "", limit + 1)
    return answer(Page(names[:limit], names[limit - 1] if len(names) > limit else None))


@router.get("/devices", **returns(Page[Device]))
async def devices(
    user: Whose,
    reader: TheReader,
    site: TheSite,
    limit: Annotated[int, Query(ge=1, le=200, description="In users.")] = 50,
    cursor: Next = None,
) -> Response:
    """Each device's state, and what to do about it. Users with a phone's token are listed before their first fix."""
    heard = {user} if user else set(await reader.users(cursor or "", limit + 1))
    invited = [] if user else await site.tokens.names(cursor or "", limit + 1)
    names = sorted({*heard, *invited})
    shown = [name for name in names[:limit] if name in heard or "phone" in await site.tokens.roles(name)]
    found = await asyncio.gather(*(devices_of(reader, name) for name in shown))
    return answer(Page(list(chain(*found)), names[limit - 1] if len(names) > limit else None))


@router.get("/status", **returns(Status))
async def status(_: access.Operator, site: TheSite) -> Response:
    """Throughput, lag, rejections, and how much Redis holds."""
    return answer(await status_of(Pulse(site.redis, site.prefix), await size_of(site.redis)))


def _raw(events: Iterable[str | bytes]) -> list[msgspec.Raw]:
    return list(map(msgspec.Raw, events))
