"""Moves a trained model a little way towards a small sample, while it rehearses what it already knows.

Only the last layer of each pass changes. A few dozen segments cannot pin down more, and so few weights can be fitted
to the whole sample at once, without the noise of random batches.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.datasets import Dataset
from offline_training.methods.sequence.corpus import IDLE, column, track_examples
from offline_training.methods.sequence.fitting import DOUBT
from offline_training.methods.sequence.learning import Networks
from offline_training.training import Trained
from stream_app.engine.compiled import Array
from stream_app.engine.sequence.convolutional import HEAVIEST_TICK_S
from stream_app.engine.sequence.recurrent import LAGS
from stream_app.errors import UnderwayError
from stream_app.simulation import any_phone, simulate

TRAVELLERS = 100
REHEARSAL, RARE_REHEARSAL = 0.1, 3.0  # the weight of each mode's rehearsal, and what is added if the sample lacks it
RARE_S = 1500  # that addition fades as the sample has more of the mode
FIRST_STIFFNESS, SECOND_STIFFNESS = 0.03, 0.007  # the cost of moving the weights
IDLE_WEIGHT = 0.05  # standing says little about the mode
WINDOWS = (24, 64, 160)  # ticks; the second pass is shown each piece in parts of these lengths
HEAD, STRIDE = 3, 4  # the first pass is fitted by this head, on every so many ticks
BLOCK = 1 << 15  # ticks that go through a network at once
ITERATIONS = 25


class Cases(NamedTuple):
    """What a pass's last layer is given and what it answers, with the seconds that are labelled with each mode."""

    inputs: Tensor
    logits: Tensor
    labelled_s: Tensor

    @classmethod
    def joined(cls, parts: Iterator[tuple[Tensor, Tensor, Tensor]]) -> Self:
        return cls(*map(torch.cat, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Tuner:
    """A starting model, and cases for each pass to rehearse. One serves for any number of samples."""

    start: Trained
    first: Cases
    second: Cases

    @classmethod
    def of(cls, start: Trained, seed: int) -> Self:
        networks = Networks.of(*start, start.manifest.modes)
        trips = simulate(TRAVELLERS, duration_s=3 * 3600, phone=any_phone, stay_s=(300, 900), seed=1000 + seed)
        rehearsal = Dataset.simulated(trips)
        return cls(start, Cases.joined(_ticks(networks, rehearsal)), Cases.joined(_windows(networks, rehearsal)))

    def tuned(self, sample: Dataset) -> Trained:
        networks = Networks.of(*self.start, self.start.manifest.modes)
        first = _shift(Cases.joined(_ticks(networks, sample)), self.first, FIRST_STIFFNESS)
        _add(networks.first.heads, functional.pad(first, (0, 1)).tile(len(LAGS)))  # the logit of a change stays
        second = _shift(Cases.joined(_windows(networks, sample)), self.second, SECOND_STIFFNESS)
        _add(networks.second.verdict, second * networks.parameters.temperature)
        return Trained(*networks.model("sequence"))


def _shift(own: Cases, rehearsal: Cases, stiffness: float) -> Tensor:
    """What to add to a last layer, with the bias in the last row. Rehearsal aims at the model's own answers."""
    targets, by_mode_s = own.labelled_s / own.labelled_s.sum().clamp(min=1), own.labelled_s.sum(0)
    answers = rehearsal.logits.softmax(1)
    shares = answers / answers.sum(0).clamp(min=1)  # each mode counts the same, however often it is simulated
    answers = answers * (shares @ (REHEARSAL + RARE_REHEARSAL * (-by_mode_s / RARE_S).exp()))[:, None]
    shift = torch.zeros(own.inputs.shape[1] + 1, own.logits.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([shift], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        learnt, kept = (cases.logits + cases.inputs @ shift[:-1] + shift[-1] for cases in (own, rehearsal))
        fit = (targets * (learnt.softmax(1) + DOUBT).log()).sum() + (answers * kept.log_softmax(1)).sum()
        total: Tensor = stiffness * shift.square().sum() - fit
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return shift.detach()


@torch.no_grad()
def _add(layer: nn.Linear, shift: Tensor) -> None:
    layer.weight.add_(shift[:-1].T)
    layer.bias.add_(shift[-1])


@torch.no_grad()
def _ticks(networks: Networks, dataset: Dataset) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The first pass's cases."""
    examples, first = track_examples(dataset, networks.modes), networks.first
    labelled_s = STRIDE * _labelled_s(examples, len(networks.modes)).roll(LAGS[HEAD], 0)
    for features, times_s in zip(torch.split(_features(examples), BLOCK), torch.split(labelled_s, BLOCK), strict=True):
        hidden = first.cell(first.embedding(features).relu())[0][::STRIDE]
        yield hidden, first.heads(hidden).unflatten(1, (len(LAGS), -1))[:, HEAD, :-1], times_s[::STRIDE]


@torch.no_grad()
def _windows(networks: Networks, dataset: Dataset) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The second pass's cases, with logits at the temperature that it is served with."""
    examples, body = networks.pieces_of(dataset), copy.deepcopy(networks.second)
    body.add_module("verdict", nn.Identity())
    features, labelled_s = _features(examples), _labelled_s(examples, len(networks.modes)) / len(WINDOWS)
    weights_s = torch.tensor(np.minimum(examples["duration_s"], HEAVIEST_TICK_S))
    pieces = np.split(np.arange(len(examples)), np.flatnonzero(examples["opens"]))[1:]
    for length in WINDOWS:
        parts = [torch.tensor(part) for piece in pieces for part in np.array_split(piece, -(-len(piece) // length))]
        for index in torch.split(nn.utils.rnn.pad_sequence(parts, True, -1), BLOCK // length):
            inputs = body(features[index], weights_s[index] * (index >= 0))
            logits = networks.second.verdict(inputs) / networks.parameters.temperature
            yield inputs, logits, (labelled_s[index] * (index >= 0)[..., None]).sum(1)


def _features(examples: Array) -> Tensor:
    return torch.from_numpy(examples["features"].astype("f4"))


def _labelled_s(examples: Array, modes: int) -> Tensor:
    """By tick and mode."""
    if not len(examples):
        raise UnderwayError(
            "too little data to fine-tune, as hardly any labelled fixes are in motion: label more trips"
        )
    times_s = np.minimum(examples["duration_s"], HEAVIEST_TICK_S)
    times_s[column(examples, "recent_speed") < IDLE] *= IDLE_WEIGHT
    return torch.from_numpy(times_s[:, None] * (examples["mode"][:, None] == np.arange(modes)))
