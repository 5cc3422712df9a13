"""What is known of a user apart from their tracks. Names are hashed, so that an erased user's is nowhere."""

from collections.abc import Collection
from hashlib import sha256

import msgspec

from stream_app.errors import UnderwayError
from stream_app.store.connection import Client

FORMAT = 1


class Profile(msgspec.Struct, frozen=True, gc=False):
    format: int = FORMAT
    never: tuple[str, ...] = ()
    erased_ms: int = 0


class Profiles:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis, self._key = redis, f"{{{prefix}}}:profiles"

    async def of(self, users: Collection[str]) -> dict[str, Profile]:
        """For those of the users who have one."""
        found = await self._redis.hmget(self._key, list(map(_field, users)))
        profiles = {user: msgspec.json.decode(one, type=Profile) for user, one in zip(users, found, strict=True) if one}
        if any(profile.format > FORMAT for profile in profiles.values()):
            raise UnderwayError(f"Redis holds profiles in a format newer than {FORMAT}: upgrade Underway")
        return profiles

    async def put(self, user: str, profile: Profile) -> None:
        await self._redis.hset(self._key, _field(user), msgspec.json.encode(profile))


def _field(user: str) -> bytes:
    return sha256(user.encode()).digest()[:16]
