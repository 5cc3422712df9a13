"""Writing where the user asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stream_app.errors import UnderwayError


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnderwayError(f"cannot write to {folder} ({error.strerror}): choose another folder") from error
