"""Label GPS fixes as walk, bike, bus, car or rail: `label` for recorded ones, `Labeller` for a stream."""

from stream_app.engine.events import Event, LineString, Live, Point, Segment, Trip
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.wire import Fix
from underway._label import label
from underway._labeller import Labeller

__all__ = [
    "Event",
    "Fix",
    "Labeller",
    "LineString",
    "Live",
    "Point",
    "Segment",
    "Settings",
    "Trip",
    "UnderwayError",
    "label",
]
