"""The web app."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from redis.exceptions import RedisClusterException, RedisError
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_app.server import sessions
from stream_app.server.site import Site, TheSite
from stream_app.worker.patience import trouble

DEFAULT_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(site: Site) -> FastAPI:
    # FastAPI's documentation pages load their scripts from a third party.
    app = FastAPI(
        title="Underway", version=version("underway"), openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.site = site
    app.add_middleware(_with_default_headers)
    for kind in (RedisError, RedisClusterException):
        app.add_exception_handler(kind, _unavailable)
    app.get("/health", tags=["access"])(health)
    app.include_router(sessions.router)
    return app


async def health(site: TheSite) -> str:
    """200 while Redis answers. Needs no token."""
    await site.redis.ping()
    return "ok"


async def _unavailable(_: Request, error: Exception) -> Response:
    if (cause := trouble(error)) is None:
        raise error
    return JSONResponse({"detail": cause}, 503, {"Retry-After": "5"})


def _with_default_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in DEFAULT_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return serve
