"""The first pass: a dense layer, an LSTM cell and linear heads, which follow a track tick by tick."""

from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, compiled, kernel
from stream_app.engine.sequence.layers import F, copy, dense, rectify, sigmoid, tanh

LAGS = (0, 1, 2, 4, 7, 11)  # each head speaks of the tick this many before the newest


class Recurrent(NamedTuple):
    embedding: Array
    cell: Array  # from the embedding and the hidden state to the input, forget, candidate and output gates
    heads: Array  # for each lag, a logit for each mode and one for a change of mode

    @property
    def width(self) -> int:
        return len(self.heads) - 1


@compiled
def recur(weights: Recurrent, features: Array, slots: Array, states: Array) -> Array:
    """Logits by tick, lag and output. `states[slot].memory` holds the hidden state and then the cell's."""
    embedded, width = weights.embedding.shape[1], len(weights.heads) - 1
    logits = np.empty((len(features), weights.heads.shape[1]), F)
    work, gates = np.empty(embedded + 2 * width, F), np.empty(4 * width, F)
    for i in range(len(features)):
        memory = states[slots[i]].memory
        copy(memory, work[embedded:])
        _tick(weights, features[i], work, gates, logits[i])
        copy(work[embedded:], memory)
    return logits.reshape(len(features), len(LAGS), weights.heads.shape[1] // len(LAGS))


@kernel
def _tick(weights: Recurrent, features: Array, work: Array, gates: Array, logits: Array) -> None:
    embedded, width = weights.embedding.shape[1], len(weights.heads) - 1
    hidden, cell = work[embedded : embedded + width], work[embedded + width :]
    dense(weights.embedding, features, work[:embedded])
    rectify(work[:embedded])
    dense(weights.cell, work[: embedded + width], gates)
    entry, forget, candidate, output = gates[:width], gates[width:], gates[2 * width :], gates[3 * width :]
    for i in range(width):
        cell[i] = sigmoid(forget[i]) * cell[i] + sigmoid(entry[i]) * tanh(candidate[i])
    for i in range(width):
        hidden[i] = sigmoid(output[i]) * tanh(cell[i])
    dense(weights.heads, hidden, logits)
