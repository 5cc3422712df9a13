"""FIT, as written by sports watches and bike computers."""

import struct
from collections.abc import Iterator
from typing import Any

import fitdecode

from stream_app.files.records import Record, make_fix, number
from stream_app.files.sources import Source, damaged

EPOCH_S = 631_065_600
LEAST_DATE_S = 0x10000000  # smaller times count from when the device was switched on
DEGREES_PER_SEMICIRCLE = 180 / 2**31


def read(source: Source) -> Iterator[Record]:
    frames = fitdecode.FitReader(
        source.binary(),
        processor=None,
        check_crc=fitdecode.CrcCheck.RAISE,
        error_handling=fitdecode.ErrorHandling.IGNORE,  # of fields that break the profile, as many devices' do
    )
    try:
        for frame in frames:
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                yield _fix({field.name: field.value for field in frame.fields if field.value is not None})
    except (fitdecode.FitError, struct.error, AssertionError, LookupError, TypeError, ValueError) as error:
        raise damaged("FIT data", error) from error  # the decoder lets the others out on bytes that make no sense


def _fix(fields: dict[str, Any]) -> Record:
    time, lat, lon = (number(fields.get(name)) for name in ("timestamp", "position_lat", "position_long"))
    return make_fix(
        time + EPOCH_S if time and time >= LEAST_DATE_S else None,
        lat and lat * DEGREES_PER_SEMICIRCLE,
        lon and lon * DEGREES_PER_SEMICIRCLE,
        accuracy_m=fields.get("gps_accuracy"),
        speed_mps=fields.get("enhanced_speed", fields.get("speed")),
    )
