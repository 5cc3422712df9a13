"""Fitting the grid of mode probabilities, without letting a piece see its own label in it."""

import numpy as np

from offline_training.examples import Examples
from stream_app.engine.compiled import Array
from stream_app.engine.moisp.grid import Grid, cells_of

MOST_PARTS = 64


class CellCounts:
    """How many fixes each example has in each cell."""

    def __init__(self, examples: Examples, mode_count: int) -> None:
        self._examples, self._mode_count = examples, mode_count
        visits = []
        for number, (first, stop) in enumerate(examples.pieces.rows[["first", "stop"]].tolist()):
            cells, counts = np.unique(cells_of(examples.pieces.points[first:stop]), return_counts=True)
            visits.append(np.stack([np.full(len(cells), number), cells, counts]))
        self._numbers, cells, self._counts = np.hstack(visits)
        self._cells, self._places = np.unique(cells, return_inverse=True)

    def grid(self, chosen: Array | None = None) -> Grid:
        """The grid of all the examples, or of those in a mask."""
        counts = np.zeros((len(self._cells), self._mode_count))
        weights = self._counts if chosen is None else self._counts * chosen[self._numbers]
        np.add.at(counts, (self._places, self._examples.modes[self._numbers]), weights)
        return Grid.from_counts(self._cells, counts)

    def held_out_features(self, owners: Array) -> Array:
        """Each example's grid features, from a grid without any example that has the same owner."""
        parts = np.unique(owners, return_inverse=True)[1] % MOST_PARTS
        features = np.empty((len(parts), self._mode_count), "f4")
        for part in np.unique(parts):
            features[parts == part] = self.grid(parts != part).features(self._examples[parts == part].pieces)
        return features
