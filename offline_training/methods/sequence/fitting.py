"""How the two networks are fitted to labelled ticks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from offline_training.datasets import UNLABELLED
from offline_training.methods.sequence.networks import FirstPass, SecondPass
from stream_app.engine.compiled import Array
from stream_app.engine.sequence.convolutional import HEAVIEST_TICK_S
from stream_app.engine.sequence.recurrent import LAGS

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
LANES, CHUNK = 64, 64
RESTART_CHANCE = 0.25  # otherwise a lane reads on with its memory, as in serving
CROPS = (16, 32, 64, 128, 192), (0.1, 0.2, 0.35, 0.25, 0.1)  # lengths in ticks, and their chances
OFFSET = 0.03  # the spread of what is added to features
DOUBT = 0.03  # a label that gets less probability than this is doubted
MODESTY = 0.01  # keeps the logits of unlikely modes in range
CHANGE_WEIGHT = 2.0


class Pool:
    """Examples to draw from: sources, each with its share of the draws."""

    def __init__(self, sources: Sequence[tuple[Array, float]]) -> None:
        self.examples = np.concatenate([examples for examples, _ in sources])
        self.features = np.ascontiguousarray(self.examples["features"])
        self.modes, self.weights = self.examples["mode"].astype("i8"), self.examples["weight"].copy()
        self._cumulative = np.concatenate([share * _chances(examples) for examples, share in sources]).cumsum()

    def draw(self, random: np.random.Generator, count: int) -> Array:
        drawn: Array = np.searchsorted(self._cumulative, random.random(count) * self._cumulative[-1], "right")
        return drawn

    def inputs(self, index: Array) -> Tensor:
        """Each row of ticks gets offsets of its own, so that no feature's exact level is relied on."""
        features = _tensor(self.features.take(index, 0, mode="wrap")).float()
        return features + OFFSET * torch.randn_like(features[:, :1])

    @cached_property
    def pieces(self) -> tuple[Array, Array]:
        """Each example's piece, and the bounds of the pieces."""
        opens = self.examples["opens"]
        return opens.cumsum() - 1, np.append(np.flatnonzero(opens), len(opens))


def _chances(examples: Array) -> Array:
    """A few people make most of a data set. Four times the hours in a mode gives one of them twice the say."""
    habits = examples["track"].astype("i8") * (examples["mode"].max(initial=0) + 2) + examples["mode"] + 1
    chances: Array = examples["weight"].astype("f8") * (np.bincount(habits)[habits] + 2000.0) ** -0.5
    chances /= max(chances.sum(), 1e-9)
    return chances


def optimise(network: nn.Module, losses: Iterator[Tensor], rounds: int, rate: float) -> Iterator[None]:
    """Yields after each round."""
    network.to(DEVICE).train()
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=rounds, pct_start=0.1)
    for _ in range(rounds):
        optimiser.zero_grad()
        torch.autograd.backward(next(losses))
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        yield
    network.eval()


def first_losses(network: FirstPass, pool: Pool, random: np.random.Generator) -> Iterator[Tensor]:
    """Each head is asked for the mode at its lag, and whether the mode changed there."""
    modes, before = pool.modes, np.roll(pool.modes, 1)
    changed = (modes != before) & (modes != UNLABELLED) & (before != UNLABELLED)
    changes = np.convolve(changed, [0.2, 0.6, 0.2], "same").astype("f4")
    at, origin = np.zeros((2, LANES), int)
    hidden = cell = torch.zeros(1, LANES, network.cell.hidden_size, device=DEVICE)
    restart = np.ones(LANES, bool)
    while True:
        at[restart] = origin[restart] = pool.draw(random, restart.sum()) - CHUNK
        index, kept = at[:, None] + np.arange(CHUNK), _tensor(~restart)[None, :, None]
        with _quickly():
            logits, (hidden, cell) = network(pool.inputs(index), (hidden.detach() * kept, cell.detach() * kept))
        logits = logits.permute(0, 3, 2, 1).contiguous()  # lane, output, lag, tick
        past = index[:, None, :] - np.array(LAGS)[:, None]
        weights = _tensor(pool.weights.take(past, mode="wrap") * (past >= origin[:, None, None]))
        wrong = _surprise(logits[:, :-1], _tensor(modes.take(past, mode="wrap").clip(0)))
        missed = functional.binary_cross_entropy_with_logits(
            logits[:, -1], _tensor(changes.take(past, mode="wrap")), (weights > 0).float()
        )
        yield (wrong * weights).mean() + CHANGE_WEIGHT * missed
        at += CHUNK
        restart = random.random(LANES) < RESTART_CHANCE


def second_losses(network: SecondPass, pool: Pool, random: np.random.Generator) -> Iterator[Tensor]:
    """A piece, or as much as fits around a drawn tick, is asked for that tick's mode."""
    piece_of, bounds = pool.pieces
    weights_s = np.minimum(pool.examples["duration_s"], HEAVIEST_TICK_S)
    while True:
        length = random.choice(CROPS[0], p=CROPS[1])
        drawn = pool.draw(random, round(64 * (64 / length) ** 0.7))
        first, stop = bounds[piece_of[drawn]], bounds[piece_of[drawn] + 1]
        index = np.maximum(np.minimum(drawn - length // 2, stop - length), first)[:, None] + np.arange(length)
        with _quickly():
            logits = network(pool.inputs(index), _tensor(weights_s.take(index, mode="wrap") * (index < stop[:, None])))
        yield _surprise(logits, _tensor(pool.modes[drawn])).mean()


def _surprise(logits: Tensor, modes: Tensor) -> Tensor:
    """Cross-entropy that levels off, so that a label which is plainly wrong stops pulling."""
    logs = logits.log_softmax(1)
    return -(logs.gather(1, modes[:, None])[:, 0].exp() + DOUBT).log() - MODESTY * logs.mean(1)


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def _quickly() -> torch.autocast:
    """Half precision nearly halves the time where the processor has it, and is far slower where it has not."""
    return torch.autocast("cpu", torch.bfloat16, enabled=DEVICE.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
