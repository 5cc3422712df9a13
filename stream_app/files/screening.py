"""What is left out of a file, and when that is so much that the file is refused."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from itertools import compress

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes
from stream_app.engine.validation import EARLIEST_MS, LATEST_MS, Verdict, validate
from stream_app.errors import UnderwayError
from stream_app.wire import MAX_NAME_CHARACTERS

log = logging.getLogger("underway")

BATCH_ROWS = 1 << 16
NO_TIME_MS = 0  # out of range, so that `validate` refuses it


class NoFixesError(UnderwayError):
    """The file is sound but is not a track. In a folder, it is passed over."""


class Skip(StrEnum):
    """Why a record gives no fix."""

    NOT_A_FIX = "of another kind than a fix"
    DAMAGED = "with empty or malformed content"
    NO_TIME = "without a usable time"
    NO_POSITION = "without a usable position"


class Skipped:
    """Counts of records by why they were left out, and where the first of each kind is."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.firsts: dict[str, str] = {}

    def add(self, reason: str, count: int = 1, first: str = "") -> None:
        if count:
            self.counts[reason] += count
            self.firsts.setdefault(reason, first)

    def add_rows(self, reason: str, rows: Array) -> None:
        self.add(reason, int(np.count_nonzero(rows)), f", data row {rows.argmax() + 1:,}" if rows.any() else "")

    def include(self, other: "Skipped", file: str) -> None:
        for reason, count in other.counts.items():
            self.add(reason, count, file + other.firsts[reason])

    def report(self) -> None:
        for reason, count in self.counts.items():
            log.warning("Skipped %s %s (first in %s)", counted(count, "row"), reason, self.firsts[reason])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("x") else "s")


def is_time(time_ms: Array) -> Array:
    return (time_ms >= EARLIEST_MS) & (time_ms <= LATEST_MS)


def clean_name(text: str) -> str:
    """A user's or device's name, the same however it was typed."""
    name = unicodedata.normalize("NFC", text.rstrip("\0").strip())
    if "\ufffd" in name:  # two such names could come out as one
        raise UnderwayError(f"the text {name[:40]!r} is not UTF-8: save the file as UTF-8")
    if len(name) > MAX_NAME_CHARACTERS:
        raise UnderwayError(f"the name {name[:40]!r}... has more than {MAX_NAME_CHARACTERS} characters: shorten it")
    return name.encode(errors="backslashreplace").decode()  # JSON and file names can hold half a character


def note_similar(users: Iterable[str]) -> None:
    """Names are identifiers, so they are never merged on a guess."""
    seen: dict[str, str] = {}
    for user in users:
        if (other := seen.setdefault(loosely(user), user)) != user:
            log.warning("The users %r and %r are kept apart: if they are one, spell them alike", other, user)
            return


def loosely(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower().rstrip(".")


def screen(fixes: Fixes, skipped: Skipped) -> Array:
    """Which rows are usable. Counts the others, and refuses a file that is mostly without times."""
    verdicts = np.empty(len(fixes), "u1")
    for first in range(0, len(fixes), BATCH_ROWS):
        verdicts[first : first + BATCH_ROWS] = validate(fixes.rows[first : first + BATCH_ROWS])
    unplaced, timed = verdicts == Verdict.INVALID_POSITION, is_time(fixes.rows["time"])
    skipped.add_rows(Skip.DAMAGED, unplaced & ~timed)
    skipped.add_rows(Skip.NO_POSITION, unplaced & timed)
    skipped.add_rows(Skip.NO_TIME, verdicts == Verdict.INVALID_TIME)
    usable: Array = verdicts == Verdict.KEPT
    kept, timeless = int(np.count_nonzero(usable)), skipped.counts[Skip.NO_TIME]
    if timeless > kept:
        raise NoFixesError(
            f"{timeless:,} of {timeless + kept:,} points have no usable time: export the recorded track, with its times"
        )
    if not kept and skipped.counts[Skip.NO_POSITION]:
        raise NoFixesError("no record has a usable position: Underway needs a recording with GPS")
    if not kept:
        raise NoFixesError("it holds no fixes: check that the export worked")
    return usable


def keep(fixes: Fixes, usable: Array) -> Fixes:
    """The usable rows, moved up in place, and only their tracks."""
    if usable.all():
        return fixes
    present = np.bincount(fixes.rows["track"], usable, len(fixes.tracks)) > 0
    renumbered, count = np.cumsum(present) - 1, 0
    for first in range(0, len(fixes), BATCH_ROWS):
        rows = fixes.rows[first : first + BATCH_ROWS].compress(usable[first : first + BATCH_ROWS])
        rows["track"] = renumbered[rows["track"]]
        fixes.rows[count : count + len(rows)] = rows
        count += len(rows)
    return Fixes(list(compress(fixes.tracks, present)), fixes.rows[:count])
