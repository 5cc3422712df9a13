"""The grid of mode probabilities (equations 1 to 4). It covers the Earth, and only visited cells are stored."""

import io
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled, kernel
from stream_app.engine.geo import METRES_PER_DEGREE
from stream_app.engine.method import Pieces

CELL_M = 500
CELLS_PER_DEGREE = METRES_PER_DEGREE / CELL_M
MOST_COLUMNS = math.ceil(360 * CELLS_PER_DEGREE)


@dataclass(frozen=True)
class Grid:
    cells: Array
    """The indices of the visited cells, in order."""

    probabilities: Array
    """A row for each cell and a column for each mode."""

    @classmethod
    def from_counts(cls, cells: Array, counts: Array) -> Self:
        """Equation 2, from the number of fixes in each cell and mode."""
        totals = counts.sum(axis=1)
        visited = totals > 0
        return cls(cells[visited], (counts[visited] / totals[visited, None]).astype("f4"))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(arrays["cells"], arrays["probabilities"])

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez_compressed(content, cells=self.cells, probabilities=self.probabilities)
        return content.getvalue()

    def features(self, pieces: Pieces) -> Array:
        """Equation 4: each mode's mean probability over the known cells that a piece visits, or else zeros."""
        return _average(self.cells, self.probabilities, pieces)


@compiled
def cells_of(points: Array) -> Array:
    cells = np.empty(len(points), np.int64)
    for i, point in enumerate(points):
        cells[i] = _cell(point)
    return cells


@kernel
def _cell(point: Record) -> int:
    """Equation 1. Rows nearer a pole have fewer columns, so that cells keep their width."""
    row = int((point.lat + 90) * CELLS_PER_DEGREE)
    columns = max(int(MOST_COLUMNS * math.sin(math.radians((row + 0.5) / CELLS_PER_DEGREE))), 1)
    return row * MOST_COLUMNS + int((point.lon + 180) / 360 * columns) % columns


@compiled
def _average(cells: Array, probabilities: Array, pieces: Pieces) -> Array:
    features = np.zeros((len(pieces.rows), probabilities.shape[1]), np.float32)
    for i, piece in enumerate(pieces.rows):
        visited, known = cells_of(pieces.points[piece.first : piece.stop]), 0
        for k, cell in enumerate(visited):
            if _is_new(visited, k):
                place = np.searchsorted(cells, cell)
                if place < len(cells) and cells[place] == cell:
                    features[i] += probabilities[place]
                    known += 1
        features[i] /= max(known, 1)
    return features


@kernel
def _is_new(visited: Array, k: int) -> bool:
    """Searches backwards: nearly every point lies in the cell of the one before it."""
    earlier = k - 1
    while earlier >= 0 and visited[earlier] != visited[k]:
        earlier -= 1
    return earlier < 0
