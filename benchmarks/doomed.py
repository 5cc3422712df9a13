"""A worker that gets SIGKILL at one step of its first commit that closes a segment.

python -m benchmarks.doomed STEP worker FLAGS...
"""

import os
import signal
import sys
from typing import Any

from stream_app.cli import main
from stream_app.store.archive import Archive
from stream_app.store.history import History
from stream_app.store.partitions import PartitionStore
from stream_app.worker.partition import Partition

STEPS = {  # the method that is never entered
    "before archiving": (Archive, "append"),
    "before committing": (PartitionStore, "commit"),
    "before publishing": (Partition, "_publish"),
    "before writing history": (History, "record"),
    "before emptying the outbox": (PartitionStore, "published"),
}


def doom(step: str) -> None:
    commit = Partition._commit

    async def fatal_commit(self: Partition, outbox: Any = (), *rest: Any, **named: Any) -> None:
        if any(message.topic == "segments" for message in outbox):
            setattr(*STEPS[step], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        await commit(self, outbox, *rest, **named)

    Partition._commit = fatal_commit


if __name__ == "__main__":
    doom(sys.argv.pop(1))
    main()
