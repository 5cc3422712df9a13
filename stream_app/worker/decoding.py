"""A partition's records as columns for the engine. What cannot be used is set aside, with the reason."""

import base64
import json
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes, Kind, Track
from stream_app.engine.validation import EXPLANATIONS, Verdict
from stream_app.wire import (
    MAX_FIXES_IN_MESSAGE,
    MAX_MESSAGE_BYTES,
    MAX_NAME_CHARACTERS,
    Control,
    End,
    Fix,
    Message,
    Record,
    Rejected,
    encode,
    epoch_ms,
)

MAX_REJECTION_BYTES = 950_000  # within Kafka's default limit of 1 MB
ITEMS_IN_COMMIT = 50_000  # a fetch of small arrays can hold a million, each of which may become a rejection
_decode = msgspec.json.Decoder(Fix | list[Fix]).decode
UNREADABLE = (ValueError, RecursionError)


class Decoded:
    """`fixes` and `arrivals_ms` for the engine; `rejections`; and `unkeyed` items to send on to their users.

    Reading stops at a `control` record, since all before it must take effect first, and once there is enough for
    one commit. `stopped_at` is then the offset that the fixes reach up to.
    """

    def __init__(self, partition: int, records: Iterator[Record]) -> None:
        self.control: tuple[Control, Record] | None = None
        self.stopped_at: int | None = None
        self.rejections: list[Rejected] = []
        self.unkeyed: dict[tuple[str, int], list[Any]] = {}  # by user and arrival
        self._partition = partition
        self._items: list[Any] = []
        self._origins: list[Record] = []
        self._ends: dict[int, float] = {}  # how long each end's silence was, by its index among the items
        self._kept: Array  # each row's index among the items
        self._read(records)
        self.fixes, self.arrivals_ms = self._columns()

    def keep(self, rows: Array) -> None:
        """Drop all other rows, and the tracks that are left with none, without a word."""
        self.fixes, self.arrivals_ms, self._kept = self.fixes[rows], self.arrivals_ms[rows], self._kept[rows]
        left, self.fixes.rows["track"] = np.unique(self.fixes.rows["track"], return_inverse=True)
        self.fixes = Fixes([self.fixes.tracks[track] for track in left], self.fixes.rows)

    def reject_rows(self, verdicts: Array) -> None:
        """Add the engine's refusals, given a verdict for each row of `fixes`."""
        for row in np.flatnonzero(verdicts >= Verdict.LATE).tolist():
            verdict = Verdict(verdicts[row])
            self._reject_item(self._kept[row], verdict.name.lower(), EXPLANATIONS[verdict])

    def _read(self, records: Iterator[Record]) -> None:
        items, origins = self._items, self._origins
        for record in records:
            value = record.value or b""
            if len(value) > MAX_MESSAGE_BYTES:
                self._reject(record, value, "too_large", f"{len(value)} bytes; the limit is {MAX_MESSAGE_BYTES}")
                continue
            try:
                found = _decode(value)
            except UNREADABLE:
                self._salvage(record, value)
            else:
                if not isinstance(found, list):
                    items.append(found)
                    origins.append(record)
                    continue
                if self._is_short_enough(record, found):
                    items += found
                    origins += [record] * len(found)
            if self.control or len(items) + len(self.rejections) >= ITEMS_IN_COMMIT:
                self.stopped_at = record.offset if self.control else record.offset + 1
                return

    def _salvage(self, record: Record, value: bytes) -> None:
        """The slow way, item by item. The standard parser takes NaN, so that one bad fix does not cost the rest."""
        try:
            found = json.loads(value)
        except UNREADABLE as error:
            self._reject(record, value, "malformed", f"not JSON: {error}")
            return
        if isinstance(found, list) and not self._is_short_enough(record, found):
            return
        for raw in found if isinstance(found, list) else [found]:
            try:
                is_typed = isinstance(raw, dict) and raw.get("type") is not None
                kind: Any = Fix if not is_typed else End | Control if raw is found else End
                item = msgspec.convert(raw, kind)
                encode(item)  # the standard parser lets half a surrogate pair through
            except UNREADABLE as error:
                self._reject(record, value if raw is found else json.dumps(raw).encode(), "invalid_field", str(error))
                continue
            if isinstance(item, Control):
                self._take_control(item, record)
                return
            if isinstance(item, End):
                self._ends[len(self._items)] = np.inf if item.silent_s is None else item.silent_s
            self._items.append(item)
            self._origins.append(record)

    def _take_control(self, control: Control, record: Record) -> None:
        if user := _keyed_user(record.key, control.user):
            self.control = msgspec.structs.replace(control, user=user), record
        else:
            self._reject(record, record.value or b"", "wrong_key", "a control record must be keyed by its user")

    def _is_short_enough(self, record: Record, items: list[Any]) -> bool:
        if len(items) > MAX_FIXES_IN_MESSAGE:
            detail = f"{len(items)} fixes; the limit is {MAX_FIXES_IN_MESSAGE}"
            self._reject(record, record.value or b"", "too_large", detail)
        return len(items) <= MAX_FIXES_IN_MESSAGE

    def _columns(self) -> tuple[Fixes, Array]:
        tracks, numbers = self._name_tracks()
        positions = list(self._items)
        for index in self._ends:
            positions[index] = Fix(time=positions[index].time, lat=0.0, lon=0.0)
        fixes = Fixes.of(
            tracks,
            track=numbers,
            time=epoch_ms([fix.time for fix in positions]),
            lat=[fix.lat for fix in positions],
            lon=[fix.lon for fix in positions],
            accuracy_m=_optional([fix.accuracy_m for fix in positions]),
            speed_mps=_optional([fix.speed_mps for fix in positions]),
            utc_offset_s=_optional([fix.utc_offset_s for fix in positions]),
        )
        fixes.rows["kind"][list(self._ends)] = Kind.END
        fixes.rows["silent_s"][list(self._ends)] = list(self._ends.values())
        self._kept = np.flatnonzero(numbers >= 0)
        for index in np.flatnonzero(numbers < 0).tolist():
            self._set_aside(index)
        arrivals_ms = np.array([record.timestamp for record in self._origins], "i8")
        return fixes[self._kept] if len(self._kept) < len(fixes) else fixes, arrivals_ms[self._kept]

    def _name_tracks(self) -> tuple[list[Track], Array]:
        """The tracks, and each item's number among them: -1 if it is unkeyed or its key is wrong."""
        senders = [
            (record.key, item.user, item.device) for record, item in zip(self._origins, self._items, strict=True)
        ]
        tracks: dict[Track, int] = {}
        numbers = dict.fromkeys(senders, -1)
        for sender in numbers:
            if user := _keyed_user(sender[0], sender[1]):
                numbers[sender] = tracks.setdefault((user, sender[2] or ""), len(tracks))
        return list(tracks), np.fromiter(map(numbers.__getitem__, senders), "i4", len(senders))

    def _set_aside(self, index: int) -> None:
        item, record = self._items[index], self._origins[index]
        if record.key:
            detail = f"the key must be the user's name in UTF-8, of at most {MAX_NAME_CHARACTERS} characters"
            self._reject_item(index, "wrong_key", detail)
        elif item.user is None:
            self._reject_item(index, "invalid_field", "no user: give `user`, or key the record by user")
        else:
            self.unkeyed.setdefault((item.user, record.timestamp), []).append(item)

    def _reject_item(self, index: int, reason: str, detail: str) -> None:
        record = self._origins[index]
        is_whole = record.value is not None and record.value[:1] == b"{"
        self._reject(record, record.value if is_whole and record.value else encode(self._items[index]), reason, detail)

    def _reject(self, record: Record, payload: bytes, reason: str, detail: str) -> None:
        self.rejections.append(rejection_of(self._partition, record, payload, reason, detail))


def rejection_of(partition: int, record: Record, payload: bytes, reason: str, detail: str) -> Rejected:
    key = record.key[: 4 * MAX_NAME_CHARACTERS].decode(errors="replace") if record.key else None
    rejection = Rejected(
        reason=reason, detail=detail[:300], partition=partition, offset=record.offset, key=key, payload=None
    )
    try:
        rejection.payload = payload.decode()
    except UnicodeDecodeError:
        rejection.payload, rejection.payload_encoding = base64.b64encode(payload).decode(), "base64"
    return rejection


def rejection_message(rejection: Rejected) -> Message:
    value = encode(rejection)
    if len(value) > MAX_REJECTION_BYTES:
        value = encode(msgspec.structs.replace(rejection, payload=None))
    return Message("rejected", rejection.key.encode() if rejection.key else None, value)


def _keyed_user(key: bytes | None, user: str | None) -> str | None:
    """The user, if the key names one and the fix agrees."""
    try:
        name = key.decode() if key else ""
    except UnicodeDecodeError:
        return None
    return name if user in (name, None) and len(name) <= MAX_NAME_CHARACTERS else None


def _optional(values: list[Any]) -> Array | float:
    return np.nan if values.count(None) == len(values) else np.array(values, "f8")
