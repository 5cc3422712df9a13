"""The two networks in torch. stream_app.engine.sequence runs the same arithmetic on their exported matrices."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stream_app.engine.compiled import Array
from stream_app.engine.sequence.convolutional import Convolutional
from stream_app.engine.sequence.recurrent import LAGS, Recurrent
from stream_app.engine.sequence.ticks import FEATURE_COUNT

Memory = tuple[Tensor, Tensor]


class FirstPass(nn.Module):
    def __init__(self, modes: int, embedded: int = 48, width: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Linear(FEATURE_COUNT, embedded)
        self.cell = nn.LSTM(embedded, width, batch_first=True)
        self.heads = nn.Linear(width, len(LAGS) * (modes + 1))
        with torch.no_grad():
            entry, forget, _, _ = self.cell.get_parameter("bias_hh_l0").view(4, width)
            entry[:], forget[:] = -torch.linspace(0, 3, width), torch.linspace(0, 4, width)  # memories of many lengths
            self.heads.bias.view(len(LAGS), -1)[:, -1] = -4  # changes are rare

    def forward(self, features: Tensor, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        """From features by lane and tick to logits by lane, tick, lag and output."""
        hidden, after = self.cell(self.embedding(features).relu(), memory)
        hidden = hidden * functional.dropout(torch.ones_like(hidden[:, :1]), 0.1, self.training)
        return self.heads(hidden).unflatten(-1, (len(LAGS), -1)).float(), after

    def exported(self) -> Recurrent:
        from_input, from_hidden, bias, other_bias = self.cell.parameters()
        cell = _matrix(torch.hstack([from_input, from_hidden]), bias + other_bias)
        return Recurrent(_matrix(*self.embedding.parameters()), cell, _matrix(*self.heads.parameters()))

    @classmethod
    def of(cls, matrices: Recurrent) -> Self:
        embedded, cell = matrices.embedding.shape[1], torch.tensor(matrices.cell)
        network = cls(matrices.heads.shape[1] // len(LAGS) - 1, embedded, matrices.width)
        from_input, from_hidden, bias, other_bias = (weight.detach() for weight in network.cell.parameters())
        from_input[:], from_hidden[:], bias[:], other_bias[:] = cell[:embedded].T, cell[embedded:-1].T, cell[-1], 0
        _fill(network.embedding, matrices.embedding)
        _fill(network.heads, matrices.heads)
        return network.eval()


class SecondPass(nn.Module):
    def __init__(self, modes: int, width: int = 48, layers: int = 3) -> None:
        super().__init__()
        self.intake = nn.Linear(FEATURE_COUNT, width)
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(layers))
        self.summary = nn.Linear(2 * width + 1, 64)
        self.verdict = nn.Linear(64, modes)

    def forward(self, features: Tensor, weights_s: Tensor) -> Tensor:
        """From features and weights by piece and tick to logits by piece. Padding has no weight."""
        channels = self.intake(features).relu()
        present = (weights_s > 0)[..., None].to(channels.dtype)
        channels = channels * present
        for layer, convolution in enumerate(self.convolutions):
            reach = 2**layer
            padded = functional.pad(channels, (0, 0, reach, reach))
            seen = torch.cat([padded[:, : -2 * reach], channels, padded[:, 2 * reach :]], -1)
            channels = (channels + convolution(seen).relu()) * present
        total_s = weights_s.sum(1, keepdim=True)
        means = ((weights_s / total_s)[:, None] @ channels)[:, 0]
        pooled = torch.cat([means, channels.max(1).values, (total_s / 10).log() / 2 - 2], -1)
        logits: Tensor = self.verdict(self.summary(functional.dropout(pooled, 0.2, self.training)).relu())
        return logits.float()

    def exported(self) -> Convolutional:
        intake, *convolutions, summary, verdict = (_matrix(*layer.parameters()) for layer in self._layers())
        return Convolutional(intake, np.stack(convolutions), summary, verdict)

    @classmethod
    def of(cls, matrices: Convolutional) -> Self:
        intake, convolutions, summary, verdict = matrices
        network = cls(verdict.shape[1], intake.shape[1], len(convolutions))
        for layer, matrix in zip(network._layers(), (intake, *convolutions, summary, verdict), strict=True):
            _fill(layer, matrix)
        return network.eval()

    def _layers(self) -> tuple[nn.Module, ...]:
        return (self.intake, *self.convolutions, self.summary, self.verdict)


def _matrix(weight: Tensor, bias: Tensor) -> Array:
    return torch.vstack([weight.T, bias]).detach().cpu().contiguous().numpy()


def _fill(layer: nn.Module, matrix: Array) -> None:
    weight, bias = (part.detach() for part in layer.parameters())
    weight[:], bias[:] = torch.tensor(matrix[:-1].T), torch.tensor(matrix[-1])
