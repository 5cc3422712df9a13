"""Columns of numbers and of names, as people type them and as spreadsheets save them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError
from stream_app.files.screening import clean_name
from stream_app.files.tables.columns import Column

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
WKB_POINT = np.dtype([("little_endian", "u1"), ("kind", "<u4"), ("lon", "<f8"), ("lat", "<f8")])


def attempt(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Arrow's own conversion, where it takes every value. Each failure is slow, so a few are tried first."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        safe = kind == pa.string()  # bytes must be UTF-8, but a large integer may be rounded
        values[:16].cast(kind, safe=safe)
        return values.cast(kind, safe=safe)
    return None


def text(column: Column) -> pa.Array:
    if (values := attempt(column.values, pa.string())) is None:
        raise UnderwayError(f"column {column.name!r} holds {column.values.type}: give it plain numbers or text")
    return values


def tidy(values: pa.Array) -> pa.Array:
    """Without padding, full-width digits and typographic signs."""
    if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
        values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "\N{MINUS SIGN}", "-")
    return pc.utf8_trim(values, " \t\n'\0")


def first_value(column: Column) -> str:
    values = column.values.drop_null()
    return repr(str(values[0])[:40]) if len(values) else "nothing"


def floats(values: pa.Array) -> Array:
    """Tidy text as numbers, with NaN for what is not wholly one."""
    if (parsed := attempt(values, pa.float64())) is None:
        parsed = pc.if_else(pc.match_substring_regex(values, f"^{NUMBER}$"), values, None).cast(pa.float64())
    return np.asarray(parsed)


def numbers(column: Column, thousands: str = "") -> Array:
    """NaN where there is none. A comma is a decimal one, unless `thousands` says that it sets off groups of three."""
    is_plain = thousands != "." or pa.types.is_floating(column.values.type)
    if is_plain and (parsed := attempt(column.values, pa.float64())) is not None:
        return np.asarray(parsed)
    values = tidy(text(column))
    if thousands:
        grouped = pc.match_substring_regex(values, rf"^[+-]?[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+([.,]\d*)?$")
        values = pc.if_else(grouped, pc.replace_substring_regex(values, f"[{thousands} ']", ""), values)
    return floats(pc.replace_substring(values, ",", "."))


def degrees(column: Column) -> Array:
    """Also takes `47.1° S`, and degrees with minutes and seconds."""
    parsed = numbers(column)
    if np.count_nonzero(np.isnan(parsed)) == column.values.null_count:
        return parsed
    part = r"\d+(?:\.\d+)?"
    pattern = (
        rf"^(?P<before>[NSEW-]?) *(?P<whole>{part}) *"
        rf"(?:[°o] *(?:(?P<minutes>{part}) *(?:['\x{{2032}}] *(?P<seconds>{part})? *[\"'\x{{2032}}]*)?)?)? *"
        r"(?P<after>[NSEW]?)$"
    )
    values = pc.replace_substring(tidy(text(column)), ",", ".")
    before, whole, minutes, seconds, after = pc.extract_regex(values, pattern).flatten()
    size = floats(whole) + np.nan_to_num(floats(minutes)) / 60 + np.nan_to_num(floats(seconds)) / 3600
    return np.where(np.isnan(parsed), np.where(is_negative(before) | is_negative(after), -size, size), parsed)


def is_negative(hemispheres: pa.Array) -> Array:
    return np.asarray(pc.is_in(hemispheres, pa.array(["S", "W", "-"])))


def points(column: Column) -> tuple[Array, Array]:
    """Latitudes and longitudes from well-known text or binary."""
    values = column.values
    if not (pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type)):
        pattern = rf"(?i)POINT *Z?M? *\( *(?P<lon>{NUMBER}) +(?P<lat>{NUMBER})"
        lon, lat = pc.extract_regex(text(column), pattern).flatten()
        return floats(lat), floats(lon)
    size = WKB_POINT.itemsize
    heads = pc.binary_slice(values.fill_null(b""), 0, size).to_numpy(zero_copy_only=False).astype(f"S{size}")
    parsed = heads.view(WKB_POINT)
    is_point = (parsed["little_endian"] == 1) & np.isin(parsed["kind"], (1, 1001, 2001, 3001, 0x80000001))
    return np.where(is_point, parsed["lat"], np.nan), parsed["lon"]


def names(column: Column | None, count: int) -> tuple[list[str], Array]:
    """The names that a column holds, and each row's index into them. A missing name is empty."""
    if column is None:
        return [""], np.zeros(count, "i4")
    coded = column.values
    if not pa.types.is_dictionary(coded.type) or coded.null_count:
        is_float = pa.types.is_floating(coded.type)  # pandas makes floats of whole numbers that have gaps
        whole = is_float and pc.all(pc.equal(pc.floor(coded), coded)).as_py()
        coded = text(Column(column.name, coded.cast(pa.int64(), safe=False)) if whole else column)
        coded = coded.dictionary_encode(null_encoding="encode")
    found = text(Column(column.name, coded.dictionary)).to_pylist()
    return [clean_name(name or "") for name in found], np.asarray(coded.indices)
