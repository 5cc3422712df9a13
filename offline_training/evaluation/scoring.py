"""Scoring a model on a data set, and cross-validating a method.

```python
evaluate(model, dataset, thin_s=30).scores()["macro_f1"]
```
"""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

from rich.progress import Progress

from offline_training.datasets import Dataset, thinned
from offline_training.evaluation.measures import Judged, Scores, Tally, tally
from offline_training.evaluation.mistakes import Mistake, worst_mistakes
from offline_training.evaluation.predictions import Prediction, predict
from offline_training.evaluation.steps import Steps
from offline_training.folds import Folds, splits
from offline_training.modes import MODES
from offline_training.training import Training, train
from stream_app.engine.fixes import Track
from stream_app.engine.method import Model
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError


@dataclass(frozen=True)
class Evaluation:
    """Those of several folds add up with `+`, which pools their counts."""

    modes: tuple[str, ...]
    by_user: dict[str, Tally]
    mistakes: list[Mistake]

    def __add__(self, other: Self) -> Self:
        both = {user: self.by_user[user] + other.by_user[user] for user in self.by_user.keys() & other.by_user}
        return type(self)(self.modes, self.by_user | other.by_user | both, self.mistakes + other.mistakes)

    @property
    def total(self) -> Tally:
        if not any(counts.legs for counts in self.by_user.values()):
            raise UnderwayError(
                f"no label of {', '.join(self.modes)} covers fixes in motion: check the labels' times and --modes"
            )
        return reduce(operator.add, self.by_user.values())

    def scores(self) -> Scores:
        return self.total.scores(self.modes)


def evaluate(
    model: Model,
    dataset: Dataset,
    *,
    modes: tuple[str, ...] = MODES,
    thin_s: float = 0,
    settings: Settings = Settings(),
    progress: Progress | None = None,
) -> Evaluation:
    """With `thin_s` the engine gets fewer fixes, and is scored on all the steps as before."""
    progress = progress or Progress(disable=True)
    fixes = thinned(dataset.fixes, thin_s) if thin_s else dataset.fixes
    task = progress.add_task("Labelling", total=len(fixes))
    predictions = predict(model, fixes, modes, settings, partial(progress.advance, task))
    progress.remove_task(task)
    return score(predictions, dataset, modes)


def score(predictions: Mapping[Track, Prediction], dataset: Dataset, modes: tuple[str, ...] = MODES) -> Evaluation:
    by_user: dict[str, Tally] = {}
    mistakes = []
    for (user, device), fixes in dataset.tracks():
        steps = Steps.of(fixes)
        track = Judged.of(steps, dataset.true_modes(user, steps.middles_ms, modes), predictions[user, device], modes)
        counts = tally(track, len(modes))
        by_user[user] = by_user[user] + counts if user in by_user else counts
        mistakes += worst_mistakes(user, track)
    return Evaluation(modes, by_user, mistakes)


def fold_models(dataset: Dataset, folds: Folds, method: str, training: Training) -> Iterator[tuple[Model, Dataset]]:
    """For each fold, a model that was trained on the other folds, and the fold's own users."""
    count = len({folds[user] for user in dataset.users})
    for seen, unseen in training.progress.track(splits(dataset, folds), count, description="Folds"):
        yield train(seen, method, training).model(), unseen


def cross_validate(
    dataset: Dataset,
    folds: Folds,
    method: str,
    training: Training,
    *,
    thin_s: float = 0,
    settings: Settings = Settings(),
) -> Evaluation:
    scoring = partial(evaluate, modes=training.modes, thin_s=thin_s, settings=settings, progress=training.progress)
    return reduce(operator.add, (scoring(*fold) for fold in fold_models(dataset, folds, method, training)))
