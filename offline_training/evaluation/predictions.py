"""What the engine says about each track, and how far the track had come when it said so."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from offline_training.modes import mode_code
from stream_app.engine.compiled import Array
from stream_app.engine.core import label_tracks
from stream_app.engine.events import Segment
from stream_app.engine.fixes import Fixes, Track
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings

# A live event has `end` equal to `start`. `code` is an index into the scored modes, or their count for any other.
CLAIM = np.dtype([("start", "i8"), ("end", "i8"), ("emitted", "i8"), ("code", "i8"), ("confidence", "f8")])


class Prediction(NamedTuple):
    """One track's events, as rows of `CLAIM` in order of time."""

    segments: Array
    live: Array = np.empty(0, CLAIM)


def predict(
    model: Model, fixes: Fixes, modes: Sequence[str], settings: Settings, advance: Callable[[int], None]
) -> dict[Track, Prediction]:
    """Run the streaming engine. `advance` is told how many rows each batch had."""
    segments: dict[Track, list[tuple[int, int, int, int, float]]] = defaultdict(list)
    live: dict[Track, list[tuple[int, int, int, int, float]]] = defaultdict(list)
    for batch, output in label_tracks(model, fixes, settings, live=True):
        times = batch.rows["time"]
        for event, emitted in zip(output.events, times[output.causes].tolist(), strict=True):
            if isinstance(event, Segment):
                start, end = round(event.start.timestamp() * 1000), round(event.end.timestamp() * 1000)
                code = mode_code(event.mode, modes)
                segments[event.user, event.device].append((start, end, emitted, code, event.confidence))
        for news, emitted in zip(output.live, times[output.live_causes].tolist(), strict=True):
            time = round(news.time.timestamp() * 1000)
            live[news.user, news.device].append((time, time, emitted, mode_code(news.mode, modes), news.confidence))
        advance(len(batch))
    return {track: Prediction(np.array(segments[track], CLAIM), np.array(live[track], CLAIM)) for track in fixes.tracks}
