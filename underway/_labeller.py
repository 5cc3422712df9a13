"""One class for fixes as they come."""

import time
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stream_app.engine.core import Engine
from stream_app.engine.events import Event, Live
from stream_app.engine.fixes import Fixes, Kind, Track
from stream_app.engine.loading import load_model
from stream_app.engine.settings import Settings
from stream_app.engine.validation import LATEST_MS, Verdict
from stream_app.errors import UnderwayError
from stream_app.files.records import columns
from stream_app.wire import Fix


class Labeller:
    """Takes the fixes of any number of tracks as they come, and returns events as they are decided.

    The events are those of the topic `underway.segments`, the same however the fixes are batched. A labeller has no
    timer: call `end` for a track that has fallen silent. Use it from one thread at a time.

    Args:
        model: A folder made by `underway train`, in place of the bundled model.
        settings: The engine's limits.
        live: Also return `Live` events, which hold each track's provisional mode.
    """

    def __init__(
        self, model: str | PathLike[str] | None = None, settings: Settings = Settings(), *, live: bool = False
    ) -> None:
        self._engine = Engine(load_model(Path(model) if model else None), settings, live=live)
        self._dropped = np.zeros(len(Verdict), "i8")

    @property
    def tracks(self) -> list[Track]:
        """The user and device of each track in memory."""
        return list(self._engine.tracker.slots)

    @property
    def filtered(self) -> dict[str, int]:
        """How many fixes were not used so far, by reason: `late`, `duplicate`, `outlier` and so on."""
        return {verdict.name.lower(): int(self._dropped[verdict]) for verdict in Verdict if self._dropped[verdict]}

    def add(self, fixes: Fix | Mapping[str, Any] | Iterable[Fix | Mapping[str, Any]]) -> list[Event | Live]:
        """Take one fix or many, with the fields of the topic `underway.fixes`. If one is malformed, none is taken."""
        given = [fixes] if isinstance(fixes, Fix | Mapping) else fixes
        try:
            batch = [_checked(fix) for fix in given]
        except (TypeError, ValueError) as error:
            raise UnderwayError(f"not a fix ({error}): give user, time with its offset, lat and lon") from None
        return self._feed(columns(batch))

    def end(self, user: str, device: str = "") -> list[Event | Live]:
        """Close a track's open segment and trip. Newer fixes can still follow."""
        return self._end([(user, device)] if (user, device) in self._engine.tracker.slots else [])

    def end_all(self) -> list[Event | Live]:
        return self._end(self.tracks)

    def save(self, user: str, device: str = "") -> bytes:
        """A track's whole state, for a framework's state store."""
        if (user, device) not in self._engine.tracker.slots:
            raise UnderwayError(f"there is no track of user {user!r} and device {device!r}: add a fix first")
        return self._engine.save((user, device))

    def restore(self, saved: bytes, user: str, device: str = "") -> None:
        """Go on from what `save` returned, in place of any state that the track has here."""
        self.forget(user, device)
        try:
            self._engine.restore((user, device), saved)
        except (ValueError, IndexError, msgspec.DecodeError) as error:
            self.forget(user, device)
            raise UnderwayError(f"the saved state is damaged ({error}): pass the bytes that `save` returned") from None

    def forget(self, user: str, device: str = "") -> None:
        """Free a track's memory. Its open segment is lost, unless it was ended or saved first."""
        if (user, device) in self._engine.tracker.slots:
            self._engine.forget((user, device))

    def _end(self, tracks: list[Track]) -> list[Event | Live]:
        count = len(tracks)
        return self._feed(
            Fixes.of(tracks, track=range(count), time=[LATEST_MS] * count, kind=Kind.END, silent_s=np.inf)
        )

    def _feed(self, fixes: Fixes) -> list[Event | Live]:
        output = self._engine.feed(fixes, time.time_ns() // 1_000_000)
        self._dropped += output.dropped
        events: list[Event | Live] = [*output.events, *output.live]
        causes = output.causes + output.live_causes
        return [events[i] for i in sorted(range(len(events)), key=causes.__getitem__)]


def _checked(given: Fix | Mapping[str, Any]) -> Fix:
    """Building a `Fix` checks nothing, so it is checked here like a mapping."""
    fields = msgspec.structs.asdict(given) if isinstance(given, Fix) else given
    try:
        fix = msgspec.convert(fields, Fix)
    except msgspec.ValidationError:  # perhaps only for numbers and times of NumPy's or pandas' own types
        fix = msgspec.convert({name: _native(value) for name, value in dict(fields).items()}, Fix)
    if fix.user is None:
        raise ValueError("it has no user")
    return fix


def _native(value: Any) -> Any:
    return (
        value.isoformat() if hasattr(value, "isoformat") else value.item() if isinstance(value, np.generic) else value
    )
