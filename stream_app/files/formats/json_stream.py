"""The records in a JSON document or in JSON Lines, without loading all of it."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import ijson
import msgspec

from stream_app.errors import UnderwayError
from stream_app.files.sources import Source, damaged, lines

LISTS = ("locations", "features", "semanticSegments", "rawSignals", "timelineObjects")
WRAPPERS = ("data.item", "points.item", "fixes.item")  # too usual as names to count unless they hold objects
DEEPEST = 200
NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def is_json(source: Source) -> bool:
    """A table's title can start with a bracket too, but not with one that opens an object or a list."""
    return re.match(r"((```|//).*\n)?(\{|\[\s*([\[\]{]|$))", "\n".join(source.first_lines[:3])) is not None


def parse_line(line: str | bytes) -> Any:
    """None where the line is not JSON."""
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        with suppress(ValueError, RecursionError):
            return json.loads(line)  # Python writes NaN for a missing number, and reads it


def list_name(source: Source) -> str | None:
    """The member that holds the records, where the file starts with an object that has one."""
    with suppress(ijson.JSONError):
        head = _Shallow(io.StringIO("\n".join(source.first_lines)))
        for prefix, event, _ in ijson.parse(head, multiple_values=True, use_float=True):
            if (event == "start_array" and prefix in LISTS) or (event == "start_map" and prefix in WRAPPERS):
                return str(prefix).removesuffix(".item")
            if not prefix and event in ("end_map", "start_array"):
                break
    return None


def records(source: Source, name: str | None) -> Iterator[Any]:
    """The values of the list `name`, of a top-level array, or of each line. A damaged line gives None."""
    if len(source.first_lines) > 1 and any(map(_is_whole, source.first_lines[:2])) and _has_no_wrapper(source):
        for value in (parse_line(line.rstrip(", ")) for line in lines(source.text())):
            value = value.get(name, value) if type(value) is dict else value
            yield from value if type(value) is list else [value]
        return
    prefix = f"{name}.item" if name else "item" if source.first_lines[0].startswith("[") else ""
    try:
        yield from ijson.items(_Shallow(source.text()), prefix, multiple_values=True, use_float=True)
    except (ijson.JSONError, UnicodeError) as error:
        raise damaged("JSON", error) from error


def _is_whole(line: str) -> bool:
    return type(parse_line(line)) in (dict, list)


def _has_no_wrapper(source: Source) -> bool:
    """A first line that opens a list is the start of one document, even if a whole record follows it."""
    return not source.first_lines[0].rstrip().endswith("[")


class Nesting:
    """Refuses deeply nested JSON before a parser meets it: ijson needs memory by the square of the depth."""

    def __init__(self) -> None:
        self._depth = self._quotes = 0
        self._escape = b""

    def feed(self, chunk: bytes) -> None:
        plain = (self._escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.translate(None, NOT_STRUCTURE).replace(b'""', b"").split(b'"')
        for bracket in b"".join(parts[self._quotes % 2 :: 2]):
            self._depth += 1 if bracket in b"[{" else -1
            if self._depth > DEEPEST:
                raise UnderwayError(f"the JSON is nested more than {DEEPEST} levels deep: check that it holds fixes")
        self._quotes += len(parts) - 1


class _Shallow:
    """Text as bytes for ijson."""

    def __init__(self, text: TextIO) -> None:
        self._text, self._nesting = text, Nesting()

    def read(self, size: int) -> bytes:
        chunk = self._text.read(size).encode()
        self._nesting.feed(chunk)
        return chunk
