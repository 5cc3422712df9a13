"""One track's whole state as bytes.

The record types in it are a stored format: a change to any of them needs a new VERSION and a migration here.
"""

import msgspec
import numpy as np

from stream_app.engine.fixes import FIX
from stream_app.engine.method import POINT, STEP, Signal
from stream_app.engine.tracker import Tracker
from stream_app.engine.trips import Story
from stream_app.errors import UnderwayError

VERSION = 1


class Checkpoint(msgspec.Struct, array_like=True, gc=False):
    fingerprint: str
    story: Story
    window: bytes
    held: bytes
    filter: bytes
    chain: bytes
    place: bytes
    open: bytes
    points: bytes
    segmenter: bytes


_decode = msgspec.msgpack.Decoder(Checkpoint).decode


def save(tracker: Tracker, slot: int, story: Story, fingerprint: str) -> bytes:
    memory = tracker.memory
    window, state, opened = memory.windows[slot], memory.filters[slot], memory.opens[slot]
    checkpoint = Checkpoint(
        fingerprint=fingerprint,
        story=story,
        window=window.tobytes(),
        held=memory.held[slot, window["head"] : window["tail"]].tobytes(),
        filter=state.tobytes(),
        chain=memory.chains[slot, : state["suspects"] + 1].tobytes(),
        place=memory.places[slot].tobytes(),
        open=opened.tobytes(),
        points=memory.points[slot, : opened["count"]].tobytes(),
        segmenter=memory.segmenters[slot].tobytes(),
    )
    return bytes([VERSION]) + msgspec.msgpack.encode(checkpoint)


def restore(tracker: Tracker, slot: int, saved: bytes, fingerprint: str) -> Story:
    """Fill a blank slot."""
    if saved[0] != VERSION:
        raise UnderwayError(f"a track was saved in format {saved[0]}, newer than this release reads: upgrade Underway")
    checkpoint = _decode(memoryview(saved)[1:])
    held, chain = np.frombuffer(checkpoint.held, FIX), np.frombuffer(checkpoint.chain, FIX)
    points = np.frombuffer(checkpoint.points, POINT)
    tracker.reserve(0, width=len(held) + 1)  # the reorder window may have been longer
    memory = tracker.memory
    for states, state in (
        (memory.windows, checkpoint.window),
        (memory.filters, checkpoint.filter),
        (memory.places, checkpoint.place),
        (memory.opens, checkpoint.open),
    ):
        states[slot] = np.frombuffer(state, states.dtype)[0]
    memory.windows["head"][slot], memory.windows["tail"][slot] = 0, len(held)
    memory.held[slot, : len(held)] = held
    memory.chains[slot, : len(chain)] = chain
    memory.points[slot, : len(points)] = points
    if checkpoint.fingerprint == fingerprint:
        memory.segmenters[slot] = np.frombuffer(checkpoint.segmenter, memory.segmenters.dtype)[0]
    elif len(points):
        _segment_again(tracker, slot)
    return checkpoint.story


def _segment_again(tracker: Tracker, slot: int) -> None:
    """Run the open points through another model's segmenter, and mark its changes in place of the old one's."""
    memory = tracker.memory
    points = memory.points[slot, : memory.opens["count"][slot]]
    steps = np.zeros(len(points), STEP)
    for column in ("time", "lat", "lon", "accuracy_m"):
        steps[column] = points[column]
    steps["slot"], steps["signal"], steps["utc_offset_s"] = slot, Signal.FIX, memory.opens["utc_offset_s"][slot]
    steps["ruled_out"] = memory.ruled_out[slot]
    changes = tracker.segmenter.follow(steps, memory.segmenters).changes
    points["change"] = False
    points["change"][np.maximum(np.searchsorted(points["time"], changes["time"], "right") - 1, 0)] = True
    memory.opens["changes"][slot] = len(changes)
