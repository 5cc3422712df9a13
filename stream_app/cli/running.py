"""How long-running commands run and log."""

import gc
import logging
from collections.abc import Coroutine
from typing import Any


def run(main: Coroutine[Any, Any, None]) -> None:
    import uvloop

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("underway").setLevel(logging.INFO)
    gc.freeze()
    gc.set_threshold(200_000)  # a batch's records die by reference count; scanning them first is wasted
    uvloop.run(main)
