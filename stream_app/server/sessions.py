"""Signing in. A link holds its token after the `#`, which browsers put in no request and no referrer."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from stream_app.server.access import Reader, cookie_name, token_of
from stream_app.server.site import TheSite
from stream_app.store.tokens import Role

SESSION_S = 30 * 86_400
PAGE_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:"

router = APIRouter(tags=["access"])


class Session(BaseModel):
    name: str
    role: Role


def sign_in_link(base_url: str, token: str) -> str:
    return f"{base_url}/signin#{token}"


@router.get("/signin", include_in_schema=False)
async def page() -> Response:
    text = files(__package__).joinpath("signin.html").read_bytes()
    return Response(text, media_type="text/html", headers={"Content-Security-Policy": PAGE_POLICY})


@router.get("/signin.js", include_in_schema=False)
async def script() -> Response:
    return Response(files(__package__).joinpath("signin.js").read_bytes(), media_type="text/javascript")


@router.get("/api/session")
async def who_am_i(principal: Reader) -> Session:
    """Whose token or cookie this is."""
    return Session(name=principal.name, role=principal.role)


@router.post("/api/session", status_code=204)
async def sign_in(principal: Reader, site: TheSite, request: Request, response: Response) -> None:
    """Exchange a token for a cookie, which holds another token that lasts 30 days."""
    token = await site.tokens.issue(
        principal.name, principal.role, SESSION_S, device=principal.device, parent=token_of(request)
    )
    # The browser's own word for the scheme holds behind a proxy too.
    is_secure = request.headers.get("Origin", str(request.url)).startswith("https:")
    response.set_cookie(cookie_name(request), token, SESSION_S, secure=is_secure, httponly=True, samesite="strict")


@router.delete("/api/session", status_code=204)
async def sign_out(principal: Reader, site: TheSite, request: Request, response: Response) -> None:
    """Revoke the cookie."""
    if token := request.cookies.get(cookie_name(request)):
        await site.tokens.revoke(principal.name, token=token)
    response.delete_cookie(cookie_name(request))
