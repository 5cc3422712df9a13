"""The worker's HTTP endpoints: /health for a supervisor, /metrics for Prometheus."""

import hmac
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from stream_app.errors import UnderwayError


@dataclass
class Monitor:
    host: str = "127.0.0.1"
    port: int | None = None
    token: str | None = field(default=None, repr=False)
    stuck_s: float = 60.0
    _beat_s: float = field(default_factory=time.time, init=False)

    def beat(self, at_s: float) -> None:
        """Note when the worker was last known to make progress."""
        self._beat_s = at_s

    def answer(self, path: str, authorization: str) -> tuple[int, bytes]:
        if path == "/health":
            return (200, b"ok\n") if time.time() - self._beat_s < self.stuck_s else (503, b"stuck\n")
        if path != "/metrics":
            return 404, b"try /health or /metrics\n"
        if self.token and hmac.compare_digest(authorization.encode(), f"Bearer {self.token}".encode()):
            return 200, generate_latest()
        return 401, b"send the worker's UNDERWAY_METRICS_TOKEN as a bearer token\n"

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Serve from a thread, which still answers when the event loop is what is stuck."""
        if self.port is None:
            yield
            return
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                status, body = answer(self.path, self.headers.get("Authorization", ""))
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE_LATEST)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        try:
            server = ThreadingHTTPServer((self.host, self.port), Handler)
        except OSError as error:
            raise UnderwayError(f"cannot listen on {self.host}:{self.port} ({error}): change --metrics-port") from error
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()
