"""The sequence method: a recurrent network finds changes as they come, and a second one labels each closed piece."""

import io
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.labelling import RIDES
from stream_app.engine.loading import Manifest
from stream_app.engine.method import Findings, Pieces
from stream_app.engine.sequence.convolutional import Convolutional, judge
from stream_app.engine.sequence.decoding import Rules, decode, decoder_state
from stream_app.engine.sequence.layers import aligned
from stream_app.engine.sequence.recurrent import LAGS, Recurrent, recur
from stream_app.engine.sequence.ticks import FEATURE_COUNT, MOTION, ticks_of, ticks_of_pieces

WEIGHTS_FILE = "weights.npz"


class Parameters(msgspec.Struct, frozen=True):
    """Costs are in the unit of evidence: one logit for ten seconds."""

    walk_cost: float = 22.0  # of a cut to or from `walk`
    direct_cost: float = 50.0  # of any other cut, since people walk between vehicles
    change_weight: float = 1.0  # of the network's own logit for a change
    lag_s: float = 150.0
    temperature: float = 1.0


class Weights(NamedTuple):
    first: Recurrent
    second: Convolutional

    @classmethod
    def of(cls, content: bytes, modes: int) -> Self:
        arrays = {name: aligned(array) for name, array in np.load(io.BytesIO(content)).items()}
        first = Recurrent(*(arrays[name] for name in Recurrent._fields))
        second = Convolutional(*(arrays[name] for name in Convolutional._fields))
        embedded, channels, summed = first.embedding.shape[-1], second.intake.shape[-1], second.summary.shape[-1]
        if [array.shape for array in (*first, *second)] != [  # compiled code checks no bounds
            (FEATURE_COUNT + 1, embedded),
            (embedded + first.width + 1, 4 * first.width),
            (first.width + 1, len(LAGS) * (modes + 1)),
            (FEATURE_COUNT + 1, channels),
            (len(second.convolutions), 3 * channels + 1, channels),
            (2 * channels + 2, summed),
            (summed + 1, modes),
        ]:
            raise ValueError(f"the weights are not those of {modes} modes")
        return cls(first, second)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, **self.first._asdict(), **self.second._asdict())
        return file.getvalue()


@dataclass(frozen=True)
class SequenceSegmenter:
    network: Recurrent
    rules: Rules

    @classmethod
    def of(cls, network: Recurrent, modes: tuple[str, ...], parameters: Parameters) -> Self:
        is_cheap = np.array([mode == "walk" or "walk" not in modes for mode in modes])
        costs = np.where(is_cheap[:, None] | is_cheap, parameters.walk_cost, parameters.direct_cost).astype("f4")
        np.fill_diagonal(costs, np.inf)
        return cls(
            network, Rules(costs, np.isin(modes, RIDES), float(parameters.change_weight), float(parameters.lag_s))
        )

    @property
    def state(self) -> np.dtype[Any]:
        decoder, memory = decoder_state(len(self.rules.costs)), ("f4", 2 * self.network.width)
        return np.dtype([("motion", MOTION), ("decoder", decoder), ("memory", *memory)], align=True)

    def follow(self, steps: Array, states: Array) -> Findings:
        ticks, features = ticks_of(steps, states)
        logits = recur(self.network, features, ticks["slot"].copy(), states)
        return Findings(*decode(self.rules, steps, ticks, logits, states))


@dataclass(frozen=True)
class SequenceClassifier:
    network: Convolutional
    temperature: float

    def classify(self, pieces: Pieces) -> Array:
        return judge(self.network, self.temperature, *ticks_of_pieces(pieces))


def load(manifest: Manifest, files: dict[str, bytes]) -> tuple[SequenceSegmenter, SequenceClassifier]:
    parameters = msgspec.convert(manifest.parameters, Parameters)
    first, second = Weights.of(files[WEIGHTS_FILE], len(manifest.modes))
    return SequenceSegmenter.of(first, manifest.modes, parameters), SequenceClassifier(second, parameters.temperature)
