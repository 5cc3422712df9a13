"""The recurrent network's forward pass: a dense layer, an LSTM cell and linear heads, one tick at a time.

A tick's sums are added in one fixed order, whatever else is in the batch, so its outputs are the same to the bit.
"""

from typing import NamedTuple

import numba
import numpy as np

from stream_app.engine.compiled import Array, compiled, kernel

LAGS = (0, 1, 2, 4, 7, 11)  # each head speaks of the tick this many before the newest
F = np.float32


class Weights(NamedTuple):
    """Each matrix has a row for each input, and then one for the bias."""

    embedding: Array
    cell: Array  # from the embedding and the hidden state to the input, forget, candidate and output gates
    heads: Array  # for each lag, a logit for each mode and one for a change of mode

    @property
    def width(self) -> int:
        return len(self.heads) - 1


@compiled
def recur(weights: Weights, features: Array, slots: Array, states: Array) -> Array:
    """Logits by tick, lag and output. `states[slot].memory` holds the hidden state and then the cell's."""
    embedded, width = weights.embedding.shape[1], len(weights.heads) - 1
    logits = np.empty((len(features), weights.heads.shape[1]), F)
    work, gates = np.empty(embedded + 2 * width, F), np.empty(4 * width, F)
    for i in range(len(features)):
        memory = states[slots[i]].memory
        _copy(memory, work[embedded:])
        _tick(weights, features[i], work, gates, logits[i])
        _copy(work[embedded:], memory)
    return logits.reshape(len(features), len(LAGS), weights.heads.shape[1] // len(LAGS))


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _tick(weights: Weights, features: Array, work: Array, gates: Array, logits: Array) -> None:
    embedded, width = weights.embedding.shape[1], len(weights.heads) - 1
    hidden, cell = work[embedded : embedded + width], work[embedded + width :]
    dense(weights.embedding, features, work[:embedded])
    for i in range(embedded):
        work[i] = max(work[i], F(0))
    dense(weights.cell, work[: embedded + width], gates)
    entry, forget, candidate, output = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for i in range(width):
        cell[i] = _sigmoid(forget[i]) * cell[i] + _sigmoid(entry[i]) * _tanh(candidate[i])
    for i in range(width):
        hidden[i] = _sigmoid(output[i]) * _tanh(cell[i])
    dense(weights.heads, hidden, logits)


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"})
def dense(matrix: Array, x: Array, out: Array) -> None:
    """Takes eight inputs at a time, so that `out` is rewritten less often."""
    _copy(matrix[len(x)], out)
    whole = len(x) // 8 * 8
    for i in range(0, whole, 8):
        a, b, c, d, e, f, g, h = x[i], x[i + 1], x[i + 2], x[i + 3], x[i + 4], x[i + 5], x[i + 6], x[i + 7]
        rows = matrix[i : i + 8]
        for j in range(len(out)):
            first = out[j] + a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
            out[j] = first + e * rows[4, j] + f * rows[5, j] + g * rows[6, j] + h * rows[7, j]
    for i in range(whole, len(x)):
        for j in range(len(out)):
            out[j] += x[i] * matrix[i, j]


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike the library's, it compiles to vector instructions."""
    x = min(max(x, F(-4.97)), F(4.97))
    s = x * x
    return (
        x * (F(135135) + s * (F(17325) + s * (F(378) + s))) / (F(135135) + s * (F(62370) + s * (F(3150) + s * F(28))))
    )


@kernel
def _sigmoid(x: np.float32) -> np.float32:
    return F(0.5) + F(0.5) * _tanh(F(0.5) * x)
