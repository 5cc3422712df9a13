"""What one person gains from fine-tuning on their first 30 labelled segments, and what the model forgets.

python -m benchmarks.fine_tuning DATASET [--folds CSV]

Everything is scored end to end: raw fixes go through the engine, and an error is scored time with a wrong mode.
"""

import operator
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
import typer

from offline_training.datasets import Dataset, load_dataset
from offline_training.evaluation.measures import Tally, shown
from offline_training.evaluation.scoring import evaluate
from offline_training.evaluation.steps import LONGEST_STEP_S
from offline_training.fine_tuning import (
    FEWEST_SEGMENTS,
    FineTuned,
    covered,
    fine_tune,
    picked,
    starting_model,
    usable_labels,
)
from offline_training.folds import read_folds
from offline_training.training import Trained, Training
from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError

FEWEST_LATER = 10  # labelled segments
DESIGN_FOLDS = (1, 3)  # of GeoLife's five
POOLED = ("accuracy", "macro_f1", "live_macro_f1", "change_f1", "segments_per_leg", "calibration_error")


class Person(NamedTuple):
    user: str
    sample: Dataset  # only the labelled stretches, as `underway export --labelled` gives them
    later: Dataset  # every fix from the next trip on


class Outcome(NamedTuple):
    user: str
    result: FineTuned
    cpu_s: float
    later: tuple[Tally, Tally]  # before and after, like the next
    others: tuple[Tally, Tally]  # on the other people's samples

    @property
    def errors(self) -> Array:
        return np.array([1 - counts.by_time_s.trace() / counts.by_time_s.sum() for counts in self.later])

    @property
    def fall(self) -> float:
        before, after = self.errors
        return float((before - after) / before) if before else -float(after > 0)

    def absent_s(self, pair: tuple[Tally, Tally]) -> Array:
        """Of the time in modes that the sample lacks: all of it, and what was right before and after."""
        codes = [self.result.start.manifest.modes.index(mode) for mode in self.result.absent]
        before, after = (counts.by_time_s for counts in pair)
        return np.array([before[codes].sum(), before[codes, codes].sum(), after[codes, codes].sum()])


def people(dataset: Dataset, modes: tuple[str, ...], size: int, most_later: int) -> Iterator[Person]:
    for user in dataset.users:
        own = dataset.only([user])
        labels, times = picked(own.labels, usable_labels(own, modes)), own.fixes.rows["time"]
        first = picked(labels, np.arange(len(labels.user)) < size)
        rest = np.flatnonzero(labels.start > first.end.max(initial=0) + LONGEST_STEP_S * 1000)[:most_later]
        if len(rest) >= FEWEST_LATER:
            is_later = (times >= labels.start[rest[0]]) & (times <= labels.end[rest].max())
            sample = replace(own, fixes=own.fixes[covered(own, first)], labels=first)
            yield Person(user, sample, replace(own, fixes=own.fixes[is_later]))


def outcomes(start: Trained, everyone: Sequence[Person], seed: int) -> Iterator[Outcome]:
    model, samples = start.model(), Dataset.joined([person.sample for person in everyone])
    untuned = evaluate(model, samples, modes=model.modes).by_user
    for user, sample, later in everyone:
        began = time.process_time()
        result = fine_tune(start, sample, Training(seed=seed))
        cpu_s, tuned = time.process_time() - began, result.trained.model()
        before, after = (evaluate(one, later, modes=model.modes).total for one in (model, tuned))
        others = samples.only(untuned.keys() - {user})
        known = reduce(operator.add, (untuned[other] for other in others.users))
        yield Outcome(user, result, cpu_s, (before, after), (known, evaluate(tuned, others, modes=model.modes).total))


def summarise(title: str, group: Sequence[Outcome]) -> None:
    falls, (before, after) = np.array([one.fall for one in group]), np.mean([one.errors for one in group], axis=0)
    print(f"\n{title}: {len(group)} users, {(falls > 0.01).sum()} better, {(falls < -0.01).sum()} worse")
    print(f"  fall in errors: mean {falls.mean():.1%}, median {np.median(falls):.1%}")
    print(f"  mean errors: {before:.1%} -> {after:.1%}, a fall of {1 - after / before:.1%}")
    modes = group[0].result.start.manifest.modes
    old, new = (reduce(operator.add, side).scores(modes) for side in zip(*(one.later for one in group), strict=True))
    for key in POOLED:
        print(f"  pooled {key}: {shown(old[key])} -> {shown(new[key])}")
    for place, parts in {
        "own later trips": [one.absent_s(one.later) for one in group],
        "the others' samples": [one.absent_s(one.others) for one in group],
    }.items():
        total_s, before_s, after_s = np.sum(parts, axis=0)
        if total_s:
            recalls = f"{before_s / total_s:.3f} -> {after_s / total_s:.3f}"
            print(f"  recall of absent modes, on {place} ({total_s / 3600:.0f} h): {recalls}")


def main(
    dataset: Path,
    start: Annotated[str, typer.Option("--from", help="A model folder.")] = "default",
    folds: Annotated[Path | None, typer.Option(help="To report the design's users and the others apart.")] = None,
    sample: Annotated[int, typer.Option(help="Tune on so many segments.", min=FEWEST_SEGMENTS)] = 30,
    later: Annotated[int, typer.Option(help="Score at most so many later segments.", min=FEWEST_LATER)] = 300,
    seed: int = 0,
) -> None:
    torch.set_num_threads(1)
    model, data = starting_model(start), load_dataset(dataset)
    fold_of = read_folds(folds, data) if folds else {}
    if len(everyone := list(people(data, model.manifest.modes, sample, later))) < 2:
        raise UnderwayError(f"this needs two users with {sample} labelled segments and {FEWEST_LATER} later ones")
    print(f"{'user':10}{'later h':>8}{'before':>8}{'after':>8}{'fall':>7}{'held out':>16}{'CPU s':>7}  absent")
    found = []
    for one in outcomes(model, everyone, seed):
        found.append(one)
        (before, after), held = one.errors, "{:.1%} > {:.1%}".format(*one.result.errors)
        print(
            f"{one.user:10}{one.later[0].by_time_s.sum() / 3600:8.1f}{before:8.1%}{after:8.1%}{one.fall:7.0%}"
            f"{held:>16}{one.cpu_s:7.1f}  {', '.join(one.result.absent)}",
            flush=True,
        )
    groups = {"All": found, "Warned of a worse result": [one for one in found if one.result.is_worse]}
    if fold_of:
        groups["Design"] = [one for one in found if fold_of[one.user] in DESIGN_FOLDS]
        groups["Others"] = [one for one in found if fold_of[one.user] not in DESIGN_FOLDS]
    for title, group in groups.items():
        if group:
            summarise(title, group)


if __name__ == "__main__":
    try:
        typer.run(main)
    except UnderwayError as error:
        raise SystemExit(str(error)) from error
