"""Who may do what. Only the SHA-256 of a token is stored, which is safe because tokens are long and random."""

import base64
import math
import secrets
import time
from hashlib import sha256
from typing import Literal, TypeAlias

import msgspec

from stream_app.store.connection import Client

Role: TypeAlias = Literal["phone", "service", "viewer", "operator"]
CACHED_TOKENS = 200_000
REVOKE_S = 1.0  # how long another process may go on taking a revoked token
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
local name, fresh, only = unpack(ARGV)
local count = 0
for _, digest in ipairs(only ~= '' and {only} or redis.call('ZRANGE', owned, 0, -1)) do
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
    expires_s: float | None = None
    format: int = 1

    def may_read(self, user: str) -> bool:
        return self.role == "operator" or (self.role == "viewer" and self.name == user)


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

    async def issue(self, name: str, role: Role, lifetime_s: float | None = None, parent: str | None = None) -> str:
        """A new token, which cannot be shown again. It is void if the token `parent` has just been revoked."""
        token = base64.b32encode(secrets.token_bytes(20)).decode().lower()  # can be typed on a phone
        now_s = time.time()
        grant = Principal(name, role, None if lifetime_s is None else now_s + lifetime_s)
        stored = [name, _digest(token), msgspec.json.encode(grant), grant.expires_s or "inf"]
        await self._issue(self._keys(name), [*stored, now_s, EXPIRING_TOKENS, _digest(parent) if parent else ""])
        return token

    async def holder(self, token: str) -> Principal | None:
        """Known tokens are answered from memory, which is emptied when any token has been revoked."""
        if (now_s := time.monotonic()) - self._checked_s > REVOKE_S:
            generation = await self._redis.get(self._generation)
            if generation != self._cached_generation:
                self._cache, self._cached_generation = {}, generation
            self._checked_s = now_s
        cache = self._cache  # if it is replaced while we wait, our answer may be stale and must go with it
        if (found := cache.get(token)) is None:
            if (grant := await self._redis.hget(self._grants, _digest(token))) is None:
                return None
            if len(cache) >= CACHED_TOKENS:
                cache.popitem()  # phones report in turn, so dropping the oldest would always miss
            found = cache[token] = _principal(grant)
        return found if found.expires_s is None or found.expires_s > time.time() else None

    async def revoke(self, name: str, token: str | None = None) -> int:
        """Revoke one of a name's tokens, or all. Returns how many there were."""
        count: int = await self._revoke(self._keys(name), [name, secrets.token_hex(8), _digest(token) if token else ""])
        self._checked_s = -math.inf
        return count

    async def names(self, after: str = "", most: int = 100) -> list[str]:
        """The names that hold tokens, in order."""
        return [name.decode() for name in await self._redis.zrangebylex(self._names, f"({after}", "+", 0, most)]

    async def roles(self, name: str) -> list[Role]:
        digests = await self._redis.zrangebyscore(self._keys(name)[1], time.time(), "inf")
        grants = await self._redis.hmget(self._grants, digests) if digests else []
        return sorted({_principal(grant).role for grant in grants if grant})

    async def remember_url(self, url: str) -> None:
        """Note where tokens are to be used, for a command that issues them from another process."""
        await self._redis.set(f"{self._tag}:url", url)

    async def url(self) -> str | None:
        return (await self._redis.get(f"{self._tag}:url") or b"").decode() or None

    def _keys(self, name: str) -> list[str]:
        return [self._grants, f"{self._tag}:tokens:{name}", self._names, self._generation]
