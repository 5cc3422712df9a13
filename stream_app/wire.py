"""What producers write to the input topic, and what comes back when it cannot be used."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypeAlias

import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes, Kind

MAX_MESSAGE_BYTES = 512 * 1024
MAX_FIXES_IN_MESSAGE = 10_000
MAX_NAME_CHARACTERS = 128
LEAST_MILLISECONDS = 1e11  # a smaller epoch time is in seconds

Topic: TypeAlias = Literal["fixes", "segments", "live", "rejected"]
User = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARACTERS)]
Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_CHARACTERS)]
Time = Annotated[float | Annotated[datetime, msgspec.Meta(tz=True)], "ISO 8601, or epoch seconds or milliseconds"]


class Fix(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """One position at one time. `user` may be left to the record's key."""

    user: User | None = None
    time: Time
    lat: float
    lon: float
    device: Name | None = ""
    accuracy_m: float | None = None
    speed_mps: float | None = None
    utc_offset_s: float | None = None
    type: None = None  # only control records have one


class End(msgspec.Struct, tag="end", kw_only=True, omit_defaults=True, gc=False):
    """Closes the track's open segment, unless it has a fix newer than `time`."""

    user: User | None = None
    device: Name | None = ""
    time: Time
    silent_s: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None = None  # set by the silence timer


class Correct(msgspec.Struct, tag="correct", kw_only=True, omit_defaults=True, gc=False):
    """Gives a closed segment its true mode. Giving the mode that it has confirms it."""

    user: User | None = None
    id: Name
    mode: Name


class Preferences(msgspec.Struct, tag="preferences", kw_only=True, omit_defaults=True, gc=False):
    """The modes that a user never takes, on any device. Replaces the earlier list."""

    user: User | None = None
    never: Annotated[list[Name], msgspec.Meta(max_length=32)]


class Erase(msgspec.Struct, tag="erase", kw_only=True, omit_defaults=True, gc=False):
    """Removes all that is held of a user, as of the record's timestamp."""

    user: User | None = None


Control: TypeAlias = Correct | Preferences | Erase  # each needs a message of its own


class Rejected(msgspec.Struct, tag="rejected", kw_only=True, gc=False):
    """Input that was not used, and why. `key` and `payload` are what to send again."""

    schema: int = 1
    reason: str
    detail: str
    partition: int | None
    offset: int | None
    key: str | None
    payload: str | None  # null when too large to quote: the origin still has it
    payload_encoding: Literal["utf-8", "base64"] = "utf-8"


class Record(Protocol):
    """One message as read from a partition of the input."""

    offset: int
    timestamp: int  # of arrival, in epoch milliseconds
    key: bytes | None
    value: bytes | None


class Message(NamedTuple):
    """One message on its way to a topic. Without a partition, the key picks one."""

    topic: Topic
    key: bytes | None
    value: bytes
    partition: int | None = None
    timestamp_ms: int | None = None


Publish: TypeAlias = Callable[[Sequence[Message]], Awaitable[None]]  # returns once the messages are durable

encode = msgspec.json.Encoder().encode


def epoch_ms(times: Iterable[Any]) -> Array:
    """Times as on the wire, in whole milliseconds. Nonsense stays out of range, for `validate` to refuse."""
    values = np.array([time if type(time) is float else time.timestamp() for time in times], "f8")
    values = np.nan_to_num(values).clip(-1e15, 1e15)
    nudge = 0.0009  # 0.001 s is not exact in binary
    times_ms: Array = np.floor(np.where(values < LEAST_MILLISECONDS, values * 1000, values) + nudge)
    return times_ms.astype("i8")


def to_wire(fixes: Fixes) -> Iterator[Fix | End]:
    tracks = fixes.tracks
    for track, kind, time, lat, lon, accuracy_m, speed_mps, utc_offset_s, _ in fixes.rows.tolist():
        user, device = tracks[track]
        if kind == Kind.END:
            yield End(user=user, device=device, time=time)
        else:
            yield Fix(
                user=user,
                time=time,
                lat=lat,
                lon=lon,
                device=device,
                accuracy_m=accuracy_m if accuracy_m == accuracy_m else None,
                speed_mps=speed_mps if speed_mps == speed_mps else None,
                utc_offset_s=utc_offset_s if utc_offset_s == utc_offset_s else None,
            )


def to_messages(fixes: Fixes) -> list[Message]:
    """One message for each row, keyed by user."""
    return [Message("fixes", str(item.user).encode(), encode(item)) for item in to_wire(fixes)]
