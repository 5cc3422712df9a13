"""What Underway publishes. The JSON Schemas in docs/schemas are generated from these types."""

from datetime import datetime
from typing import Literal, TypeAlias

import msgspec

Position: TypeAlias = tuple[float, float]  # longitude, latitude
Closure: TypeAlias = Literal["mode_change", "stay", "silence", "end", "length_limit"]


class Point(msgspec.Struct, tag=True, gc=False):
    coordinates: Position


class LineString(msgspec.Struct, tag=True, gc=False):
    coordinates: list[Position]


class Segment(msgspec.Struct, tag="segment", kw_only=True, gc=False):
    """A stretch of a track in one mode. A crash can repeat it: deduplicate by id and revision."""

    schema: int = 1
    id: str
    revision: int = 1
    user: str
    device: str
    trip_id: str | None
    mode: str
    detected_mode: str | None = None  # once a person has corrected or confirmed `mode`
    confidence: float
    probabilities: dict[str, float] | None
    start: datetime
    end: datetime
    duration_s: float
    distance_m: int
    fix_count: int
    closed_by: Closure
    continues: str | None = None
    model: str
    geometry: LineString | Point


class Trip(msgspec.Struct, tag="trip", kw_only=True, gc=False):
    """The moving segments between two stays, published after the last of them."""

    schema: int = 1
    id: str
    revision: int = 1
    user: str
    device: str
    start: datetime
    end: datetime
    duration_s: float
    distance_m: int
    segment_ids: list[str]


class Live(msgspec.Struct, tag="live", kw_only=True, gc=False):
    """Where a track is, and its provisional mode."""

    schema: int = 1
    user: str
    device: str
    time: datetime
    lat: float
    lon: float
    mode: str
    confidence: float


class Erased(msgspec.Struct, tag="erased", kw_only=True, gc=False):
    """All that Underway held of a user is gone. Subscribers should delete what they hold from before `time`."""

    schema: int = 1
    id: str
    revision: int = 1
    user: str
    time: datetime


Event: TypeAlias = Segment | Trip
