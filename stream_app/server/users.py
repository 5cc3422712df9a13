"""The operator's routes for creating, listing and revoking users."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query
from pydantic import BaseModel

from stream_app.errors import UnderwayError
from stream_app.server.access import operator
from stream_app.server.enrolment import enrol
from stream_app.server.site import TheSite
from stream_app.store.tokens import Role

router = APIRouter(prefix="/api/tokens", tags=["access"], dependencies=[Depends(operator)])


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


@router.post("", status_code=201)
async def add_user(user: NewUser, site: TheSite) -> dict[str, Any]:
    """Issue a token. A phone's comes with each app's set-up and a viewer's sign-in link. None is shown again."""
    try:
        return dict(msgspec.to_builtins(await enrol(site.tokens, site.url, user.name, user.role, user.device)))
    except UnderwayError as error:
        raise HTTPException(422, str(error)) from error


@router.get("")
async def list_users(site: TheSite, after: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Users:
    """Who holds tokens, by name. For the next page, pass `next` as `after`."""
    names = await site.tokens.names(after, limit)
    users = [User(**(await site.tokens.summary(name))._asdict()) for name in names]
    return Users(users=users, next=names[-1] if len(names) == limit else None)


@router.delete("")
async def revoke_user(site: TheSite, name: str, device: str | None = None) -> dict[str, int]:
    """Revoke all of a name's tokens and sessions, or those issued for one device. The history stays."""
    if not (count := await site.tokens.revoke(name, device=device)):
        raise HTTPException(404, "there are no such tokens")
    return {"revoked": count}
