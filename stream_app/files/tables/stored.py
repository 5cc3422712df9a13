"""Batches of columns from a file of any kind of table."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from stream_app.files.formats import json_stream
from stream_app.files.records import member
from stream_app.files.screening import BATCH_ROWS, NoFixesError
from stream_app.files.sources import Source, damaged
from stream_app.files.tables import delimited
from stream_app.files.tables.columns import Batch, Column, Roles

JSON_BATCH_ROWS = 1 << 14


def batches(source: Source, roles: Roles) -> Iterator[Batch]:
    if source.head.startswith(b"PAR1"):
        return _parquet(source, roles)
    return _json(source, roles) if json_stream.is_json(source) else delimited.batches(source, roles)


def _parquet(source: Source, roles: Roles) -> Iterator[Batch]:
    import pyarrow.parquet

    try:
        stream = source.binary()
        file = pyarrow.parquet.ParquetFile(stream)
        names = file.schema_arrow.names
        wanted = {role: names[place] for role, place in roles.require(names).items()}
        coded = [wanted[role] for role in ("user", "device") if role in wanted]
        file = pyarrow.parquet.ParquetFile(stream, metadata=file.metadata, read_dictionary=coded, pre_buffer=False)
        for batch in file.iter_batches(BATCH_ROWS, columns=list(wanted.values()), use_threads=False):
            batch.validate(full=True)  # the reader does not check that text is UTF-8
            yield {role: Column(name, batch[name]) for role, name in wanted.items()}
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged("Parquet", error) from error


def _json(source: Source, roles: Roles) -> Iterator[Batch]:
    records = map(_flat, json_stream.records(source, json_stream.list_name(source)))
    keys: dict[str, None] = {}
    while batch := list(islice(records, JSON_BATCH_ROWS)):
        keys |= dict.fromkeys(key for record in batch for key in record)
        names = list(keys)
        if not names:
            raise NoFixesError("it has no JSON objects or GeoJSON points: Underway needs one with a time for each fix")
        wanted = {role: names[place] for role, place in roles.require(names).items()}
        keys = dict.fromkeys(wanted.values())  # the next batch may lack some
        yield {role: Column(name, _array([record.get(name) for record in batch])) for role, name in wanted.items()}


def _flat(record: Any) -> dict[str, Any]:
    """A GeoJSON point is its properties and its position."""
    if type(record) is not dict:
        return {}
    if record.get("type") != "Feature" and not record.keys() >= {"geometry", "properties"}:
        return record
    position, properties = member(record, "geometry", "coordinates"), record.get("properties")
    if type(position) is not list or len(position) < 2 or type(position[0]) is list:
        return {}
    return {**(properties if type(properties) is dict else {}), "lon": position[0], "lat": position[1]}


def _array(values: list[Any]) -> pa.Array:
    """As text, where JSON mixes types."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        return pa.array(values, pa.float64())
    if kinds != {str}:
        values = [str(value) if type(value) in (str, int, float) else None for value in values]
    try:
        return pa.array(values, pa.string())
    except UnicodeError as error:
        raise damaged("JSON", error) from error
