"""CSV and GeoParquet."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from stream_app.files.labelled import Labelled
from stream_app.files.writers import rows

# A spreadsheet set to another delimiter starts a new cell at a semicolon, tab or line break, whatever the quotes say.
FORMULA = r'(^|[;\t\r\n])([\s"]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}])'
TYPED_BY_USERS = ("user", "device", "mode", "detected_mode", "model")


def segments_csv(labelled: Labelled, sink: BinaryIO) -> None:
    _csv([rows.segment_table(labelled)], labelled, sink)


def fixes_csv(labelled: Labelled, sink: BinaryIO) -> None:
    _csv(rows.fix_tables(labelled), labelled, sink)


def segments_parquet(labelled: Labelled, sink: BinaryIO) -> None:
    _parquet(iter([rows.with_shapes(rows.segment_table(labelled), labelled.segments)]), sink)


def fixes_parquet(labelled: Labelled, sink: BinaryIO) -> None:
    _parquet(map(rows.with_points, rows.fix_tables(labelled)), sink)


def _csv(tables: Iterable[pa.Table], labelled: Labelled, sink: BinaryIO) -> None:
    if not "".join(chain(labelled.modes, *labelled.fixes.tracks)).isascii():
        sink.write(codecs.BOM_UTF8)  # without it, Excel garbles accents
    for number, table in enumerate(map(rows.with_text_times, tables)):
        for place, name in enumerate(table.column_names):
            if name in TYPED_BY_USERS:
                coded = table[place].combine_chunks().dictionary_encode()
                safe = pc.replace_substring_regex(coded.dictionary, FORMULA, r"\1'\2")
                table = table.set_column(place, name, safe.take(coded.indices))
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=number == 0))


def _parquet(tables: Iterator[pa.Table], sink: BinaryIO) -> None:
    first = next(tables)
    repeated = [field.name for field in first.schema if field.type == pa.string()]
    with pyarrow.parquet.ParquetWriter(sink, first.schema, use_dictionary=repeated) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
