import asyncio
import json
from contextlib import AsyncExitStack

import httpx
import pytest

from stream_app.server.app import create_app
from stream_app.server.site import Site
from stream_app.store.connection import connect
from stream_app.store.input import InputStream
from stream_app.worker.local import LocalLog


class Gateway:
    """The app in front of a real input stream, with nothing that consumes it."""

    def __init__(self, run, redis, prefix):
        self.run, self.redis, self.prefix, self.log = run, redis, prefix, LocalLog(redis, prefix)
        self.site = Site(redis, prefix, lambda messages: self.log.publish(messages))
        self.client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(self.site)), base_url="http://test")
        self.token = self.issue("kim", "phone")

    def issue(self, name, role, device="phone"):
        return self.run(self.site.tokens.issue(name, role, device=device))

    def send(self, **request):
        return self.run(self.client.request(**request))

    def post(self, route, token=None, **request):
        return self.send(method="POST", url=f"/ingest/{route}/{token or self.token}", **request)

    def records(self):
        """Takes what has been logged since the last call."""
        stream, records = InputStream(self.redis, self.prefix), []
        while (backlog := self.run(stream.oldest())).records:
            records += backlog.records
            self.run(stream.delete(backlog))
        return records

    def fixes(self):
        values = [json.loads(record.value) for record in self.records()]
        return [fix for value in values for fix in (value if isinstance(value, list) else [value])]

    def rejections(self, user="kim"):
        kept = self.run(self.redis.xrange(f"{{{self.prefix}}}:rejected:{user}"))
        return [json.loads(fields[b"event"]) for _, fields in kept]

    def reasons(self, user="kim"):
        return [rejection["reason"] for rejection in self.rejections(user)]


@pytest.fixture
def gateway(redis, prefix):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        yield Gateway(runner.run, runner.run(stack.enter_async_context(connect(redis.url))), prefix)
        runner.run(stack.aclose())
