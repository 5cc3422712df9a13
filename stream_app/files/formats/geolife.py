"""GeoLife as downloaded: `Data/USER/Trajectory/*.plt`, with times in UTC."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream_app.engine.fixes import Fixes
from stream_app.files.hints import Hints
from stream_app.files.screening import clean_name
from stream_app.files.sources import Source
from stream_app.files.tables import delimited
from stream_app.files.tables.points import fixes_of

HEADER_LINES = 6
LAYOUT = delimited.Layout(
    ",", ["lat", "lon", "zero", "feet", "days", "date", "time"], {"lat": 0, "lon": 1, "date": 5, "time": 6}
)
TYPES = {"lat": pa.float64(), "lon": pa.float64(), "date": pa.timestamp("ms"), "time": pa.time32("ms")}
AS_PUBLISHED = pyarrow.csv.ReadOptions(skip_rows=HEADER_LINES, column_names=LAYOUT.names, use_threads=False)
TYPED = pyarrow.csv.ConvertOptions(column_types=TYPES, include_columns=list(TYPES))


def read(source: Source) -> Fixes:
    folder = Path(os.path.abspath(source.path)).parent  # noqa: PTH100 - `resolve` would follow links out of the layout
    tracks = [(clean_name(folder.parent.name) if folder.name.lower() == "trajectory" else "", "")]
    try:
        table = pyarrow.csv.read_csv(pa.py_buffer(source.binary().read()), AS_PUBLISHED, convert_options=TYPED)
    except pa.ArrowInvalid:  # an edited file is a table like any other, which takes three times as long to read
        hints = Hints(user="one", timezone="UTC")
        return Fixes(tracks, fixes_of(lambda _: delimited.rows(source, HEADER_LINES, LAYOUT), hints).rows)
    time = table["date"].cast(pa.int64()).to_numpy() + table["time"].cast(pa.int32()).to_numpy()
    return Fixes.of(tracks, time=np.nan_to_num(time), lat=table["lat"], lon=table["lon"])
