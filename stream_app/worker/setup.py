"""What a worker is given to work with."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.store.archive import Archive
from stream_app.store.connection import Client
from stream_app.store.directory import Directory
from stream_app.store.history import History
from stream_app.store.partitions import PartitionStore
from stream_app.store.profiles import Profile, Profiles
from stream_app.store.retention import MAX_TRACKS
from stream_app.store.tokens import Tokens
from stream_app.wire import Publish


@dataclass(frozen=True)
class Setup:
    """What all of a worker's partitions share."""

    redis: Client
    prefix: str
    model: Model
    publish: Publish
    settings: Settings = Settings()
    max_tracks: int = MAX_TRACKS
    keep_days: float = 0  # of segments; 0 is for ever
    keep_fix_days: float = 0


class Stores(NamedTuple):
    """All that one partition reads and writes in Redis."""

    partition: PartitionStore
    directory: Directory
    profiles: Profiles
    history: History
    archive: Archive
    tokens: Tokens

    @classmethod
    async def open(cls, setup: Setup, number: int) -> Self:
        redis, prefix = setup.redis, setup.prefix
        history = await History.open(redis, prefix, setup.keep_days)
        await history.offer(setup.model.modes)
        return cls(
            PartitionStore(redis, prefix, number),
            Directory(redis, prefix),
            Profiles(redis, prefix),
            history,
            Archive(history, prefix, setup.keep_fix_days),
            Tokens(redis, prefix),
        )

    async def erase(self, user: str, tombstone: Profile) -> None:
        """All that is kept by user. Their tracks are the partition's to delete, in a commit."""
        await self.profiles.put(user, tombstone)
        await self.tokens.revoke(user)
        await self.history.erase(user)
        await self.archive.erase(user)
        await self.directory.unsettle(user)
