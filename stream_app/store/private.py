"""A Redis server of our own, which listens only on a socket in its data folder."""

import asyncio
import fcntl
import os
import shutil
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, NoReturn
from urllib.parse import quote

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from stream_app.errors import UnderwayError
from stream_app.store.connection import Client, connect

LONGEST_SOCKET_PATH = 103  # bytes, on macOS; Linux allows 107
DURABLE = {"appendonly": "yes", "appendfsync": "always"}  # a write is on disk before Redis answers
NEEDED = DURABLE | {"maxmemory-policy": "noeviction"}  # or a full Redis would make room by deleting
# Erased data must not linger: in the slow log, or among a stream's deleted entries, which a snapshot copies.
FORGETFUL = {"slowlog-log-slower-than": "-1", "aof-use-rdb-preamble": "no"}
# Stops Redis when its standard input closes, which it does however we die, SIGKILL included.
LEASH = 'exec 9<&0; (read -r _ <&9; kill $$) & exec "$@"'


class FolderInUse(UnderwayError):
    pass


class Reached(NamedTuple):
    redis: Client
    is_ours: bool  # started for this command, so nothing else is at work on it


class PrivateRedis:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self._socket, self._log = self.folder / "redis.sock", self.folder / "redis.log"
        self.url = f"unix://{quote(str(self._socket))}"

    @asynccontextmanager
    async def running(self, *, durable: bool = True) -> AsyncIterator[None]:
        if len(os.fsencode(self._socket)) > LONGEST_SOCKET_PATH:
            raise UnderwayError(f"the path {self.folder} is too long to hold a socket: give a shorter one with --data")
        if not shutil.which("redis-server"):
            raise UnderwayError("redis-server is not installed: `apt install redis-server`, or `brew install redis`")
        async with AsyncExitStack() as stack:
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                ours, its = (stack.enter_context((self.folder / name).open("a")) for name in ("up.lock", "redis.lock"))
            except OSError as error:
                raise UnderwayError(f"cannot write in {self.folder} ({error.strerror}): change --data") from error
            if not _lock(ours):
                raise FolderInUse(f"Underway is already running on {self.folder}: stop it, or give another --data")
            client: Client = await stack.enter_async_context(Redis.from_url(self.url, retry=Retry(NoBackoff(), 0)))
            while not _lock(its):  # the Redis of a killed run holds it for as long as it lives
                with suppress(RedisError):
                    await client.shutdown()
                await asyncio.sleep(0.05)
            for draft in self.folder.glob("temp-rewriteaof-*.aof"):  # left by a crash, and beyond the reach of erasure
                draft.unlink()
            self._start(its, durable)
            stack.callback(self._process.communicate)  # closes its input, and waits
            while not await _answers(client):
                self._check()
                await asyncio.sleep(0.02)
            yield

    async def watch(self) -> NoReturn:
        while True:
            self._check()
            await asyncio.sleep(0.5)

    def _start(self, lock: IO[str], durable: bool) -> None:
        settings = {"port": "0", "unixsocket": self._socket.name, "unixsocketperm": "600", "save": ""}
        settings |= DURABLE | FORGETFUL if durable else {}
        flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", LEASH, "sh", "redis-server", *flags],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # Ctrl-C must not reach it before we have finished with it
                umask=0o077,
            )

    def _check(self) -> None:
        if self._process.poll() is not None:
            raise UnderwayError(f"the private Redis has stopped: see {self._log}, then start again")


@asynccontextmanager
async def reach(storage: Path | str, *, create: bool = True) -> AsyncIterator[Reached]:
    """For a short command: the Redis at a URL, or that of a data folder, started for the moment if need be."""
    async with AsyncExitStack() as stack:
        is_ours = False
        if isinstance(storage, Path):
            private = PrivateRedis(storage)
            if not (create or (private.folder / "up.lock").exists()):
                raise UnderwayError(f"{private.folder} holds no data of Underway: give the server's --data or --redis")
            with suppress(FolderInUse):
                await stack.enter_async_context(private.running())
                is_ours = True
            storage = private.url
        yield Reached(await stack.enter_async_context(connect(storage)), is_ours)


async def require_durable(redis: Client) -> None:
    """For someone else's Redis, when it is to hold the only copy."""
    with suppress(RedisError):
        if await redis.config_get(*NEEDED) == NEEDED:
            return
    advice = "set `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`, or leave out --redis"
    raise UnderwayError(f"without Kafka, Redis holds the only copy, and this one may lose it: {advice}")


def _lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _answers(client: Client) -> bool:
    try:
        return bool(await client.ping())
    except RedisError:  # not listening yet, or still loading
        return False
