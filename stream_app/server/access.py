"""The dependencies that guard routes. A caller shows a bearer token, or the cookie of a signed-in browser."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from stream_app.server.site import site_of
from stream_app.store.tokens import Principal

CSRF_HEADER = "X-Underway"
_documented = Depends(HTTPBearer(auto_error=False, description="A token from `underway users add`."))


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and a demo may run beside the real thing."""
    return f"underway-{request.url.port or 'session'}"


def token_of(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(cookie_name(request), "")


async def holder(request: Request) -> Principal | None:
    """Cheap enough for an endless response to ask again before each write, and so to notice a revocation."""
    token = token_of(request)
    return await (await site_of(request)).tokens.holder(token) if token else None


async def reader(request: Request, _: Annotated[object, _documented]) -> Principal:
    if (principal := await holder(request)) is None:
        advice = "no valid token: open a sign-in link, or send `Authorization: Bearer TOKEN`"
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    # Another site's page can make a browser send the cookie, but cannot add a header.
    has_header = CSRF_HEADER in request.headers or request.headers.get("Authorization", "").lower().startswith(
        "bearer "
    )
    if request.method not in ("GET", "HEAD") and not has_header:
        raise HTTPException(403, f"a change made with the session cookie needs the header `{CSRF_HEADER}: 1`")
    if principal.role not in ("viewer", "operator"):
        raise HTTPException(403, f"a {principal.role}'s token only sends fixes: use a viewer's or an operator's")
    return principal


Reader = Annotated[Principal, Depends(reader)]


async def operator(principal: Reader) -> Principal:
    if principal.role != "operator":
        raise HTTPException(403, "this needs an operator's token")
    return principal


Operator = Annotated[Principal, Depends(operator)]


def scope(principal: Principal, user: str | None) -> str | None:
    """Whose data to show when `user` is asked for. None is everyone: a viewer who asks for that gets their own."""
    if user is not None and not principal.may_read(user):
        raise HTTPException(403, "a viewer sees only their own data")
    return user if principal.role == "operator" else principal.name
