"""Erasing a user, from the command line or the API."""

import asyncio
import time
from typing import Literal, TypeAlias

import msgspec

from stream_app.server.scrubbing import Scrubber
from stream_app.server.site import Site
from stream_app.store.history import History
from stream_app.store.history_reader import Reader
from stream_app.store.tokens import REVOKE_S
from stream_app.waiting import until
from stream_app.wire import Erase

IN_FLIGHT_S = 0.25  # for requests that were let in just before

State: TypeAlias = Literal["waiting_for_worker", "waiting_for_disk", "erased"]


class Outcome(msgspec.Struct):
    """`found` is whether there were tokens or history. An erasure that is waiting finishes by itself."""

    state: State
    found: bool


async def erase(site: Site, user: str, wait_s: float) -> Outcome:
    """Tokens go first: a fix that a phone sent after the control record would bring the user back."""
    reader = Reader(await History.open(site.redis, site.prefix))
    if had_tokens := bool(await site.tokens.revoke(user)):
        await asyncio.sleep(REVOKE_S + IN_FLIGHT_S)
    found, cursor = had_tokens or await reader.knows(user), await reader.now(user)
    await site.send(Erase(user=user))
    deadline_s = time.monotonic() + wait_s
    if not (stamp := await until(lambda: reader.erased(user, cursor), wait_s)):
        return Outcome("waiting_for_worker", found)
    scrubber = Scrubber(site.redis, site.prefix)
    if site.is_private and not await until(lambda: scrubber.covers(stamp), deadline_s - time.monotonic()):
        return Outcome("waiting_for_disk", found)
    return Outcome("erased", found)
