"""What every route can reach."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from stream_app.dashboard.display import Display
from stream_app.store.connection import Client
from stream_app.store.tokens import Tokens
from stream_app.wire import Control, Message, Publish, encode

SEND_S = 8


@dataclass(frozen=True)
class Site:
    redis: Client
    prefix: str
    publish: Publish
    """Puts a user's records on the input partition where that user already is, and rejections on their topic."""
    url: str = "http://localhost"
    """Where phones and browsers find the server."""
    demo: str | None = None
    """What a demo shows: "simulated" or "replayed". None for real data."""
    now_s: Callable[[], float] = time.time
    """The present as the fixes have it. A demo's clock runs fast, in the past."""
    display: Display = field(default_factory=Display)
    is_private: bool = False
    """Whether Redis is a private one that keeps a file, with a `Scrubber` at work on it."""
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the server begins to stop, so that endless responses can end."""

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.redis, self.prefix)

    async def send(self, record: Control) -> None:
        await asyncio.wait_for(self.publish([Message("fixes", str(record.user).encode(), encode(record))]), SEND_S)


async def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(site_of)]
