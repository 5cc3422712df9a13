"""What operators can tune in the engine. Imports nothing heavy, so that `--help` stays quick."""

from typing import NamedTuple

from stream_app.errors import UnderwayError

RANGES = {
    "reorder_s": (0, 600),
    "max_accuracy_m": (1, 100_000),
    "silence_s": (1, 1800),
    "heartbeat_s": (1, 86_400),
}


class Settings(NamedTuple):
    reorder_s: float = 30.0
    """How far a fix may lag behind its track's newest and still be put in its place."""

    max_accuracy_m: float = 500.0
    """Fixes that report a larger error are not used."""

    silence_s: float = 600.0
    """The gap between fixes that always ends a segment, and the length of the silence timer."""

    heartbeat_s: float = 60.0
    """Track time between live events while the provisional mode holds."""

    def checked(self) -> "Settings":
        """As floats. Kernels do not check bounds, and the reorder window is sized from these."""
        for name, (least, most) in RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise UnderwayError(f"{name} is {getattr(self, name)}: set it between {least} and {most}")
        return Settings(*map(float, self))
