"""How long-running commands run and log."""

import gc
import logging
from collections.abc import Coroutine
from typing import Any


def run(main: Coroutine[Any, Any, None]) -> None:
    import uvloop

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.ERROR)
    logging.getLogger("underway").setLevel(logging.INFO)
    gc.freeze()  # spares each collection the imported modules
    uvloop.run(main)
