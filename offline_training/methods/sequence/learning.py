"""The pair of networks: from a model folder, through a lesson, to a model folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import length_hint
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
import numpy as np
import torch
from rich.progress import Progress

from offline_training.datasets import Dataset
from offline_training.methods.sequence.corpus import piece_examples, track_examples
from offline_training.methods.sequence.fitting import Pool, first_losses, optimise, second_losses
from offline_training.methods.sequence.networks import FirstPass, SecondPass
from offline_training.methods.sequence.relabelling import relabel_walks
from offline_training.modes import mode_code
from offline_training.training import Training
from stream_app.engine.compiled import Array
from stream_app.engine.loading import Manifest
from stream_app.engine.sequence import WEIGHTS_FILE, Parameters, SequenceSegmenter, Weights
from stream_app.engine.sequence.convolutional import judge
from stream_app.engine.sequence.recurrent import LAGS
from stream_app.engine.sequence.ticks import TICK
from stream_app.errors import UnderwayError

TICKS_PER_ROUND = 250  # a small data set gets fewer rounds, or it would be learnt by heart
FEWEST_ROUNDS = 60
FEWEST_HELD_OUT = 200  # pieces; with fewer the temperature stays as it was

Item = TypeVar("Item")


class Source(NamedTuple):
    copies: Sequence[Dataset]
    share: float  # of what is drawn
    held_out: Sequence[int] = ()
    """Numbers of tracks. Confidence is calibrated on them, before the second pass learns from them too."""

    rough_labels: bool = False
    """Whether a ride's label may include the walks at its ends."""


Parts = list[tuple[Array, Source]]


class Lesson(NamedTuple):
    first_rounds: int  # at most, like the next
    second_rounds: int
    rate: float


@dataclass
class Networks:
    modes: tuple[str, ...]
    first: FirstPass
    second: SecondPass
    parameters: Parameters = field(default_factory=Parameters)

    @classmethod
    def untrained(cls, modes: tuple[str, ...], seed: int) -> Self:
        torch.manual_seed(seed)
        return cls(modes, FirstPass(len(modes)), SecondPass(len(modes)))

    @classmethod
    def of(cls, manifest: Manifest, files: dict[str, bytes], modes: tuple[str, ...]) -> Self:
        """A model's networks, made to answer for `modes`. A new mode starts as its parent, or as the average."""
        first, second = Weights.of(files[WEIGHTS_FILE], len(manifest.modes))
        codes = [mode_code(mode, manifest.modes) for mode in modes]

        def chosen(logits: Array) -> Array:
            return np.concatenate([logits, logits.mean(-1, keepdims=True)], -1)[..., codes]

        by_lag = first.heads.reshape(len(first.heads), len(LAGS), -1)
        heads = np.concatenate([chosen(by_lag[..., :-1]), by_lag[..., -1:]], -1).reshape(len(by_lag), -1)
        return cls(
            modes,
            FirstPass.of(first._replace(heads=heads)),
            SecondPass.of(second._replace(verdict=chosen(second.verdict))),
            msgspec.convert(manifest.parameters, Parameters),
        )

    def segmenter(self) -> SequenceSegmenter:
        return SequenceSegmenter.of(self.first.exported(), self.modes, self.parameters)

    def pieces_of(self, dataset: Dataset) -> Array:
        return piece_examples(dataset, self.modes, self.segmenter())

    def calibrate(self, examples: Array) -> None:
        """Choose the temperature at which confidence equals accuracy, by time, on pieces that were not learnt from."""
        ticks, opens = np.zeros(len(examples), TICK), examples["opens"]
        ticks["end"] = 1000 * examples["duration_s"]
        bounds = np.append(np.flatnonzero(opens), len(opens))
        answers = judge(self.second.exported(), 1.0, ticks, examples["features"].astype("f4"), bounds)
        piece, times = opens.cumsum() - 1, examples["weight"] ** 2
        accuracy = np.average(answers.argmax(1)[piece] == examples["mode"], weights=times)
        temperatures = np.arange(0.7, 3, 0.05).round(2)
        odds = answers ** (1 / temperatures[:, None, None])
        confidences = odds.max(2) / odds.sum(2) @ np.bincount(piece, times) / times.sum()
        temperature = float(temperatures[np.abs(confidences - accuracy).argmin()])
        self.parameters = msgspec.structs.replace(self.parameters, temperature=temperature)

    def model(self, name: str) -> tuple[Manifest, dict[str, bytes]]:
        parameters = msgspec.structs.asdict(self.parameters)
        files = {WEIGHTS_FILE: Weights(self.first.exported(), self.second.exported()).to_bytes()}
        return Manifest(name=name, method="sequence", modes=self.modes, parameters=parameters), files


def learn(networks: Networks, sources: Sequence[Source], lesson: Lesson, training: Training) -> None:
    """Fit the first pass to whole tracks, and then the second to the pieces that the first cuts."""
    torch.manual_seed(training.seed)
    random, progress = np.random.default_rng(training.seed), training.progress

    def read(examples_of: Callable[[Dataset], Array]) -> Parts:
        parts = [
            (np.concatenate([examples_of(copy) for copy in _shown(source.copies, "Reading", progress)]), source)
            for source in sources
        ]
        if not any(examples["weight"].any() for examples, _ in parts):
            raise UnderwayError("no label covers fixes in motion: check that the labels' times match the fixes'")
        return parts

    def fit(network: Any, losses: Callable[..., Iterator[torch.Tensor]], parts: Parts, most: int, name: str) -> None:
        pool = Pool([(examples, source.share) for examples, source in parts])
        rounds = min(max(len(pool.examples) // TICKS_PER_ROUND, FEWEST_ROUNDS), most)
        for _ in _shown(optimise(network, losses(network, pool, random), rounds, lesson.rate), name, progress, rounds):
            pass

    tracks = read(partial(track_examples, modes=networks.modes))
    for examples, source in tracks:
        if source.rough_labels:
            relabel_walks(examples, networks.modes, networks.segmenter())
    fit(networks.first, first_losses, tracks, lesson.first_rounds, "First pass")
    del tracks

    pieces = read(networks.pieces_of)
    held_out = np.concatenate([examples[np.isin(examples["track"], source.held_out)] for examples, source in pieces])
    if held_out["opens"][held_out["weight"] > 0].sum() >= FEWEST_HELD_OUT:
        rest = [(examples[~np.isin(examples["track"], source.held_out)], source) for examples, source in pieces]
        fit(networks.second, second_losses, rest, lesson.second_rounds // 2, "Calibrating")
        networks.calibrate(held_out)
    fit(networks.second, second_losses, pieces, lesson.second_rounds, "Second pass")


def _shown(items: Iterable[Item], description: str, progress: Progress, total: int | None = None) -> Iterator[Item]:
    task = progress.add_task(description, total=total or length_hint(items))
    for item in items:
        yield item
        progress.advance(task)
    progress.remove_task(task)
