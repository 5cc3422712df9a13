"""Runs the web app, beside whatever else the command needs, until one of them ends or a signal comes."""

import asyncio
import signal
import socket
from collections.abc import Coroutine, Sequence
from contextlib import nullcontext
from typing import Any, TypeAlias

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from stream_app.server.app import create_app
from stream_app.server.site import Site

GOODBYE_S = 3  # for requests under way
KEEP_ALIVE_S = 75  # longer than most phones wait between fixes
MAX_HEAD_BYTES = 64 * 1024
Job: TypeAlias = Coroutine[Any, Any, Any]


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        return nullcontext()


class _Http(HttpToolsProtocol):
    """httptools would collect a URL or a header without end, before any token is looked at."""

    _head_bytes = 0

    def data_received(self, data: Any) -> None:  # bytes, or a memoryview since uvicorn 0.59
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"The URL and headers are larger than {MAX_HEAD_BYTES} bytes.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


async def run_site(site: Site, listener: socket.socket, *jobs: Job) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, site.closing.set)
    config = uvicorn.Config(
        create_app(site),
        http=_Http,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # phones put tokens and positions in URLs
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=GOODBYE_S,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    tasks = [asyncio.create_task(job) for job in (*jobs, site.closing.wait())]
    try:
        done, _ = await asyncio.wait([serving, *tasks], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        site.closing.set()
        server.should_exit = True
        await asyncio.wait([serving])
        await stop(tasks)


async def stop(tasks: Sequence[asyncio.Task[Any]]) -> None:
    while [task for task in tasks if task.cancel()]:  # Python 3.11 can lose a cancellation inside redis-py
        await asyncio.wait(tasks, timeout=GOODBYE_S)
