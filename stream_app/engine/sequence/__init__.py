"""The sequence method: a recurrent network over ticks of motion, decoded into change points as they come."""

import io
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.loading import Manifest
from stream_app.engine.method import STEP, Findings, Pieces
from stream_app.engine.sequence.decoding import Rules, decode, decoder_state
from stream_app.engine.sequence.network import Weights, recur
from stream_app.engine.sequence.ticks import MOTION, ticks_of

WEIGHTS_FILE = "weights.npz"


class Parameters(msgspec.Struct):
    switch_cost: float = 6.0
    direct_cost: float = 30.0
    change_weight: float = 1.0
    lag_s: float = 150.0
    temperature: float = 1.0


@dataclass(frozen=True)
class SequenceSegmenter:
    weights: Weights
    rules: Rules

    @property
    def state(self) -> np.dtype[Any]:
        decoder = decoder_state(len(self.rules.bias))
        return np.dtype(
            [("motion", MOTION), ("decoder", decoder), ("memory", "f4", 2 * self.weights.width)], align=True
        )

    def follow(self, steps: Array, states: Array) -> Findings:
        ticks, features = ticks_of(steps, states)
        logits = recur(self.weights, features, ticks["slot"].copy(), states)
        return Findings(*decode(self.rules, steps, ticks, logits, states))


@dataclass(frozen=True)
class SequenceClassifier:
    segmenter: SequenceSegmenter
    temperature: float

    def classify(self, pieces: Pieces) -> Array:
        sizes = pieces.rows["stop"] - pieces.rows["first"]
        steps = np.zeros(sizes.sum(), STEP)
        steps["slot"] = np.repeat(np.arange(len(sizes)), sizes)
        points = pieces.points[np.arange(len(steps)) + np.repeat(pieces.rows["stop"] - sizes.cumsum(), sizes)]
        for column in ("time", "lat", "lon", "accuracy_m"):
            steps[column] = points[column]
        states = np.zeros(len(sizes), self.segmenter.state)
        ticks, features = ticks_of(steps, states)
        logits = recur(self.segmenter.weights, features, ticks["slot"].copy(), states)[:, 2, :-1]
        weights = np.where(ticks["resumed"], 0, np.minimum(ticks["end"] - ticks["start"], 60_000)).astype("f8")
        weights *= np.arange(len(ticks)) - np.searchsorted(ticks["slot"], ticks["slot"])
        totals = np.zeros((len(sizes), logits.shape[1]))
        np.add.at(totals, ticks["slot"], logits * weights[:, None])
        mass = np.bincount(ticks["slot"], weights, len(sizes))[:, None]
        odds = np.exp(totals / np.maximum(mass, 1) / self.temperature)
        return np.where(mass > 0, odds / odds.sum(1, keepdims=True), 0)


def rules_of(modes: tuple[str, ...], parameters: Parameters) -> Rules:
    """People walk between vehicles, so any other change costs more."""
    on_foot = np.array([mode == "walk" or "walk" not in modes for mode in modes])
    costs = np.where(on_foot[:, None] | on_foot, parameters.switch_cost, parameters.direct_cost).astype("f4")
    np.fill_diagonal(costs, np.inf)
    return Rules(costs, np.zeros(len(modes), "f4"), parameters.change_weight, parameters.lag_s)


def load(manifest: Manifest, files: dict[str, bytes]) -> tuple[SequenceSegmenter, SequenceClassifier]:
    parameters = msgspec.convert(manifest.parameters, Parameters)
    arrays = np.load(io.BytesIO(files[WEIGHTS_FILE]))
    weights = Weights(*(np.ascontiguousarray(arrays[name], "f4") for name in Weights._fields))
    segmenter = SequenceSegmenter(weights, rules_of(manifest.modes, parameters))
    return segmenter, SequenceClassifier(segmenter, parameters.temperature)
