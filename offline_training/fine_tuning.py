"""Fine-tuning a model on a sample, and scoring that on parts of the sample that are held out in turn.

```python
result = fine_tune(starting_model("default"), load_dataset(Path("my-data")))
print(result.table(), *result.doubts(), sep="\\n")
result.trained.save(Path("my-model"))
```
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np

from offline_training.datasets import UNLABELLED, Dataset, paint
from offline_training.evaluation.measures import Scores, shown
from offline_training.evaluation.scoring import evaluate
from offline_training.methods.sequence.default import SIMULATED
from offline_training.methods.sequence.tuning import Tuner
from offline_training.modes import mode_code
from offline_training.training import Trained, Training, finished
from stream_app.engine.compiled import Array
from stream_app.engine.limits import FEWEST_POINTS
from stream_app.engine.loading import DEFAULT_MODEL, load_model, read_folder
from stream_app.errors import UnderwayError
from stream_app.files.labels import Labels

FOLDS = 3
FEWEST_SEGMENTS, ENOUGH_SEGMENTS = 6, 20
BETWEEN_TRIPS_MS = 300_000
REPORTED = ("accuracy", "macro_f1", "live_macro_f1")


@dataclass(frozen=True)
class FineTuned:
    start: Trained
    trained: Trained
    sample: Dataset
    segments: Labels  # those of the sample's labels that could be learned from
    before: Scores
    after: Scores

    @property
    def errors(self) -> tuple[float, float]:
        """The share of the held-out time with a wrong mode, before and after."""
        return 1 - (self.before["accuracy"] or 0), 1 - (self.after["accuracy"] or 0)

    @property
    def is_worse(self) -> bool:
        before, after = self.errors
        return round(after, 3) > round(before, 3)

    @property
    def absent(self) -> list[str]:
        """The model's modes that the sample lacks."""
        modes = self.start.manifest.modes
        present = {mode_code(name, modes) for name in self.segments.mode.tolist()}
        return [mode for code, mode in enumerate(modes) if code not in present]

    def table(self) -> str:
        keys = [key for key in self.before if key in REPORTED or key.startswith("f1_")]
        lines = [
            f"Scores on {len(self.segments.user):,} labelled segments, each held out from tuning in its turn\n",
            f"{'':21}{'before':>7}{'after':>8}",
            *(f"{key:21}{shown(self.before[key]):>7}{shown(self.after[key]):>8}" for key in keys),
        ]
        if self.absent:
            lines.append(f"\nNot in the sample, so only rehearsed on simulated trips: {', '.join(self.absent)}")
        return "\n".join(lines)

    def doubts(self) -> Iterator[str]:
        """Reasons not to use the new model, or not to trust its scores."""
        (before, after), start = self.errors, self.start.manifest
        if self.is_worse:
            yield (
                f"the tuned model is worse: wrong for {after:.1%} of the held-out time, against {before:.1%}. "
                f"Keep using {start.name}, and check the labels or add more"
            )
        elif round(after, 3) == round(before, 3):
            yield f"the tuned model is no better than {start.name}: add segments that it gets wrong"
        if (count := len(self.segments.user)) < ENOUGH_SEGMENTS:
            yield f"{count} labelled segments are too few to trust these scores: label {ENOUGH_SEGMENTS} or more"
        for name in [data.name for data in self.sample.sources if data in start.training_data]:
            yield (
                f"{start.name} has already learned from {name}, which may flatter both scores: "
                "start from a model that has not"
            )


def starting_model(name: str) -> Trained:
    """The model in a folder; `default` is the bundled one."""
    folder = DEFAULT_MODEL if name == "default" else Path(name)
    start = Trained(*read_folder(folder))
    if (method := start.manifest.method) != "sequence":
        raise UnderwayError(
            f"only sequence models can be fine-tuned, and the method of {folder} is {method}: "
            f"use --from default, or train it anew on all its data with --method {method}"
        )
    load_model(folder)  # refuses a damaged one
    return start


def fine_tune(start: Trained, sample: Dataset, training: Training | None = None) -> FineTuned:
    """The result learns from the whole sample. Its scores are those of models that each did without a part."""
    training = training or Training()
    model, modes = start.model(), start.manifest.modes
    usable = usable_labels(sample, modes)
    if len(usable) < FEWEST_SEGMENTS:
        raise UnderwayError(
            f"too little data to fine-tune: it takes {FEWEST_SEGMENTS} segments that have fixes and one of the modes "
            f"{', '.join(modes)}, and there are {len(usable)}: label more, about 30 for a good result"
        )
    task = training.progress.add_task("Fine-tuning", total=FOLDS + 1)
    tuner, pairs = Tuner.of(start, training.seed), []
    for seen, unseen in _splits(sample, usable):
        pairs.append([evaluate(one, unseen, modes=modes) for one in (model, tuner.tuned(seen).model())])
        training.progress.advance(task)
    before, after = (reduce(operator.add, parts).scores() for parts in zip(*pairs, strict=True))
    manifest, files = tuner.tuned(sample)
    training.progress.remove_task(task)

    inherited = start.manifest.training_data
    manifest.training_data = inherited if SIMULATED in inherited else [*inherited, SIMULATED]
    record = {"from": model.name, "from_files": start.manifest.files, "seed": training.seed, "segments": len(usable)}
    manifest.scores = {"fine_tuning": {**record, "before": before, "after": after}}
    return FineTuned(start, finished(manifest, files, sample), sample, picked(sample.labels, usable), before, after)


def usable_labels(dataset: Dataset, modes: tuple[str, ...]) -> Array:
    """Indices of the labels that have one of the modes and some fixes, by user and then by start."""
    labels = dataset.labels
    usable = np.zeros(len(labels.user), bool)
    for (user, _), fixes in dataset.tracks():
        own, times = dataset.label_rows.get(user, np.empty(0, int)), fixes["time"]
        usable[own] |= (
            times.searchsorted(labels.end[own], "right") - times.searchsorted(labels.start[own]) >= FEWEST_POINTS
        )
    usable &= [mode_code(name, modes) < len(modes) for name in labels.mode.tolist()]
    order: Array = np.lexsort((labels.start, labels.user))
    return order[usable[order]]


def picked(labels: Labels, index: Array) -> Labels:
    return Labels(*(column[index] for column in labels))


def covered(dataset: Dataset, spans: Labels) -> Array:
    """A mask of the fixes that lie in a span of their user's."""
    rows = dataset.fixes.rows
    mask, order = np.zeros(len(rows), bool), np.lexsort((rows["time"], rows["track"]))
    tracks, firsts = np.unique(rows["track"][order], return_index=True)
    for track, index in zip(tracks.tolist(), np.split(order, firsts)[1:], strict=True):
        own = picked(spans, spans.user == dataset.fixes.tracks[track][0])
        mask[index] = paint(rows["time"][index], own.start, own.end, [0] * len(own.user)) != UNLABELLED
    return mask


def _splits(sample: Dataset, usable: Array) -> Iterator[tuple[Dataset, Dataset]]:
    """What to tune on and what to score: runs of whole trips, or of segments if the trips are too few."""
    labels = picked(sample.labels, usable)
    opens = np.append(
        True, (labels.user[1:] != labels.user[:-1]) | (labels.start[1:] - labels.end[:-1] >= BETWEEN_TRIPS_MS)
    )
    trips = opens.cumsum() - 1 if opens.sum() >= FOLDS else np.arange(len(usable))
    folds = trips * FOLDS // (trips[-1] + 1)
    # A span reaches to the next segment of its trip, so that the engine sees the trip as it was.
    ends = np.where(np.roll(opens, -1), labels.end, np.maximum(labels.end, np.roll(labels.start, -1)))
    for fold in range(FOLDS):
        held = covered(sample, picked(labels._replace(end=ends), folds == fold))
        others = np.setdiff1d(np.arange(len(sample.labels.user)), usable[folds == fold])
        seen = replace(sample, fixes=sample.fixes[~held], labels=picked(sample.labels, others))
        yield seen, replace(sample, fixes=sample.fixes[held], labels=picked(labels, folds == fold))
