"""The web app on a loopback port and real Redis, in a thread of its own."""

import asyncio
import socket
import threading
from contextlib import AsyncExitStack, contextmanager

import httpx
import pytest
import uvicorn

from stream_app.dashboard.display import Display
from stream_app.engine.loading import load_model
from stream_app.server.app import create_app
from stream_app.server.running import stop
from stream_app.server.sessions import sign_in_link
from stream_app.server.site import Site
from stream_app.store.connection import connect
from stream_app.store.history import History
from stream_app.waiting import until
from stream_app.worker.local import LocalLog
from stream_app.worker.setup import Setup


class Web:
    def __init__(self, loop, redis, prefix):
        self.loop, self.redis, self.prefix, self.port = loop, redis, prefix, 0
        self.history, self.log, self.jobs = self.run(History.open(redis, prefix)), LocalLog(redis, prefix), []

    def run(self, job):
        return asyncio.run_coroutine_threadsafe(job, self.loop).result(30)

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # as uvloop does
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        display = Display(co2="car=50", tiles="https://tiles.test/{z}/{x}/{y}.png")
        self.site = Site(self.redis, self.prefix, self.log.publish, self.url, display=display)
        config = uvicorn.Config(create_app(self.site), log_config=None, ws="none", timeout_graceful_shutdown=1)
        self.server = uvicorn.Server(config)
        self.serving = asyncio.run_coroutine_threadsafe(self.server.serve([listener]), self.loop)

    def stop(self):
        self.loop.call_soon_threadsafe(self.site.closing.set)
        self.server.should_exit = True
        self.serving.result(30)

    def work(self):
        """Starts a worker, to carry out control records."""
        setup = Setup(self.redis, self.prefix, load_model(None), self.log.publish)

        async def start():
            self.jobs.append(asyncio.create_task(self.log.work(setup)))
            await until(self.history.modes)

        self.run(start())

    def record(self, *messages):
        self.run(self.history.record(messages))

    def token(self, name="boss", role="operator"):
        return self.run(self.site.tokens.issue(name, role))

    def client(self, *holder):
        headers = {"Authorization": f"Bearer {self.token(*holder)}"}
        return httpx.Client(base_url=f"{self.url}/api", headers=headers, timeout=20, verify=False)

    def sign_in(self, page, *holder):
        page.goto(sign_in_link(self.url, self.token(*holder)))
        page.wait_for_selector("#connection:text-is('Live')")


@contextmanager
def serving(redis_url, prefix):
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    web = Web(
        loop, asyncio.run_coroutine_threadsafe(stack.enter_async_context(connect(redis_url)), loop).result(), prefix
    )
    web.start()
    try:
        yield web
    finally:
        web.stop()
        web.run(stop(web.jobs))
        web.run(stack.aclose())
        loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def web(redis, prefix):
    with serving(redis.url, prefix) as served:
        yield served
