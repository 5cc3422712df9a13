"""Recorded fixes with the events that the engine finds in them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.core import label_tracks
from stream_app.engine.events import Event, Point, Position, Segment
from stream_app.engine.fixes import Fixes
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.engine.validation import EXPLANATIONS, Verdict
from stream_app.files.screening import counted, log


@dataclass(frozen=True)
class Labelled:
    modes: tuple[str, ...]
    fixes: Fixes
    events: list[Event]
    """One track after another, each in order of time."""

    segments: list[Segment]
    is_history: bool = False
    """If so, tables also show corrections, and all that the phone reported with each fix."""

    def segment_of(self, rows: Array) -> Array:
        """For rows of `fixes`, indices into `segments`, or -1. A fix on a boundary goes to the later segment."""
        starts, ends = self._spans
        keys = _key(rows["track"], rows["time"])
        found = starts.searchsorted(keys, "right") - 1
        return np.where(keys <= ends[found], found, 0) - 1

    @cached_property
    def _spans(self) -> tuple[Array, Array]:
        numbers = {track: number for number, track in enumerate(self.fixes.tracks)}
        spans = [(numbers[s.user, s.device], s.start.timestamp(), s.end.timestamp()) for s in self.segments]
        track, start_s, end_s = np.array([(-1, 0, 0), *spans], "f8").T  # the first comes before every fix
        return _key(track, np.round(start_s * 1000)), _key(track, np.round(end_s * 1000))


def label_fixes(
    model: Model, fixes: Fixes, settings: Settings, advance: Callable[[int], object] = lambda count: None
) -> Labelled:
    """As a worker would if the fixes arrived now, in order. `advance` hears how many more are done."""
    events: list[Event] = []
    dropped = np.zeros(len(Verdict), "i8")
    for batch, output in label_tracks(model, fixes, settings, now_ms=time.time_ns() // 1_000_000):
        events += output.events
        dropped += output.dropped
        advance(len(batch))
    segments = [event for event in events if isinstance(event, Segment)]
    for verdict, why in EXPLANATIONS.items():
        if dropped[verdict]:
            log.warning("Filtered %s: %s", counted(int(dropped[verdict]), "fix"), why)
    return Labelled(model.modes, fixes, events, segments)


def positions(segment: Segment) -> list[Position]:
    return [segment.geometry.coordinates] if isinstance(segment.geometry, Point) else segment.geometry.coordinates


def _key(track: Array, time_ms: Array) -> Array:
    """Complex numbers sort by their real part first, so one search finds both the track and the time."""
    return track + 1j * time_ms
