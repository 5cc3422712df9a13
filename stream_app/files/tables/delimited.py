"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.csv

from stream_app.files.screening import NoFixesError
from stream_app.files.sources import HEAD_BYTES, LONGEST_LINE, Source, blocks, damaged
from stream_app.files.tables.columns import Batch, Column, Roles

DELIMITERS = ",;\t| "
MOST_TITLE_LINES = 100


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    places: dict[str, int]  # by role


def batches(source: Source, roles: Roles) -> Iterator[Batch]:
    """The header is the line that names the most roles, under whichever delimiter makes it so."""
    best, best_rank = (0, ",", [""]), (-1, False)
    for number, line in enumerate(source.text().read(HEAD_BYTES).split("\n")[:MOST_TITLE_LINES], 1):
        for delimiter in DELIMITERS if "\0" not in line else "":
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
            found = roles.find(names)
            if delimiter == " " and (set(line) & set(DELIMITERS[:-1]) or not found.keys() >= roles.needed.keys()):
                continue  # a sentence
            if (rank := (len(found), len(names) > 1)) > best_rank:
                best, best_rank = (number, delimiter, names), rank
    if b"\0" in source.head and best_rank[0] < 2:
        raise NoFixesError("it is in no format that Underway reads: export it as GPX or CSV")
    header_lines, delimiter, names = best
    return rows(source, header_lines, Layout(delimiter, names, roles.require(names)))


def rows(source: Source, header_lines: int, layout: Layout) -> Iterator[Batch]:
    text = source.text()
    for _ in range(header_lines):
        text.readline(HEAD_BYTES)
    for block in blocks(text):
        columns = _regular(block, layout) or _irregular(block, text, layout)
        yield {role: Column(layout.names[place], columns[place]) for role, place in layout.places.items()}


def _regular(block: str, layout: Layout) -> dict[int, pa.Array] | None:
    """Arrow is five times as fast as the `csv` module, but needs each line to be one row with all its cells."""
    if layout.delimiter == " " or ('"' in block and (block.count('"') % 2 or f'{layout.delimiter} "' in block)):
        return None
    data = block.encode()
    wanted = {str(place): pa.string() for place in layout.places.values()}
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(len(layout.names))))
            ),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=wanted, include_columns=list(wanted), strings_can_be_null=True, null_values=[""]
            ),
        )
        if '"' not in block or len(table) == block.rstrip("\n").count("\n") + 1:
            return {int(name): table[name].combine_chunks() for name in wanted}
    return None


def _irregular(block: str, text: TextIO, layout: Layout) -> dict[int, pa.Array]:
    """Reads on past the block where a quoted cell does."""
    lines = io.StringIO(block).readlines()
    more = iter(partial(text.readline, LONGEST_LINE), "")
    reader = csv.reader(chain(lines, more), delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    width = len(layout.names)
    columns: dict[int, list[str | None]] = {place: [] for place in layout.places.values()}
    try:
        while reader.line_num < len(lines):
            row = next(reader)
            if not "".join(row).strip():
                continue
            # Too many cells means that they have slipped, as unquoted decimal commas make them do: none can be trusted.
            count = 0 if "".join(row[width:]).strip() else len(row)
            for place, values in columns.items():
                values.append(row[place] or None if place < count else None)
    except csv.Error as error:
        raise damaged("quoting of the table", error) from error
    return {place: pa.array(values, pa.string()) for place, values in columns.items()}
