"""The recurrent network in torch, and how it is fitted."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.datasets import UNLABELLED
from stream_app.engine.compiled import Array
from stream_app.engine.sequence.network import LAGS, Weights
from stream_app.engine.sequence.ticks import FEATURE_COUNT

LANES, CHUNK = 64, 64
RESTART_CHANCE = 0.25
OPT = {"lr": 6e-3, "wd": 0.05, "drop": 0.1, "smooth": 0.03, "change": 2.0, "noise": 0.0}


class Recurrent(nn.Module):
    def __init__(self, modes: int, embedded: int = 64, width: int = 96) -> None:
        super().__init__()
        self.embedding = nn.Linear(FEATURE_COUNT, embedded)
        self.cell = nn.LSTM(embedded, width, batch_first=True)
        self.heads = nn.Linear(width, len(LAGS) * (modes + 1))
        with torch.no_grad():
            self.cell.get_parameter("bias_hh_l0")[width : 2 * width] = torch.linspace(0, 4, width)
            self.cell.get_parameter("bias_hh_l0")[:width] = -torch.linspace(0, 3, width)
            self.heads.bias.view(len(LAGS), -1)[:, -1] = -4

    def forward(
        self, features: Tensor, memory: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, after = self.cell(self.embedding(features).relu(), memory)
        if self.training:
            hidden = hidden * functional.dropout(torch.ones_like(hidden[:, :1]), OPT["drop"])
        return self.heads(hidden).unflatten(-1, (len(LAGS), -1)).float(), after

    def weights(self) -> Weights:
        from_input, from_hidden, *biases = self.cell.parameters()
        layers = (
            (self.embedding.weight, self.embedding.bias),
            (torch.hstack([from_input, from_hidden]), biases[0] + biases[1]),
            (self.heads.weight, self.heads.bias),
        )
        return Weights(*(torch.vstack([matrix.T, bias]).detach().numpy() for matrix, bias in layers))


def fit(network: Recurrent, examples: Array, chances: Array, rounds: int, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(network.parameters(), OPT["lr"], weight_decay=OPT["wd"], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, OPT["lr"], total_steps=rounds, pct_start=0.1)
    features = np.ascontiguousarray(examples["features"])
    modes, weights = examples["mode"].astype("i8"), examples["weight"] * (examples["mode"] != UNLABELLED)
    changes = np.convolve(
        (modes != np.roll(modes, 1)) & (modes >= 0) & (np.roll(modes, 1) >= 0), [0.2, 0.6, 0.2], "same"
    ).astype("f4")
    cumulative = chances.cumsum()
    at, origin = np.zeros(LANES, int), np.zeros(LANES, int)
    memory = (torch.zeros(1, LANES, network.cell.hidden_size),) * 2
    network.train()
    for number in range(rounds):
        restart = random.random(LANES) < (RESTART_CHANCE if number else 1)
        at[restart] = origin[restart] = np.searchsorted(cumulative, random.random(restart.sum()) * cumulative[-1])
        kept = torch.from_numpy(~restart)[None, :, None]
        index = at[:, None] + np.arange(CHUNK)
        at += CHUNK
        x = torch.from_numpy(features.take(index, 0, mode="wrap")).float()
        if OPT["noise"]:
            x = x + OPT["noise"] * torch.randn(LANES, 1, x.shape[2])
        with torch.autocast("cpu", torch.bfloat16):
            logits, memory = network(x, (memory[0].detach() * kept, memory[1].detach() * kept))
        past = index[:, None, :] - np.array(LAGS)[:, None]
        weight = torch.from_numpy(weights.take(past, mode="wrap") * (past >= origin[:, None, None]))
        logits = logits.permute(0, 3, 2, 1).contiguous()
        logs = logits[:, :-1].log_softmax(1)
        true = logs.gather(1, torch.from_numpy(modes.take(past, mode="wrap").clip(0))[:, None])[:, 0]
        wrong = -(true.exp() + OPT["smooth"]).log() - OPT.get("ls", 0.01) * logs.mean(1)
        missed = functional.binary_cross_entropy_with_logits(
            logits[:, -1], torch.from_numpy(changes.take(past, mode="wrap")), reduction="none"
        )
        loss = (wrong * weight).mean() + OPT["change"] * (missed * (weight > 0)).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    network.eval()
