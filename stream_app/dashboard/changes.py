"""Corrections and preferences. These routes only publish control records: the user's worker carries them out."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import BaseModel, Field

from stream_app.dashboard.answers import TheReader, Whose, answer, returns
from stream_app.engine.events import Segment
from stream_app.server.site import Site, TheSite
from stream_app.store.profiles import Profile, Profiles
from stream_app.waiting import until
from stream_app.wire import MAX_NAME_CHARACTERS, Control, Correct, Preferences
from stream_app.worker.corrections import Refused, check_never, corrected

WAIT_S = 3.0  # for the worker; then the answer is 202
PENDING = {"detail": "accepted: it takes effect when a worker reaches it"}

router = APIRouter(prefix="/api", tags=["changes"])
Word = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]


class Correction(BaseModel, extra="forbid"):
    id: Word
    mode: Word


class NewPreferences(BaseModel, extra="forbid"):
    never: Annotated[list[Word], Field(max_length=32)]


class UsersPreferences(msgspec.Struct):
    user: str
    never: tuple[str, ...]


async def _one_user(user: Whose) -> str:
    if user is None:
        raise HTTPException(422, "name a `user`")
    return user


async def _modes(reader: TheReader) -> tuple[str, ...]:
    if not (modes := await reader.history.modes()):
        raise HTTPException(503, "no worker has started yet, so the modes are not known", {"Retry-After": "5"})
    return modes


OneUser = Annotated[str, Depends(_one_user)]
Modes = Annotated[tuple[str, ...], Depends(_modes)]


@router.post("/corrections", **returns(Segment))
async def correct(user: OneUser, given: Correction, modes: Modes, reader: TheReader, site: TheSite) -> Response:
    """Give a segment its true mode, or confirm the one that it has. Answers with the new revision, or 202."""
    with _refusing():
        corrected(await reader.history.segment(user, given.id), given.mode, modes)

    async def revised() -> Segment | None:
        found = await reader.history.segment(user, given.id)
        return found if found and found.detected_mode and found.mode == given.mode else None

    return await _send(site, Correct(user=user, id=given.id, mode=given.mode), revised)


@router.get("/preferences", **returns(UsersPreferences))
async def preferences(user: OneUser, site: TheSite) -> Response:
    """The modes that a user never takes."""
    return answer(await _preferences_of(site, user))


@router.put("/preferences", **returns(UsersPreferences))
async def prefer(user: OneUser, given: NewPreferences, modes: Modes, site: TheSite) -> Response:
    """Replace the modes that a user never takes. Closed segments stay as they are. Answers with the list, or 202."""
    with _refusing():
        check_never(given.never, modes)

    async def applied() -> UsersPreferences | None:
        found = await _preferences_of(site, user)
        return found if set(found.never) == set(given.never) else None

    return await _send(site, Preferences(user=user, never=given.never), applied)


async def _preferences_of(site: Site, user: str) -> UsersPreferences:
    return UsersPreferences(user, (await Profiles(site.redis, site.prefix).of([user])).get(user, Profile()).never)


async def _send(site: Site, record: Control, outcome: Callable[[], Awaitable[object]]) -> Response:
    """Even when the outcome is there already, since an earlier record that undoes it may still be on its way."""
    await site.send(record)
    found = await until(outcome, WAIT_S)
    return answer(found) if found else answer(PENDING, 202)


@contextmanager
def _refusing() -> Iterator[None]:
    """What the worker would refuse, by its own rules."""
    try:
        yield
    except Refused as refusal:
        reason, detail = refusal.args
        raise HTTPException(404 if reason == "unknown_segment" else 422, detail) from refusal
