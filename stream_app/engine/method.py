"""What a method supplies: a segmenter that finds change points and a classifier that labels what lies between.

Both must give the same answers however their input is batched. tests/engine/test_conformance.py checks that.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from stream_app.engine.compiled import Array


class Signal(IntEnum):
    """What a step is. Every step but `BREAK` is a filtered fix."""

    FIX = 0
    RESUMED = 1  # the first fix after a silence
    FROZEN = 2  # a position that has been repeated for minutes
    BREAK = 3  # the fixes have stopped: decide what is undecided, and start afresh with the next


STEP = np.dtype(
    [
        ("slot", "i4"),  # the track's row in the arrays of state
        ("cause", "i4"),  # the input row that let this step out of the filter
        ("time", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("accuracy_m", "f4"),  # 0 when not reported
        ("utc_offset_s", "f4"),  # as reported, or else by longitude
        ("silent_s", "f4"),  # of a BREAK
        ("ruled_out", "u4"),  # a bit for each of the model's modes that the user never takes
        ("signal", "u1"),
    ],
    align=True,
)
CHANGE = np.dtype([("step", "i8"), ("time", "i8")])  # on seeing `step`, the mode was found to have changed at `time`
GUESS = np.dtype([("mode", "i2"), ("confidence", "f4")])  # an index into the model's modes, or NO_GUESS
NO_GUESS = -1

POINT = np.dtype(
    [
        ("time", "i8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("accuracy_m", "f4"),
        ("fixes", "u2"),  # how many fixes the point stands for: long segments are thinned
        ("change", "?"),  # the segmenter wants a cut here
    ],
    align=True,
)


class Nature(IntEnum):
    """What a piece is."""

    TRAVEL = 0
    SILENCE = 1  # two points, with no fixes between them
    STAY = 2  # two points, both at the centre
    TRIP_END = 3  # no points: a mark between pieces


class ClosedBy(IntEnum):
    MODE_CHANGE = 0
    STAY = 1
    SILENCE = 2
    END = 3
    LENGTH_LIMIT = 4


PIECE = np.dtype(
    [
        ("slot", "i4"),
        ("cause", "i4"),
        ("first", "i8"),  # its points are points[first:stop]
        ("stop", "i8"),
        ("fix_count", "i8"),
        ("utc_offset_s", "f4"),
        ("nature", "u1"),
        ("closed_by", "u1"),
        ("ruled_out", "u4"),
    ],
    align=True,
)


class Pieces(NamedTuple):
    """Closed segments that have no label yet: rows of `PIECE` that index rows of `POINT`."""

    rows: Array
    points: Array


class Findings(NamedTuple):
    changes: Array
    """Rows of `CHANGE`."""

    guesses: Array | None = None
    """A row of `GUESS` for each step, if the method has provisional labels."""


class Segmenter(Protocol):
    @property
    def state(self) -> np.dtype[Any]:
        """What is carried for each track. A new track's is all zeros."""

    def follow(self, steps: Array, states: Array) -> Findings:
        """Advance `states[step.slot]` over rows of `STEP`: tracks are interleaved, each in order of time."""


class Classifier(Protocol):
    def classify(self, pieces: Pieces) -> Array:
        """Each piece's probability of each of the model's modes. A row of zeros means `unknown`."""


@dataclass(frozen=True)
class Model:
    name: str
    modes: tuple[str, ...]
    segmenter: Segmenter
    classifier: Classifier
    fingerprint: str
    """Changes with the model's files. A segmenter's saved state is used only under the same fingerprint."""
