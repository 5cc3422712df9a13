"""The tables and figures of Endo et al. (2016). docs/reproductions/endo.md says how the paper was read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from offline_training.datasets import Dataset
from offline_training.examples import Examples
from offline_training.reproductions.endo import figures, paper
from offline_training.reproductions.endo.segments import FEWEST_LABELS, MODES, labelled_segments, noisy, windows
from offline_training.reproductions.endo.study import (
    CLASSIFIER_GRIDS,
    COMBINED,
    HANDMADE,
    NETWORK_GRID,
    Design,
    Outcome,
    Recipe,
    Study,
)
from offline_training.reproductions.experiment import Experiment, Table, write_tables
from stream_app.engine.endo.images import Frame
from stream_app.errors import UnderwayError

Item = TypeVar("Item")

SEGMENT_RECIPE = Recipe(Design(Frame(interval_s=60.0, range_deg=0.2, size=25)))
WINDOW_RECIPE = Recipe(Design(Frame(interval_s=10.0, range_deg=0.01, size=40)))
DEEP = ("IDNN", COMBINED)
CLASSIFIER_NAMES = {"logistic": "LR", "svm": "SVM", "tree": "DT"}
NOISE_M = (0, 10, 20, 50, 100)
DRAWINGS = ("Proposed", "Resizing", "No_Staytime")
IMAGE_PARAMETERS = {
    "Sampling interval T (s)": ("interval_s", (1.0, *NETWORK_GRID["interval_s"])),
    "Range (degrees)": ("range_deg", NETWORK_GRID["range_deg"]),
    "Image size (pixels a side)": ("size", NETWORK_GRID["size"]),
}


def reproduce(dataset: Dataset, out: Path, experiment: Experiment) -> None:
    segments = labelled_segments(dataset)
    _check(segments, experiment)
    with threadpool_limits(1):
        reproduction = Reproduction(segments, out, experiment)
        reproduction.pictures()
        tables = [*reproduction.comparison(), reproduction.network_parameters(), reproduction.pretraining()]
        tables += [reproduction.noise(), reproduction.drawings(), reproduction.image_parameters()]
    title = (
        f"Endo et al. on {len(segments):,} segments of {len(set(segments.users.tolist()))} users: "
        f"accuracy, as mean ± standard deviation over {len(reproduction.study.fold_numbers)} folds"
    )
    write_tables(out, title, tables)


class Reproduction:
    """Each public method makes some of the paper's tables, and saves the figures that go with them."""

    def __init__(self, segments: Examples, out: Path, experiment: Experiment) -> None:
        self.out, self.experiment = out, experiment
        self.study = Study(segments, experiment)
        self.windows = Study(windows(segments, experiment.seed), experiment)

    def pictures(self) -> None:
        study, design = self.study, SEGMENT_RECIPE.design
        images, modes = study.inputs(design.drawing, design.frame), study.examples.modes
        figures.trajectories(self.out / "figure-3.png", images, modes, study.seed)
        network = study.network(design, frozenset(study.fold_numbers[:1]))
        figures.neurons(self.out / "figure-8.png", network, images, modes)

    def comparison(self) -> Iterator[Table]:
        recipes = self._recipes()
        outcomes = {cell: self.study.score(recipes[cell]) for cell in self._track(list(recipes), "Table 2")}
        rows = []
        for features, (classifier, kanto) in self._track(list(paper.TABLE_1.items()), "Table 1"):
            ours, theirs = outcomes[features, classifier], paper.TABLE_2[features][classifier]
            windowed = self.windows.score(WINDOW_RECIPE.but(features=features, classifier=classifier))
            rows.append([features, CLASSIFIER_NAMES[classifier], str(ours), theirs, str(windowed), kanto])
        header = ["Features", "Classifier", "Segments", "Paper, GeoLife", "Three-minute windows", "Paper, Kanto"]
        yield Table("table-1", "Table 1: features", header, rows)

        header = ["Features", *(text for name in CLASSIFIER_NAMES.values() for text in (name, f"Paper, {name}"))]
        rows = [
            [features, *(text for name, theirs in row.items() for text in (str(outcomes[features, name]), theirs))]
            for features, row in paper.TABLE_2.items()
        ]
        yield Table("table-2", "Table 2: classifiers", header, rows)

        rivals = {
            f"{features}, {CLASSIFIER_NAMES[name]}": outcomes[features, name]
            for name in CLASSIFIER_NAMES
            for features in (HANDMADE, COMBINED)
        }
        yield self._by_fold(rivals)
        shown = {name: rivals[name] for name in (f"{HANDMADE}, DT", f"{COMBINED}, LR")}
        figures.confusions(self.out / "figure-6.png", self.study.examples.modes, shown)
        if self.experiment.search:
            yield self._choices(recipes)

    def network_parameters(self) -> Table:
        rows = []
        for (layers, neurons, corruption), theirs in self._track(list(paper.TABLE_3.items()), "Table 3"):
            ours = self._deep(layers=layers, neurons=neurons, corruption=corruption)
            rows.append([str(layers), str(neurons), str(corruption), *map(str, ours.values()), theirs])
        return Table("table-3", "Table 3: the network", ["Layers", "Neurons", "Corruption", *DEEP, "Paper"], rows)

    def pretraining(self) -> Table:
        ours = {"without": self._deep(pretraining_batches=0), "with": self._deep()}
        rows = [[name, *map(str, ours[name].values()), theirs] for name, theirs in paper.TABLE_4.items()]
        return Table("table-4", "Table 4: pre-training", ["Pre-training", *DEEP, "Paper"], rows)

    def noise(self) -> Table:
        label, clean, results = "Added noise (m)", self.windows, {}
        for sigma_m in self._track(NOISE_M, "Figure 7a"):
            study = Study(noisy(clean.examples, sigma_m, clean.seed), self.experiment) if sigma_m else clean
            results[str(sigma_m)] = {
                features: study.score(WINDOW_RECIPE.but(features=features, classifier=paper.TABLE_1[features][0]))
                for features in (HANDMADE, *DEEP)
            }
        figures.accuracies(self.out / "figure-7a.png", {label: results})
        return Table("figure-7a", "Figure 7a: noise, on windows", [label, HANDMADE, *DEEP], _rows(results))

    def drawings(self) -> Table:
        results = {drawing: self._deep(drawing=drawing) for drawing in self._track(DRAWINGS, "Figure 7b")}
        figures.accuracies(self.out / "figure-7b.png", {"Image": results}, line="")
        return Table("figure-7b", "Figure 7b: ways to draw the image", ["Image", *DEEP], _rows(results))

    def image_parameters(self) -> Table:
        panels = {
            label: {f"{value:g}": self._deep(**{name: value}) for value in self._track(values, f"Figure 9: {label}")}
            for label, (name, values) in IMAGE_PARAMETERS.items()
        }
        figures.accuracies(self.out / "figure-9.png", panels)
        rows = [[label, *row] for label, results in panels.items() for row in _rows(results)]
        return Table("figure-9", "Figure 9: the image's parameters", ["Parameter", "Value", *DEEP], rows)

    def _deep(self, **changes: Any) -> dict[str, Outcome]:
        return {features: self.study.score(SEGMENT_RECIPE.but(features=features, **changes)) for features in DEEP}

    def _recipes(self) -> dict[tuple[str, str], list[Recipe]]:
        """For each of Table 2's features and classifiers, a recipe for each fold."""
        study, search = self.study, self.experiment.search
        recipes: dict[tuple[str, str], list[Recipe]] = {
            (features, name): [] for features in paper.TABLE_2 for name in CLASSIFIER_NAMES
        }
        for fold in self._track(study.fold_numbers, "Searching") if search else study.fold_numbers:
            base = study.tune(SEGMENT_RECIPE, NETWORK_GRID, fold) if search else SEGMENT_RECIPE
            for (features, name), chosen in recipes.items():
                recipe = base.but(features=features, classifier=name)
                chosen.append(study.tune(recipe, CLASSIFIER_GRIDS[name], fold) if search else recipe)
        return recipes

    def _by_fold(self, outcomes: Mapping[str, Outcome]) -> Table:
        header = ["Features, classifier", *(f"Fold {fold}" for fold in self.study.fold_numbers), "Pooled"]
        rows = []
        for name, (predicted, accuracies) in outcomes.items():
            pooled = np.mean(predicted == self.study.examples.modes)
            rows.append([name, *(f"{accuracy:.3f}" for accuracy in (*accuracies, pooled))])
        return Table("folds", "With and without deep features, fold by fold", header, rows)

    def _choices(self, recipes: Mapping[tuple[str, str], Sequence[Recipe]]) -> Table:
        designs = [recipe.design for recipe in recipes[COMBINED, "logistic"]]
        fields = [design.frame._asdict() | design.schedule._asdict() for design in designs]
        rows = [[name, *(str(values[name]) for values in fields)] for name in NETWORK_GRID]
        for (features, classifier), chosen in recipes.items():
            for name in CLASSIFIER_GRIDS[classifier]:
                values = [str(dict(recipe.options)[name]) for recipe in chosen]
                rows.append([f"{features}, {CLASSIFIER_NAMES[classifier]}: {name}", *values])
        header = ["Parameter", *(f"Fold {fold}" for fold in self.study.fold_numbers)]
        return Table("search", "What the search chose", header, rows)

    def _track(self, items: Sequence[Item], description: str) -> Iterable[Item]:
        return self.experiment.progress.track(items, description=description)


def _rows(results: figures.Results) -> list[list[str]]:
    return [[value, *map(str, outcomes.values())] for value, outcomes in results.items()]


def _check(segments: Examples, experiment: Experiment) -> None:
    """Every model is fitted without one fold, or without two in a search, and must still see two modes."""
    folds = np.array([experiment.folds[user] for user in segments.users.tolist()])
    varied = sum(len(np.unique(segments.modes[folds == fold])) > 1 for fold in np.unique(folds))
    if varied < (needed := 3 if experiment.search else 2):
        raise UnderwayError(
            f"this needs {needed} or more folds that each hold two of {', '.join(MODES)}, from users with "
            f"{FEWEST_LABELS} or more labels, and there are {varied}: give GeoLife, or add users"
        )
