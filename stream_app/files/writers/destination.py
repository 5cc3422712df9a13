"""An output file that appears whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from stream_app.errors import UnderwayError
from stream_app.files.hints import Hints
from stream_app.files.reading import read_file
from stream_app.files.screening import NoFixesError, Skipped
from stream_app.files.sources import STDIN, files_under
from stream_app.files.writers import Format, Writer, format_of, writer


def writer_for(out: Path | None, format: Format | None, per_fix: bool) -> Writer:
    """By default, what the file's name shows; else a table on a terminal and JSON Lines in a pipe."""
    if not out and format == "parquet" and sys.stdout.isatty():
        raise UnderwayError("Parquet cannot be shown on a terminal: name a file with -o")
    return writer(format or (format_of(out) if out else "table" if sys.stdout.isatty() else "jsonl"), per_fix)


def check_destination(out: Path, inputs: Sequence[Path], hints: Hints) -> None:
    """Fail before the work and not after it."""
    folder = out.resolve().parent
    if out.is_dir():
        raise UnderwayError(f"{out} is a folder: name a file, such as {out / 'segments.csv'}")
    if not out.exists() and not folder.is_dir():
        raise UnderwayError(f"cannot write {out}: there is no folder {folder}: make it first")
    if not os.access(out if out.exists() else folder, os.W_OK):
        raise UnderwayError(f"cannot write {out}: permission denied: choose another place")
    if out.is_file() and any(_is_read(out, path, hints) for path in inputs):
        raise UnderwayError(f"{out} is one of the inputs: write to another file")


@contextmanager
def writing(out: Path | None) -> Iterator[BinaryIO]:
    """The file `out`, or else standard output."""
    try:
        if out is None:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:  # a pipe or a device cannot be replaced
            with out.open("wb") if out.exists() and not out.is_file() else _replacing(out.resolve()) as file:
                yield file
    except BrokenPipeError:  # the reader has had enough, which Typer takes quietly
        raise
    except OSError as error:
        place = out or "standard output"
        raise UnderwayError(f"cannot write {place}: {error.strerror or error}: choose another place") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    """Write beside the target, and take its place only when all is on disk."""
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A draft to fill, which becomes the target only when all went well. That must be missing or empty."""
    draft = _draft_of(target.resolve())
    try:
        if target.exists() and not (target.is_dir() and not any(target.iterdir())):
            raise UnderwayError(f"{target} exists, and may hold the only copy of something: name a new folder")
        draft.mkdir()
        yield draft
        draft.replace(target.resolve())
    except OSError as error:
        raise UnderwayError(f"cannot write {target}: {error.strerror or error}: choose another place") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _draft_of(target: Path) -> Path:
    return target.parent / f".{target.name[:50]}.{secrets.token_hex(4)}.part"


def _is_read(file: Path, path: Path, hints: Hints) -> bool:
    """In a folder, only a file with fixes is an input, so that the last run's segments can be replaced."""
    with suppress(OSError, NoFixesError):
        if path.is_dir():
            return any(map(file.samefile, files_under(path))) and bool(read_file(file, hints, Skipped()))
        return os.path.samestat(file.stat(), os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat())
    return False
