"""Why a device shows on the map, or does not."""

import asyncio
import time
from datetime import datetime
from typing import Literal, TypeAlias

import msgspec

from stream_app.engine.trips import moment
from stream_app.store.history import Kind, Refusal
from stream_app.store.history_reader import Entry, Reader

UNDER_WAY_S = 600  # after its last position arrived, a track still counts as under way

State: TypeAlias = Literal["ok", "no_fixes", "starting", "sparse", "coarse", "rejected", "silent"]
ADVICE: dict[State, str] = {
    "ok": "A segment appears when the mode changes or a stay begins.",
    "no_fixes": "Nothing has arrived. Check the address and token in the app, and that the phone can reach the server.",
    "starting": "The first fixes have arrived. The device appears on the map once a few more have.",
    "sparse": "Fixes are over two minutes apart: enough for a stay, too few for a trip. Raise the app's rate.",
    "coarse": "The phone reports too large an error, so its fixes are not used. Allow the app precise location.",
    "rejected": "The last thing that it sent could not be used.",
    "silent": "Nothing new for over ten minutes. The phone may be at rest, offline, or stopping the app to save power.",
}
KINDS: tuple[Kind, ...] = ("live", "conditions", "rejections")


class Rejection(msgspec.Struct):
    at: datetime
    reason: str
    detail: str


class Device(msgspec.Struct):
    """`device` is null for a user who has sent nothing. Times are those of arrival."""

    user: str
    device: str | None
    state: State
    advice: str
    last_heard: datetime | None = None
    last_rejection: Rejection | None = None


async def devices_of(reader: Reader, user: str) -> list[Device]:
    found = await asyncio.gather(*(reader.changes(kind, user, [0]) for kind in KINDS))
    live, conditions, rejections = ({entry.name: entry for entry in entries} for entries, _ in found)
    tracks = {*live, *conditions}
    # A rejection that names no device may come from any of them.
    unnamed = rejections.pop(b"", None) if tracks else None
    devices = []
    for name in sorted({*tracks, *rejections}):
        refused = max(filter(None, (rejections.get(name), unnamed)), default=None)
        heard = max(entry.stamp for entry in (live.get(name), conditions.get(name), refused) if entry)
        state = _state(live.get(name), conditions.get(name), refused, heard)
        rejection = _rejection(refused) if refused else None
        devices.append(Device(user, name.decode(), state, ADVICE[state], moment(heard // 1000), rejection))
    return devices or [Device(user, None, "no_fixes", ADVICE["no_fixes"])]


def _state(live: Entry | None, condition: Entry | None, refused: Entry | None, heard: int) -> State:
    if refused and not (live and live.stamp > refused.stamp):
        return "rejected"
    if condition and condition.value != b"fine":
        return "sparse" if condition.value == b"sparse" else "coarse"
    if time.time() - heard / 1e6 > UNDER_WAY_S:
        return "silent"
    return "ok" if live else "starting"


def _rejection(entry: Entry) -> Rejection:
    refusal = msgspec.json.decode(entry.value, type=Refusal)
    return Rejection(moment(entry.stamp // 1000), refusal.reason, refusal.detail)
