"""The operator's routes for creating, listing, revoking and erasing users."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import BaseModel

from stream_app.dashboard.answers import answer, returns
from stream_app.errors import UnderwayError
from stream_app.server.access import operator
from stream_app.server.enrolment import enrol
from stream_app.server.erasure import Outcome, erase
from stream_app.server.site import TheSite
from stream_app.store.tokens import Role
from stream_app.wire import MAX_NAME_CHARACTERS

router = APIRouter(prefix="/api", tags=["access"], dependencies=[Depends(operator)])


class NewUser(BaseModel, extra="forbid"):
    name: str
    role: Role = "phone"
    device: str | None = None


class User(BaseModel):
    name: str
    roles: list[Role]
    devices: list[str]


class Users(BaseModel):
    users: list[User]
    next: str | None


@router.post("/tokens", status_code=201)
async def add_user(user: NewUser, site: TheSite) -> dict[str, Any]:
    """Issue a token. A phone's comes with each app's set-up and a viewer's sign-in link. None is shown again."""
    try:
        return dict(msgspec.to_builtins(await enrol(site.tokens, site.url, user.name, user.role, user.device)))
    except UnderwayError as error:
        raise HTTPException(422, str(error)) from error


@router.get("/tokens")
async def list_users(site: TheSite, after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Users:
    """Who holds tokens, by name. For the next page, pass `next` as `after`."""
    names = await site.tokens.names(after, limit)
    users = [User(**(await site.tokens.summary(name))._asdict()) for name in names]
    return Users(users=users, next=names[-1] if len(names) == limit else None)


@router.delete("/tokens")
async def revoke_user(site: TheSite, name: str, device: str | None = None) -> dict[str, int]:
    """Revoke all of a name's tokens and sessions, or those issued for one device. The history stays."""
    if not (count := await site.tokens.revoke(name, device=device)):
        raise HTTPException(404, "there are no such tokens")
    return {"revoked": count}


@router.delete("/users", **returns(Outcome))
async def erase_user(
    site: TheSite,
    user: Annotated[str, Query(min_length=1, max_length=MAX_NAME_CHARACTERS)],
    wait_s: Annotated[float, Query(ge=0, le=300, description="For it to finish.")] = 20,
) -> Response:
    """Erase a user's tokens, state, fixes and history, for good. 200 once that is done; 202 if it is still waiting."""
    outcome = await erase(site, user, wait_s)
    return answer(outcome, 200 if outcome.state == "erased" else 202)
