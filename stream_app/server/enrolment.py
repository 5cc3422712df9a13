"""Giving someone their tokens, from the command line or the API."""

import unicodedata
from itertools import count

import msgspec

from stream_app.errors import UnderwayError
from stream_app.gateway import apps
from stream_app.gateway.protocol import Instructions
from stream_app.server.sessions import sign_in_link
from stream_app.store.tokens import Role, Tokens
from stream_app.wire import MAX_NAME_CHARACTERS


class Enrolment(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Secrets that are shown once."""

    name: str
    role: Role
    token: str
    device: str | None = None
    viewer_token: str | None = None
    sign_in_link: str | None = None
    apps: dict[str, Instructions] | None = None


async def enrol(tokens: Tokens, base_url: str, name: str, role: Role, device: str | None = None) -> Enrolment:
    """A phone's token comes with a viewer's, so that its owner can see what it sends."""
    name = _checked(name)
    if role != "phone":
        if device is not None:
            raise UnderwayError(f"a {role}'s token has no device: leave it out")
        token = await tokens.issue(name, role)
        link = None if role == "service" else sign_in_link(base_url, token)
        return Enrolment(name=name, role=role, token=token, sign_in_link=link)
    if device is None:  # two phones under one name would merge into one track
        taken = {grant.device for grant in (await tokens.grants(name)).values()}
        device = next(one for n in count(1) if (one := f"phone-{n}" if n > 1 else "phone") not in taken)
    device = _checked(device)
    token = await tokens.issue(name, "phone", device=device)
    viewer_token = await tokens.issue(name, "viewer", device=device)
    return Enrolment(
        name=name,
        role=role,
        token=token,
        device=device,
        viewer_token=viewer_token,
        sign_in_link=sign_in_link(base_url, viewer_token),
        apps=apps.instructions(base_url, token, device),
    )


def _checked(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or any(unicodedata.category(one) in ("Cc", "Cs") for one in name):
        raise UnderwayError(f"a name has 1 to {MAX_NAME_CHARACTERS} characters, and no control character")
    return name
