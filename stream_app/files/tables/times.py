"""Columns of times: epochs in any unit, ISO 8601, and dates as spreadsheets write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.engine.compiled import Array
from stream_app.engine.validation import EARLIEST_MS, LATEST_MS
from stream_app.errors import UnderwayError
from stream_app.files.hints import DateOrder, Hints
from stream_app.files.screening import NO_TIME_MS, is_time
from stream_app.files.tables import cells
from stream_app.files.tables.columns import Column
from stream_app.files.tables.zones import Zone

DAY_MS = 86_400_000
SERIAL_1970 = 25_569  # spreadsheets count days from the end of 1899
TEXT = (
    r"^(?P<date>.+?)[T ,_]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? *(?:(?P<half>[AP])\.?M\.?)?"
    r" *(?P<zone>[A-Z]*) *(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)? *(?:[\[(].*)?$"
)
CLEAR_DATES = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
ORDERS: dict[DateOrder, str] = {"dmy": "%d %m {year}", "mdy": "%m %d {year}", "ymd": "{year} %m %d"}

Result = TypeVar("Result")


class Clock:
    """Reads one table's times as epoch milliseconds, and notes what its dates show about their order."""

    def __init__(self, hints: Hints) -> None:
        self.zone = Zone(hints.timezone) if hints.timezone else None
        self.order = hints.date_order
        self.proofs: dict[DateOrder, str] = {}  # a date that can have only this order
        self.doubt = ""  # a date that can have either

    def read(self, column: Column, date: Column | None = None) -> Array:
        """`NO_TIME_MS` where there is none. `date` completes a column that has only the time of day."""
        values = column.values
        if date and _is_time_of_day(column):
            days = pc.replace_substring_regex(cells.text(date), r"[T ]0?0:00(:00)?[.0]*$", "")
            values = pc.binary_join_element_wise(days, cells.text(column), " ")
        time_ms, is_local = self._parse(Column(column.name, values))
        is_local = is_local & is_time(time_ms)
        if not is_local.any() or re.search(r"(utc|gmt)(?! *[+-])", f"{column.name} {date and date.name}", re.I):
            return time_ms
        if self.zone is None:
            row = int(is_local.argmax())
            raise UnderwayError(
                f"{cells.first_value(Column('', values[row:]))} in column {column.name!r} has no time zone: "
                "give it with --timezone UTC, or with a name such as Europe/Zurich"
            )
        return np.where(is_local, self.zone.to_utc(time_ms), time_ms)

    def _parse(self, column: Column) -> tuple[Array, Array]:
        """Milliseconds, and which of them are local."""
        values, kind = column.values, column.values.type
        if pa.types.is_timestamp(kind):
            return _milliseconds(values), np.array(kind.tz is None)
        if pa.types.is_int64(kind) and is_time(time_ms := np.asarray(values.fill_null(NO_TIME_MS))).all():
            return time_ms, np.array(False)
        if pa.types.is_string(kind) and (pc.min(pc.binary_length(values)).as_py() or 0) > len("2026-09-21T14"):
            for zone in ("UTC", None):
                if (parsed := cells.attempt(values, pa.timestamp("ns", zone))) is not None:
                    return _milliseconds(parsed), np.array(zone is None)
        time_ms, is_local = _from_numbers(cells.numbers(column))
        if np.count_nonzero(~is_time(time_ms)) == values.null_count:
            return time_ms, is_local
        text_ms, text_is_local = self._from_text(cells.tidy(cells.text(column)))
        return np.where(is_time(time_ms), time_ms, text_ms), np.where(is_time(time_ms), is_local, text_is_local)

    def _from_text(self, values: pa.Array) -> tuple[Array, Array]:
        values = pc.replace_substring_regex(pc.utf8_upper(values), r"^(\d{8})[T _]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
        values = pc.replace_substring_regex(values, r"(:\d\d:\d\d),(\d)", r"\1.\2")
        date, hour, minute, second, half, zone, sign, *offset = pc.extract_regex(values, TEXT).flatten()
        hour, minute, second, hours, minutes = (
            np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in (hour, minute, second, *offset)
        )
        half, sign = np.asarray(half), np.asarray(sign)
        is_sound = (hour <= 24) & (minute < 60) & (second < 61) & (hours < 24) & (minutes < 60)
        hour = np.where(half == "A", hour % 12, np.where(half == "P", hour % 12 + 12, hour))
        offset_s = np.where(sign == "-", -60, 60) * (60 * hours + minutes)
        dates = date.fill_null("").dictionary_encode()
        day = np.array([self._day(text) for text in dates.dictionary.to_pylist()], "f8")[np.asarray(dates.indices)]
        time_ms = day * DAY_MS + np.floor(1000 * (3600 * hour + 60 * minute + second - offset_s) + 1e-4)
        is_local = (sign == "") & ~np.asarray(pc.is_in(zone, pa.array(["Z", "UTC", "GMT"])))
        return np.where(is_sound & is_time(time_ms), time_ms, NO_TIME_MS).astype("i8"), is_local

    def _day(self, text: str) -> float:
        """Days since 1970, or NaN."""
        words = re.findall(r"\d+|[A-Z]+", re.sub(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|\bAT?$", "", text))
        spaced = " ".join(words).replace("SEPT ", "SEP ")
        if not re.fullmatch(r"\d\d? \d\d? (\d\d|\d{4})", spaced):
            return _days(spaced, *CLEAR_DATES)
        year = "%Y" if len(words[2]) == 4 else "%y"
        days = {order: _days(spaced, pattern.format(year=year)) for order, pattern in ORDERS.items()}
        possible = [order for order, day in days.items() if day == day]
        if not possible:
            return np.nan
        if self.order:
            if self.order not in possible:
                raise UnderwayError(
                    f"the date {text!r} does not have the order {self.order}: correct it or --date-order"
                )
            return days[self.order]
        if "." in text and "dmy" in possible:  # wherever dates have dots, the day comes first
            possible = ["dmy"]
        elif len(possible) > 1 and "ymd" in possible:  # a short year stands first only where the user says so
            possible.remove("ymd")
            if days["ymd"] != days[possible[0]] and "/" not in text:
                raise _ambiguous(text, "dmy, mdy or ymd")
        if len(possible) == 1:
            self.proofs.setdefault(possible[0], text)
        elif days["dmy"] != days["mdy"]:
            self.doubt = self.doubt or text
        return days[possible[0]]


def with_clock(read: Callable[[Clock], Result], hints: Hints) -> Result:
    """Run `read`, taking the day as first. Where the table's dates prove that wrong, run it again."""
    clock = Clock(hints)
    result = read(clock)
    if len(clock.proofs) > 1:
        one, other, *_ = clock.proofs.values()
        raise UnderwayError(f"the dates {one!r} and {other!r} have different orders: write them all in one")
    if clock.doubt and not clock.proofs:
        raise _ambiguous(clock.doubt, "dmy or mdy")
    if clock.doubt and "dmy" not in clock.proofs:
        del result
        return read(Clock(hints._replace(date_order=next(iter(clock.proofs)))))
    return result


def _ambiguous(date: str, orders: str) -> UnderwayError:
    return UnderwayError(f"the date {date!r} can have the day or the month first: say which with --date-order {orders}")


def _days(text: str, *patterns: str) -> float:
    for pattern in patterns:
        with suppress(ValueError):
            return (datetime.strptime(text, pattern) - datetime(1970, 1, 1)).days
    return np.nan


def _is_time_of_day(column: Column) -> bool:
    sample = cells.text(Column(column.name, column.values.drop_null()[:100]))
    return bool(pc.any(pc.match_substring_regex(sample, r"^ *\d\d?:\d\d")).as_py())


def _milliseconds(timestamps: pa.Array) -> Array:
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[timestamps.type.unit]
    ticks: Array = np.asarray(timestamps.cast(pa.int64()).fill_null(NO_TIME_MS))
    return ticks * 1000 if per_second == 1 else ticks // (per_second // 1000)


def _from_numbers(values: Array) -> tuple[Array, Array]:
    """Between 1990 and 2100, the size of an epoch time shows its unit."""
    time_ms = np.full(len(values), NO_TIME_MS, "i8")
    for unit_ms in (1e3, 1, 1e-3, 1e-6):
        fits = (values >= EARLIEST_MS / unit_ms) & (values <= LATEST_MS / unit_ms)
        time_ms[fits] = np.floor(values[fits] * unit_ms + 0.0009)  # a thousandth is not exact in binary
    days = values[np.isfinite(values)] - SERIAL_1970
    # Seconds since midnight are of the same size as spreadsheet days, but lie whole numbers apart.
    if (
        len(days)
        and is_time(days.clip(0, 1e6) * DAY_MS).all()
        and (len(days) < 9 or np.median(np.diff(np.sort(days))) < 0.1)
    ):
        serial_ms = np.round((values - SERIAL_1970) * DAY_MS)
        return np.nan_to_num(serial_ms, nan=NO_TIME_MS, posinf=NO_TIME_MS, neginf=NO_TIME_MS).astype("i8"), np.array(
            True
        )
    return time_ms, np.array(False)
