"""The routes under /ingest. They are bare ASGI, since a framework would cost more than all the rest of a request."""

import asyncio
import base64
import functools
import logging
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from prometheus_client import Counter
from starlette.types import Receive, Scope, Send

from stream_app.batching import Batcher
from stream_app.gateway import plain
from stream_app.gateway.apps import APPS
from stream_app.gateway.delivery import Delivery
from stream_app.gateway.protocol import MAX_BODY_BYTES, Post, Refusal, parse_form
from stream_app.store.tokens import Principal, Tokens
from stream_app.wire import Message, Publish, encode
from stream_app.worker import metrics
from stream_app.worker.patience import trouble

log = logging.getLogger("underway")
ROUTES = (*APPS, "json")
PUBLISH_S = 8  # then the sender is told to try again
BODY_S = 120
MAX_WAITING_BYTES = 64 * 1024 * 1024  # of requests that wait for the log
REPORTED_REFUSALS = 20
REQUESTS = Counter("underway_ingest_requests", "Requests to the gateway", ["app", "status"])


class Reply(NamedTuple):
    status: int
    body: bytes
    header: tuple[bytes, bytes] = (b"cache-control", b"no-store")  # some apps send fixes by GET


def _failure(status: int, detail: str, *header: tuple[bytes, bytes]) -> Reply:
    return Reply(status, encode({"detail": detail}), *header)


RETRY = (b"retry-after", b"5")
NO_ROUTE = _failure(404, f"use /ingest/APP, where APP is one of {', '.join(ROUTES)}")
NO_TOKEN = _failure(401, "no valid token: `underway users add NAME` makes one", (b"www-authenticate", b"Bearer"))
WRONG_ROLE = _failure(403, "only a phone's or a service's token can send fixes")
WRONG_METHOD = _failure(405, "use GET, POST or PUT", (b"allow", b"GET, POST, PUT"))
# OwnTracks on iOS deletes a message on any 4xx, so whatever may pass is a 503.
UNAVAILABLE = _failure(503, "the fixes cannot be stored just now: send them again", RETRY)
DEMO = _failure(503, "this is a demo, which takes no real fixes: use `underway up`", RETRY)


class Ingest:
    def __init__(self, tokens: Tokens, publish: Publish, *, is_demo: bool = False) -> None:
        self._tokens, self._publish, self._is_demo = tokens, publish, is_demo
        self._store = Batcher(self._publish_together, PUBLISH_S)
        self._waiting_bytes = 0
        self._is_failing = False
        self._counter = functools.cache(REQUESTS.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route, _, token = scope["path"].removeprefix("/ingest/").rstrip("/").partition("/")
        try:
            status, body, header = await self._answer(route, token, scope, receive)
        except Exception as error:
            # Never the error's own text, which can quote what was being written.
            cause = (not isinstance(error, TimeoutError) and trouble(error)) or type(error).__name__
            if not self._is_failing:
                log.warning("Answering 503, so that phones keep their fixes: %s", cause)
            self._is_failing = True
            status, body, header = _failure(
                503, f"the fixes cannot be stored just now ({cause}): send them again", RETRY
            )
        self._counter(route if route in ROUTES else "", status).inc()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body)), header]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, route: str, token: str, scope: Scope, receive: Receive) -> Reply:
        if route not in ROUTES:
            return NO_ROUTE
        if scope["method"] not in ("POST", "GET", "PUT"):
            return WRONG_METHOD
        if self._is_demo:
            return DEMO
        headers = dict(scope["headers"])
        token = token or _token_in(headers.get(b"authorization", b""))
        if not token or (sender := await self._tokens.holder(token)) is None:
            return NO_TOKEN
        if sender.role not in ("phone", "service"):
            return WRONG_ROLE
        if (body := await _read_body(receive)) is None or self._waiting_bytes > MAX_WAITING_BYTES:
            return UNAVAILABLE
        delivery, reply = _prepare(route, sender, token, scope["query_string"], headers, body)
        self._waiting_bytes += len(body)
        try:
            await self._store(delivery.messages)
        finally:
            self._waiting_bytes -= len(body)
        for refusal in delivery.refusals.values():
            metrics.REJECTED.labels(refusal.reason).inc()
        return reply

    async def _publish_together(self, requests: list[list[Message]]) -> list[None]:
        await self._publish([message for messages in requests for message in messages])
        if self._is_failing:
            log.info("Taking fixes again")
            self._is_failing = False
        return [None] * len(requests)


def _prepare(
    route: str, sender: Principal, token: str, query: bytes, headers: dict[bytes, bytes], body: bytes
) -> tuple[Delivery, Reply]:
    """What to publish, and what to answer once that is done."""
    app, post, is_too_large = APPS.get(route), Post({}, headers, body), False
    try:
        post = Post(parse_form(query), headers, body)
        if len(body) > MAX_BODY_BYTES:
            raise Refusal("too_large", f"the body is larger than {MAX_BODY_BYTES} bytes")
        items = app.read(post) if app else plain.read(post)
    except Refusal as refusal:
        items, is_too_large = [refusal.with_traceback(None)], refusal.reason == "too_large"
    delivery = Delivery(sender, token, post, items, from_app=app is not None)
    if app:
        return delivery, Reply(200, app.reply)
    if is_too_large:  # one's own code can split the request, which an app would not
        return delivery, _failure(413, delivery.refusals[0].detail)
    errors = [
        {"index": index, "reason": refusal.reason, "detail": refusal.detail}
        for index, refusal in islice(delivery.refusals.items(), REPORTED_REFUSALS)
    ]
    return delivery, Reply(
        200, encode({"accepted": delivery.accepted, "rejected": len(delivery.refusals), "errors": errors})
    )


def _token_in(authorization: bytes) -> str:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):  # Overland's OwnTracks mode does not encode it
            _, colon, password = base64.b64decode(value, validate=True).partition(b":")
            if colon and password.isascii():
                value = password
    return value.strip().decode("latin-1")


async def _read_body(receive: Receive) -> bytes | None:
    """Cut off just past the limit. None if the sender has gone or stalls, since half a body must not count."""
    chunks, size = [], 0
    with suppress(TimeoutError):
        async with asyncio.timeout(BODY_S):
            while (event := await receive())["type"] == "http.request":
                if size <= MAX_BODY_BYTES:  # the rest is read too, or the sender would not get to our answer
                    chunks.append(event.get("body", b""))
                    size += len(chunks[-1])
                if not event.get("more_body"):
                    return b"".join(chunks)
    return None
