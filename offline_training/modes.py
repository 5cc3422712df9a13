"""Mode names, and which of them count as the same. Imports nothing heavy, so that `--help` stays quick."""

import math
from collections.abc import Sequence

from stream_app.errors import UnderwayError

MODES = ("walk", "bike", "bus", "car", "rail")
PAPER_MODES = ("walk", "bike", "bus", "car")  # those of MoISP
NOT_LEARNED = ("still", "air", "unknown")
PARENTS = {"run": "walk", "ebike": "bike", "taxi": "car", "subway": "rail", "train": "rail", "tram": "rail"}
TOP_SPEEDS_MPS = {"walk": 7.0, "bike": 12.0, "bus": 34.0, "car": 50.0, "rail": 100.0}


def mode_code(name: str, modes: Sequence[str]) -> int:
    """The place in `modes` of a mode, or else of its parent, or else `len(modes)`."""
    name = name if name in modes else PARENTS.get(name, name)
    return modes.index(name) if name in modes else len(modes)


def top_speed_mps(mode: str) -> float:
    """A faster step is a fault of the GPS or of the label."""
    return TOP_SPEEDS_MPS.get(PARENTS.get(mode, mode), math.inf)


def parse_modes(text: str) -> tuple[str, ...]:
    modes = tuple(dict.fromkeys(name.strip().lower() for name in text.split(",") if name.strip()))
    if reserved := [mode for mode in modes if mode in NOT_LEARNED]:
        raise UnderwayError(f"the engine finds {reserved[0]!r} by rule, not with a model: take it out of --modes")
    if len(modes) < 2:
        raise UnderwayError(f"--modes needs two or more modes: separate them with commas, as in {','.join(MODES)}")
    return modes
