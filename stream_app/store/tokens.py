"""Who may do what. Only the SHA-256 of a token is stored, which is safe because tokens are long and random."""

import base64
import math
import secrets
import time
from hashlib import sha256
from typing import Literal, NamedTuple, TypeAlias

import msgspec

from stream_app.batching import Batcher
from stream_app.store.connection import Client

Role: TypeAlias = Literal["phone", "service", "viewer", "operator"]
CACHED_TOKENS = 200_000
REVOKE_S = 1.0  # how long another process may go on taking a revoked token
WAIT_S = 5  # for Redis
EXPIRING_TOKENS = 100  # for each name; the one nearest its end makes room

# The keys are the grants by digest, one name's digests by expiry, all names, and a value that each revocation changes.
ISSUE = """
local grants, owned, names, generation = unpack(KEYS)
local name, digest, grant, expiry, now, most, parent = unpack(ARGV)
if parent ~= '' and redis.call('HEXISTS', grants, parent) == 0 then return 0 end
redis.call('HSET', grants, digest, grant)
for rank, old in ipairs(redis.call('ZREVRANGEBYSCORE', owned, '(inf', '-inf')) do
  if rank >= tonumber(most) or tonumber(redis.call('ZSCORE', owned, old)) < tonumber(now) then
    redis.call('HDEL', grants, old)
    redis.call('ZREM', owned, old)
  end
end
redis.call('ZADD', owned, expiry, digest)
redis.call('ZADD', names, 0, name)
redis.call('SET', generation, digest, 'NX')
return 1
"""
REVOKE = """
local grants, owned, names, generation = unpack(KEYS)
local name, fresh, chosen = ARGV[1], ARGV[2], {unpack(ARGV, 3)}
local count = 0
for _, digest in ipairs(#chosen > 0 and chosen or redis.call('ZRANGE', owned, 0, -1)) do
  count = count + redis.call('HDEL', grants, digest)
  redis.call('ZREM', owned, digest)
end
if redis.call('EXISTS', owned) == 0 then redis.call('ZREM', names, name) end
if count > 0 then redis.call('SET', generation, fresh) end
return count
"""


class Principal(msgspec.Struct, frozen=True, gc=False):
    """The holder of a token. For a phone or a viewer, `name` is the user."""

    name: str
    role: Role
    device: str = ""  # what it was issued for, which names the track if the app does not
    expires_s: float | None = None
    format: int = 1

    def may_read(self, user: str) -> bool:
        return self.role == "operator" or (self.role == "viewer" and self.name == user)


class Summary(NamedTuple):
    name: str
    roles: list[Role]
    devices: list[str]


_principal = msgspec.json.Decoder(Principal).decode


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, redis: Client, prefix: str) -> None:
        self._redis, self._tag = redis, f"{{{prefix}}}"
        self._grants, self._names, self._generation = (f"{self._tag}:{key}" for key in ("tokens", "names", "revoked"))
        self._issue, self._revoke = redis.register_script(ISSUE), redis.register_script(REVOKE)
        self._cache: dict[str, Principal] = {}
        self._cached_generation: bytes | None = None
        self._checked_s = -math.inf
        self._refresh, self._look_up = Batcher(self._check_generation, WAIT_S), Batcher(self._fetch, WAIT_S)

    async def issue(
        self, name: str, role: Role, lifetime_s: float | None = None, *, device: str = "", parent: str | None = None
    ) -> str:
        """A new token, which cannot be shown again. It is void if the token `parent` has just been revoked."""
        token = base64.b32encode(secrets.token_bytes(20)).decode().lower()  # can be typed on a phone
        now_s = time.time()
        grant = Principal(name, role, device, None if lifetime_s is None else now_s + lifetime_s)
        stored = [name, _digest(token), msgspec.json.encode(grant), grant.expires_s or "inf"]
        await self._issue(self._keys(name), [*stored, now_s, EXPIRING_TOKENS, _digest(parent) if parent else ""])
        return token

    async def holder(self, token: str) -> Principal | None:
        """Known tokens are answered from memory, which is emptied when any token has been revoked."""
        if time.monotonic() - self._checked_s > REVOKE_S:
            await self._refresh(None)
        found = self._cache.get(token) or await self._look_up(token)
        return found if found and (found.expires_s is None or found.expires_s > time.time()) else None

    async def revoke(self, name: str, *, token: str | None = None, device: str | None = None) -> int:
        """Revoke a name's tokens: all, or one, or those of one device. Returns how many there were."""
        digests = [_digest(token)] if token else []
        if device is not None:
            digests = [digest for digest, grant in (await self.grants(name)).items() if grant.device == device]
            if not digests:
                return 0
        count: int = await self._revoke(self._keys(name), [name, secrets.token_hex(8), *digests])
        self._cache = {}
        return count

    async def names(self, after: str = "", most: int = 100) -> list[str]:
        """The names that hold tokens, in order."""
        return [name.decode() for name in await self._redis.zrangebylex(self._names, f"({after}", "+", 0, most)]

    async def grants(self, name: str) -> dict[str, Principal]:
        """What each of a name's tokens allows, by digest."""
        digests = await self._redis.zrangebyscore(self._keys(name)[1], time.time(), "inf")
        grants = await self._redis.hmget(self._grants, digests) if digests else []
        return {digest.decode(): _principal(grant) for digest, grant in zip(digests, grants, strict=True) if grant}

    async def roles(self, name: str) -> list[Role]:
        return sorted({grant.role for grant in (await self.grants(name)).values()})

    async def summary(self, name: str) -> Summary:
        grants = (await self.grants(name)).values()
        return Summary(name, sorted({one.role for one in grants}), sorted({one.device for one in grants} - {""}))

    async def remember_url(self, url: str) -> None:
        """Note where tokens are to be used, for a command that issues them from another process."""
        await self._redis.set(f"{self._tag}:url", url)

    async def url(self) -> str | None:
        return (await self._redis.get(f"{self._tag}:url") or b"").decode() or None

    async def _check_generation(self, callers: list[None]) -> list[None]:
        if (now_s := time.monotonic()) - self._checked_s > REVOKE_S:
            generation = await self._redis.get(self._generation)
            if generation != self._cached_generation:
                self._cache, self._cached_generation = {}, generation
            self._checked_s = now_s
        return callers

    async def _fetch(self, tokens: list[str]) -> list[Principal | None]:
        cache = self._cache  # if it is replaced while we wait, our answers may be stale and must go with it
        found = [
            grant and _principal(grant) for grant in await self._redis.hmget(self._grants, [*map(_digest, tokens)])
        ]
        cache.update((token, principal) for token, principal in zip(tokens, found, strict=True) if principal)
        while len(cache) > CACHED_TOKENS:
            cache.popitem()  # phones report in turn, so dropping the oldest would always miss
        return found

    def _keys(self, name: str) -> list[str]:
        return [self._grants, f"{self._tag}:tokens:{name}", self._names, self._generation]
