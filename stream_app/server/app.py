"""The web app."""

import json
from importlib.metadata import version
from typing import Any

from aiokafka.errors import KafkaError
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import generate_latest
from redis.exceptions import RedisClusterException, RedisError
from starlette.types import ASGIApp, Receive, Scope, Send

from stream_app.dashboard.routes import add_dashboard
from stream_app.gateway.ingest import Ingest
from stream_app.gateway.openapi import describe
from stream_app.server import sessions, users
from stream_app.server.access import Operator
from stream_app.server.guards import guarded
from stream_app.server.site import Site, TheSite
from stream_app.worker.patience import trouble


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        describe(document := super().openapi())
        return document


def create_app(site: Site) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a third party.
    app = _App(
        title="Underway", version=version("underway"), openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.site = site
    app.add_middleware(guarded)
    app.add_middleware(_with_gateway, Ingest(site.tokens, site.publish, is_demo=site.demo is not None))
    for kind in (RedisError, RedisClusterException, KafkaError, TimeoutError):
        app.add_exception_handler(kind, _unavailable)
    app.exception_handler(RequestValidationError)(_invalid)
    app.get("/health", tags=["access"])(health)
    app.get("/metrics", tags=["access"], response_class=PlainTextResponse)(metrics)
    app.include_router(sessions.router)
    app.include_router(users.router)
    add_dashboard(app, site.display)
    return app


async def health(site: TheSite) -> str:
    """200 while Redis answers. Needs no token."""
    await site.redis.ping()
    return "ok"


async def metrics(_: Operator) -> bytes:
    """For Prometheus, with an operator's token."""
    return generate_latest()


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer quotes the input, and fails on a NaN or on half a surrogate pair."""
    problems = [{key: problem[key] for key in ("type", "loc", "msg")} for problem in error.errors()]
    return Response(json.dumps({"detail": problems}), 422, media_type="application/json")


async def _unavailable(_: Request, error: Exception) -> Response:
    if (cause := "Redis or Kafka is not answering" if isinstance(error, TimeoutError) else trouble(error)) is None:
        raise error
    return JSONResponse({"detail": cause}, 503, {"Retry-After": "5"})


def _with_gateway(app: ASGIApp, ingest: Ingest) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await (ingest if scope.get("path", "").startswith("/ingest/") else app)(scope, receive, send)

    return serve
