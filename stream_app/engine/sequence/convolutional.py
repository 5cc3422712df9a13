"""The second pass: dilated convolutions over a closed piece's ticks, pooled into one opinion on its mode."""

import math
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, compiled, kernel
from stream_app.engine.sequence.layers import F, copy, dense, rectify

HEAVIEST_TICK_S = 60


class Convolutional(NamedTuple):
    intake: Array
    convolutions: Array  # by layer; layer n sees a tick and those 2**n before and after it
    summary: Array  # from each channel's mean and maximum, and the duration
    verdict: Array


@compiled
def judge(network: Convolutional, temperature: float, ticks: Array, features: Array, bounds: Array) -> Array:
    """Each piece's probabilities; zeros if it is too short to hold a tick."""
    probabilities = np.zeros((len(bounds) - 1, network.verdict.shape[1]))
    summary, logits = np.empty(network.summary.shape[1], F), np.empty(network.verdict.shape[1], F)
    for i in range(len(probabilities)):
        first, stop = bounds[i], bounds[i + 1]
        if first < stop:
            dense(network.summary, _pool(_convolve(network, features[first:stop]), ticks[first:stop]), summary)
            rectify(summary)
            dense(network.verdict, summary, logits)
            _softmax(logits, temperature, probabilities[i])
    return probabilities


@kernel
def _softmax(logits: Array, temperature: float, out: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for other in logits:
            total += math.exp((other - logits[i]) / temperature)
        out[i] = 1 / total


@compiled
def _convolve(network: Convolutional, features: Array) -> Array:
    count, width = len(features), network.intake.shape[1]
    channels, seen = np.empty((count, width), F), np.empty(3 * width, F)
    for t in range(count):
        dense(network.intake, features[t], channels[t])
        rectify(channels[t])
    for layer in range(len(network.convolutions)):
        added = np.empty_like(channels)
        for t in range(count):
            for tap in range(3):
                source, part = t + (tap - 1) * 2**layer, seen[tap * width : (tap + 1) * width]
                if 0 <= source < count:
                    copy(channels[source], part)
                else:
                    part[:] = 0
            dense(network.convolutions[layer], seen, added[t])
            rectify(added[t])
        channels += added
    return channels


@compiled
def _pool(channels: Array, ticks: Array) -> Array:
    width, total_s = channels.shape[1], 0.0
    pooled = np.zeros(2 * width + 1, F)
    for t in range(len(channels)):
        weight_s = F(min((ticks[t].end - ticks[t].start) / 1000, HEAVIEST_TICK_S))
        total_s += float(weight_s)
        for c in range(width):
            pooled[c] += weight_s * channels[t, c]
            pooled[width + c] = max(pooled[width + c], channels[t, c])
    for c in range(width):
        pooled[c] /= total_s
    pooled[-1] = math.log(total_s / 10) / 2 - 2
    return pooled
