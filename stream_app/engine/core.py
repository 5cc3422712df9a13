"""The engine that streaming, file labelling and evaluation all run."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from stream_app.engine import checkpoint
from stream_app.engine.compiled import Array
from stream_app.engine.events import Event, Live
from stream_app.engine.fixes import Fixes, Track
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.engine.tracker import Round, Tracker
from stream_app.engine.trips import Story, moment, narrate
from stream_app.engine.validation import LATEST_MS, Verdict, validate

CHUNK = 1 << 17


@dataclass
class Output:
    slots: Array
    """For each input row, where the tracker holds its track."""

    verdicts: Array
    """For each input row, whether it was invalid, late or a duplicate."""

    dropped: Array
    """How many fixes were not used, indexed by `Verdict`."""

    events: list[Event] = field(default_factory=list)
    causes: list[int] = field(default_factory=list)
    """For each event, the input row that decided it."""

    live: list[Live] = field(default_factory=list)
    live_causes: list[int] = field(default_factory=list)


class Engine:
    """Takes fixes as they come and returns the events that they decide, the same however they are batched."""

    def __init__(self, model: Model, settings: Settings = Settings(), *, live: bool = False) -> None:
        self.model = model
        self.tracker = Tracker(model.segmenter, settings)
        self._stories: dict[int, Story] = defaultdict(Story)
        self._live = live

    def feed(self, fixes: Fixes, arrival_ms: Array | int = LATEST_MS) -> Output:
        rounds, slots, verdicts, tally = self.tracker.advance(fixes, arrival_ms)
        output = Output(slots, verdicts, tally)
        for done in rounds:
            if len(done.pieces.rows):
                for cause, event in narrate(self.model, done.pieces, self.tracker.tracks, self._stories):
                    output.events.append(event)
                    output.causes.append(cause)
            if self._live:
                self._sight(done, output)
        output.dropped += np.bincount(verdicts, minlength=len(Verdict))
        output.dropped[Verdict.KEPT] = 0
        return output

    def rule_out(self, track: Track, modes: Collection[str]) -> None:
        """Never give a track these modes from now on. This is not saved with it: say it again before `restore`."""
        slot = self.tracker.slots_of([track]).item()
        self.tracker.memory.ruled_out[slot] = sum(
            1 << i for i, mode in enumerate(self.model.modes[:32]) if mode in modes
        )

    def save(self, track: Track) -> bytes:
        slot = self.tracker.slots[track]
        return checkpoint.save(self.tracker, slot, self._stories[slot], self.model.fingerprint)

    def restore(self, track: Track, saved: bytes) -> None:
        """Take over a track that this engine does not hold. Under another model, its open fixes are run again."""
        slot = self.tracker.slots_of([track]).item()
        self._stories[slot] = checkpoint.restore(self.tracker, slot, saved, self.model.fingerprint)

    def forget(self, track: Track) -> None:
        self._stories.pop(self.tracker.slots[track], None)
        self.tracker.forget(track)

    def _sight(self, done: Round, output: Output) -> None:
        due = np.flatnonzero(done.sightings["due"])
        steps, sightings = done.steps[due], done.sightings[due]
        modes = (*self.model.modes, "still", "unknown")  # STILL and NO_GUESS count from the end
        tracks = self.tracker.tracks
        output.live_causes += steps["cause"].tolist()
        output.live += [
            Live(user=user, device=device, time=moment(time), lat=lat, lon=lon, mode=modes[mode], confidence=confidence)
            for (user, device), (time, lat, lon), mode, confidence in zip(
                map(tracks.__getitem__, steps["slot"].tolist()),
                steps[["time", "lat", "lon"]].tolist(),
                sightings["mode"].tolist(),
                sightings["confidence"].astype("f8").round(3).tolist(),
                strict=True,
            )
        ]


def whole_tracks(fixes: Fixes, now_ms: int = LATEST_MS) -> Iterator[Fixes]:
    """Recorded fixes as batches for `Engine.feed`: one track after another, sorted, each with its end.

    A batch names only its own tracks, and only the last of them can go on in the next batch.
    """
    verdicts = [validate(rows, now_ms) for rows in np.split(fixes.rows, range(CHUNK, len(fixes), CHUNK))]
    ends = fixes.ends(np.concatenate(verdicts) == Verdict.KEPT)
    tracks = np.concatenate([fixes.rows["track"], ends.rows["track"]])
    order = np.lexsort((np.concatenate([fixes.rows["time"], ends.rows["time"]]), tracks))
    for start in range(0, len(order), CHUNK):
        index = order[start : start + CHUNK]
        is_end = index >= len(fixes)
        rows = fixes.rows.take(index, mode="clip")
        rows[is_end] = ends.rows[index[is_end] - len(fixes)]
        first, final = int(rows["track"][0]), int(rows["track"][-1])
        rows["track"] -= first
        yield Fixes(fixes.tracks[first : final + 1], rows)


def label_tracks(
    model: Model, fixes: Fixes, settings: Settings = Settings(), *, now_ms: int = LATEST_MS, live: bool = False
) -> Iterator[tuple[Fixes, Output]]:
    """Run recorded fixes through a new engine. Yields each batch with what it led to."""
    engine = Engine(model, settings, live=live)
    for batch in whole_tracks(fixes, now_ms):
        yield batch, engine.feed(batch, now_ms)
        for track in batch.tracks[:-1]:
            engine.forget(track)
