"""A table of fixes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes, Track
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.limits import TOP_SPEED_MPS
from stream_app.errors import UnderwayError
from stream_app.files.hints import Hints
from stream_app.files.screening import NoFixesError, is_time
from stream_app.files.tables import cells
from stream_app.files.tables.columns import USER, Batch, Column, Roles, Table, plain
from stream_app.files.tables.times import Clock, with_clock

USUAL = {
    "lat": "lat latitude latdeg latitudedeg gpslat gpslatitude locationlat locationlatitude positionlat latitudee7 "
    "breite breitengrad latitud latitudine y",
    "lon": "lon longitude lng long londeg longitudedeg gpslon gpslng gpslongitude locationlong locationlon "
    "locationlongitude positionlong longitudee7 länge längengrad longitud longitudine x",
    "time": "timestamp datetime trackedat time timeutc utctime datetimeutc timestamputc utc isotime fixtime gpstime "
    "recordedat locationtimestamp timestampms timems timestampns timestampus unixtime unixtimestamp epoch epochms "
    "epochtime tst ts localtime devicetime createdat zeitstempel zeit uhrzeit heure hora t",
    "date": "date utcdate dateutc localdate day datum fecha",
    "point": "geometry geom wkt",
    "north": "ns",
    "east": "ew",
    "user": USER,
    "device": "device deviceid devicename devicetag tracker trackerid imei vehicle vehicleid trackid "
    "trajectoryid trajid",
    "id": "id",
    "accuracy": "accuracym accuracy horizontalaccuracy hacc acc accuracymeters genauigkeit",
    "speed": "speedmps speed speedms speedkmh speedkph speedmph speedknots",
    "offset": "utcoffsets",
}
NEEDED = {"lat": ("point",), "lon": ("point",), "time": ("date",)}
SPEED_UNITS_MPS = {"kmh|kph": 1 / 3.6, "mph": 0.44704, "kn|kt": 0.514444}


def fixes_of(table: Table, hints: Hints) -> Fixes:
    """A row for each of the table's, usable or not. Tracks that name nobody have the empty user."""
    chosen = {role: getattr(hints, f"{role}_column") for role in ("time", "lat", "lon", "user", "device")}

    def read(clock: Clock) -> Fixes:
        reader = _Reader(clock)
        fixes = Fixes.joined(reader.read(batch) for batch in table(Roles(USUAL, NEEDED, chosen)) if _length(batch))
        reader.check()
        if clock.zone:
            clock.zone.unfold(fixes.rows["time"], fixes.rows["track"])
        return fixes

    fixes = with_clock(read, hints)
    if fixes.tracks == [("", "")] and not hints.user and _jumps_about(fixes.rows):
        raise UnderwayError(
            "the positions jump about as if several users' rows were mixed: "
            "name their column with --user-column, or give --user NAME if they are one track"
        )
    return fixes


class _Reader:
    """Converts batches, and counts what shows that a column is not what it was taken for."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.samples: dict[str, Column] = {}
        self.id_is_user: bool | None = None
        self.rows = self.timed = self.placed = self.swapped = 0
        self.times: set[int] = set()  # enough of them to tell whether they vary

    def read(self, batch: Batch) -> Fixes:
        batch.setdefault("time", batch.get("date"))  # type: ignore[arg-type]
        lat, lon = _positions(batch)
        time = self.clock.read(batch["time"], batch.get("date"))
        self._note(batch, time, lat, lon)
        tracks, track = _tracks(self._user(batch), batch.get("device"), len(time))
        return Fixes.of(tracks, track=track, time=time, lat=lat, lon=lon, **_measures(batch))

    def check(self) -> None:
        if not self.rows:
            return
        time, lat, lon = (self.samples.get(role) or self.samples["point"] for role in ("time", "lat", "lon"))
        if self.swapped > max(self.placed // 10, self.placed > 0):
            fix = (
                f"use --lat-column {lon.name!r} --lon-column {lat.name!r}" if lat is not lon else "put longitude first"
            )
            raise UnderwayError(f"latitudes go beyond 90, so latitude and longitude seem to be swapped: {fix}")
        if not self.placed:
            raise NoFixesError(
                f"no usable positions: column {lat.name!r} starts with {cells.first_value(lat)}, not with degrees of "
                "WGS 84: name other columns with --lat-column and --lon-column, or check the delimiter"
            )
        if self.timed * 2 < self.placed or (len(self.times) == 1 and self.timed > 9):
            raise NoFixesError(
                f"no usable times: column {time.name!r} starts with {cells.first_value(time)}, and each row needs its "
                "own date and time of day, or an epoch time: name another column with --time-column"
            )

    def _note(self, batch: Batch, time: Array, lat: Array, lon: Array) -> None:
        self.samples = self.samples or {
            role: Column(name, values.drop_null()[:1]) for role, (name, values) in batch.items()
        }
        north, east, timed = np.abs(lat), np.abs(lon), is_time(time)
        self.rows += len(time)
        self.timed += int(np.count_nonzero(timed))
        self.placed += int(np.count_nonzero((north <= 90) & (east <= 180)))
        self.swapped += int(np.count_nonzero((north > 90) & (north <= 180) & (east <= 90)))
        if len(self.times) < 2 and timed.any():
            self.times |= {time[timed].min(), time[timed].max()}

    def _user(self, batch: Batch) -> Column | None:
        """A column called `id` is the user if its values repeat, and otherwise numbers the rows."""
        if "user" in batch or "device" in batch or "id" not in batch:
            return batch.get("user")
        if self.id_is_user is None:
            ids = cells.text(batch["id"]).drop_null()
            self.id_is_user = 0 < 3 * len(ids.unique()) <= len(ids)
        return batch["id"] if self.id_is_user else None


def _length(batch: Batch) -> int:
    return len(next(iter(batch.values())).values)


def _positions(batch: Batch) -> tuple[Array, Array]:
    if "lat" not in batch or "lon" not in batch:
        return cells.points(batch["point"])
    return _coordinate(batch["lat"], batch.get("north")), _coordinate(batch["lon"], batch.get("east"))


def _coordinate(column: Column, hemisphere: Column | None) -> Array:
    degrees = cells.degrees(column)
    if plain(column.name).endswith("e7"):
        degrees = degrees / 1e7
    if hemisphere:
        degrees = np.where(cells.is_negative(cells.tidy(cells.text(hemisphere))), -np.abs(degrees), degrees)
    return degrees


def _measures(batch: Batch) -> dict[str, Array]:
    """What a fix may report beside its position. The coordinates show which decimal sign the table has."""
    if not batch.keys() & {"accuracy", "speed", "offset"}:
        return {}
    sample = (batch.get("lat") or batch["time"]).values[:100]
    has_commas = pa.types.is_string(sample.type) and pc.any(pc.match_substring(sample, ",")).as_py()
    thousands = "." if has_commas else ","
    measures = {}
    if "accuracy" in batch:
        accuracy = cells.numbers(batch["accuracy"], thousands)
        measures["accuracy_m"] = np.where(accuracy > 0, accuracy, np.nan)
    if "speed" in batch:
        speed, name = cells.numbers(batch["speed"]), plain(batch["speed"].name)
        unit_mps = next((size for unit, size in SPEED_UNITS_MPS.items() if re.search(unit, name)), 1)
        measures["speed_mps"] = np.where(speed >= 0, speed * unit_mps, np.nan)
    if "offset" in batch:
        measures["utc_offset_s"] = cells.numbers(batch["offset"], thousands)
    return measures


def _tracks(user: Column | None, device: Column | None, count: int) -> tuple[list[Track], Array]:
    (users, user_index), (devices, device_index) = cells.names(user, count), cells.names(device, count)
    pairs = pa.array(user_index.astype("i8") * len(devices) + device_index).dictionary_encode()
    tracks = [(users[pair // len(devices)], devices[pair % len(devices)]) for pair in pairs.dictionary.to_pylist()]
    return tracks, np.asarray(pairs.indices)


def _jumps_about(rows: Array) -> bool:
    """Whether, in order of time, a fifth of the steps are faster than any vehicle."""
    rows = rows[: 1 << 20]
    time, lat, lon = rows["time"], rows["lat"], rows["lon"]
    order = np.flatnonzero(is_time(time) & (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & (lat != 0))
    order = order[np.argsort(time[order], kind="stable")]
    east = ((np.diff(lon[order]) + 180) % 360 - 180) * np.cos(np.radians(lat[order[1:]]))
    metres = np.hypot(np.diff(lat[order]), east) * METRES_PER_DEGREE
    jumps = metres > TOP_SPEED_MPS * np.maximum(np.diff(time[order]) / 1000, 1)
    return bool(np.count_nonzero(jumps) > max(len(jumps) // 5, 9))
