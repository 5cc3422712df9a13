"""A person's word on a closed segment's mode, as its next revision."""

import msgspec

from stream_app.engine.events import Segment

UNLEARNED = ("air", "unknown")


class Refused(Exception):
    """A control record that cannot be carried out. Its arguments are the reason and the detail."""


def corrected(segment: Segment | None, mode: str, modes: tuple[str, ...]) -> Segment | None:
    """None if the segment has been given this mode already, so that sending a correction twice is harmless."""
    if segment is None:
        raise Refused("unknown_segment", "the history holds no segment of this user with that id")
    if "still" in (mode, segment.mode) and mode != segment.mode:
        raise Refused("invalid_mode", "a stay cannot become travel, nor travel a stay")
    if mode not in (*modes, *UNLEARNED, segment.mode):
        raise Refused("invalid_mode", f"the mode must be one of {', '.join((*modes, *UNLEARNED))}")
    if segment.detected_mode and segment.mode == mode:
        return None
    return msgspec.structs.replace(
        segment,
        revision=segment.revision + 1,
        mode=mode,
        detected_mode=segment.detected_mode or segment.mode,
        confidence=1.0,
        probabilities={one: float(one == mode) for one in modes} if mode in modes else None,
    )


def check_never(never: list[str], modes: tuple[str, ...]) -> None:
    if not set(never) < set(modes):
        raise Refused("invalid_mode", f"`never` takes some, but not all, of {', '.join(modes)}")
