"""Where input comes from: files, folders, gzip and pipes."""

import gzip
import io
import json
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from stream_app.errors import UnderwayError
from stream_app.files.screening import NoFixesError

STDIN = Path("-")
HEAD_BYTES = 1 << 16
BLOCK_CHARACTERS = 1 << 22
LONGEST_LINE = 1 << 24
TABLE_SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".ndjson", ".json")
SUFFIXES = (*TABLE_SUFFIXES, ".geojson", ".geojsonl", ".geoparquet", ".gpx", ".fit", ".plt", ".rec", ".txt")


class Source:
    """An open input that can be read from its start any number of times, by one reader at a time."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self._gzipped = file.read(2) == b"\x1f\x8b"
        self.head = self.binary().read(HEAD_BYTES)
        self._encoding = json.detect_encoding(self.head)  # UTF-8, 16 or 32, with or without a byte-order mark
        self.first_lines = self.head.decode(self._encoding, "replace").lstrip().splitlines()
        if not self.first_lines:
            raise NoFixesError("it is empty: check that the export worked")

    def binary(self) -> BinaryIO:
        stream = open(self._file.fileno(), "rb", closefd=False)  # noqa: SIM115
        stream.seek(0)
        return cast(BinaryIO, gzip.open(stream)) if self._gzipped else stream

    def text(self) -> TextIO:
        return io.TextIOWrapper(self.binary(), self._encoding, "replace")


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """Open a file or standard input. Whatever goes wrong while it is read is reported under its name."""
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            if path == STDIN or not path.is_file():  # a pipe can be read only once
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            yield Source(path, file)
    except UnderwayError as error:
        raise type(error)(f"{shown(path)}: {error}") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UnderwayError(f"{shown(path)}: {damaged('gzip', error)}") from error
    except OSError as error:
        raise UnderwayError(f"{shown(path)}: {error.strerror or error}: check the path and its permissions") from error


def damaged(kind: str, cause: Exception) -> UnderwayError:
    detail = str(cause).strip().partition("\n")[0][:120]
    return UnderwayError(f"the {kind} is cut off or damaged ({detail}): repair it or export it again")


def shown(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def blocks(text: TextIO) -> Iterator[str]:
    """A few megabytes of whole lines at a time."""
    while block := text.read(BLOCK_CHARACTERS):
        rest = text.readline(LONGEST_LINE)
        if len(rest) == LONGEST_LINE:
            raise UnderwayError(f"a line is longer than {LONGEST_LINE >> 20} MB: put each record on a line of its own")
        yield block + rest


def lines(text: TextIO) -> Iterator[str]:
    return (line for block in blocks(text) for line in block.split("\n") if line.strip())


def bare(path: Path) -> Path:
    """Without `.gz`, so that `stem` and `suffix` are those of the content."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def table_named(stem: str, folder: Path) -> Path | None:
    names = [stem + suffix for suffix in TABLE_SUFFIXES]
    found = [path for path in folder.iterdir() if bare(path).name.lower() in names]
    return min(found, key=lambda path: (names.index(bare(path).name.lower()), path), default=None)


def files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files that can hold a folder's fixes: all but hidden ones and labels, and of a data set only its points."""
    if folder.resolve() in above:  # a link that leads back up
        return
    try:
        points, entries = table_named("points", folder), sorted(folder.iterdir())
    except OSError as error:
        raise UnderwayError(f"{folder}: {error.strerror}: check its permissions") from error
    for path in [points] if points and table_named("labels", folder) else entries:
        if path.name.startswith(".") or path.name == "labels.txt":
            continue
        if path.is_dir():
            yield from files_under(path, above | {folder.resolve()})
        elif path.is_file():
            yield path
