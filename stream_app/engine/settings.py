"""What operators can tune in the engine. Imports nothing heavy, so that `--help` stays quick."""

from typing import NamedTuple


class Settings(NamedTuple):
    reorder_s: float = 30.0
    """How far a fix may lag behind its track's newest and still be put in its place."""

    max_accuracy_m: float = 500.0
    """Fixes that report a larger error are not used."""

    silence_s: float = 600.0
    """The gap between fixes that always ends a segment, and the length of the silence timer."""

    heartbeat_s: float = 60.0
    """Track time between live events while the provisional mode holds."""
