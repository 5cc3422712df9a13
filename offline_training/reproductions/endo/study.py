"""Cross-validation over users of any of the paper's features and classifiers, with a nested search."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from offline_training.examples import Examples
from offline_training.methods.endo.autoencoder import Network, Schedule
from offline_training.methods.endo.classifiers import paper_classifier
from offline_training.reproductions.endo.baselines import DRAWINGS, visual_words
from offline_training.reproductions.experiment import Experiment
from stream_app.engine.compiled import Array
from stream_app.engine.endo.handcrafted import BASIC, HANDCRAFTED, handcrafted_features
from stream_app.engine.endo.images import Frame

COMBINED, HANDMADE = "BF+AF+IDNN", "BF+AF"
HANDCRAFTED_COUNTS = {"BF": len(BASIC), HANDMADE: len(HANDCRAFTED), COMBINED: len(HANDCRAFTED)}

NETWORK_GRID: dict[str, Sequence[Any]] = {
    "interval_s": (10.0, 30.0, 60.0, 120.0),
    "range_deg": (0.01, 0.05, 0.1, 0.2),
    "size": (20, 25, 30, 35, 40, 50),
    "layers": range(1, 6),
    "neurons": (10, 50, 100, 200),
    "epochs": range(1, 16),
}
CLASSIFIER_GRIDS: dict[str, dict[str, Sequence[Any]]] = {
    "logistic": {},
    "svm": {"gamma": (0.001, 0.01, 0.1, 1, 10), "C": (0.01, 0.1, 1, 10, 100)},
    "tree": {"criterion": ("gini", "entropy"), "max_features": [tenths / 10 for tenths in range(1, 11)]},
}


class Design(NamedTuple):
    """All that deep features depend on."""

    frame: Frame
    schedule: Schedule = Schedule()
    drawing: str = "Proposed"


class Recipe(NamedTuple):
    design: Design
    features: str = COMBINED
    classifier: str = "logistic"
    options: tuple[tuple[str, Any], ...] = ()  # of the classifier

    def but(self, **changes: Any) -> Self:
        """With other values for fields at any depth. A name that is no field is an option of the classifier."""

        def changed(part: Any) -> Any:
            return part._replace(**{name: changes.pop(name) for name in part._fields if name in changes})

        frame, schedule = changed(self.design.frame), changed(self.design.schedule)
        recipe: Self = changed(self._replace(design=changed(self.design._replace(frame=frame, schedule=schedule))))
        return recipe._replace(options=tuple(sorted((dict(self.options) | changes).items())))


class Outcome(NamedTuple):
    predicted: Array
    """For each example, by the model that did not see its fold."""

    accuracies: Array
    """For each fold."""

    def __str__(self) -> str:
        return f"{self.accuracies.mean():.3f} ± {self.accuracies.std(ddof=1):.3f}"


class Study:
    """Remembers what it has fitted, since tables share networks and inner folds share training sets."""

    def __init__(self, examples: Examples, experiment: Experiment) -> None:
        self.examples, self.seed = examples, experiment.seed
        self.folds = np.array([experiment.folds[user] for user in examples.users.tolist()])
        self.fold_numbers: list[int] = np.unique(self.folds).tolist()
        self._handcrafted = handcrafted_features(examples.pieces)
        self.inputs = lru_cache(2)(self._inputs)
        self.network = lru_cache(64)(self._network)
        self._words = lru_cache(16)(self._count_words)
        self._predictions = lru_cache(None)(self._predict)

    def score(self, recipes: Recipe | Sequence[Recipe]) -> Outcome:
        """Of one recipe, or of one for each fold."""
        each = [recipes] * len(self.fold_numbers) if isinstance(recipes, Recipe) else recipes
        predicted = np.empty_like(self.examples.modes)
        for fold, recipe in zip(self.fold_numbers, each, strict=True):
            predicted[self.folds == fold] = self._predictions(recipe, frozenset([fold]))[self.folds == fold]
        right = predicted == self.examples.modes
        return Outcome(predicted, np.array([right[self.folds == fold].mean() for fold in self.fold_numbers]))

    def tune(self, recipe: Recipe, grid: dict[str, Sequence[Any]], fold: int) -> Recipe:
        """The best value of one parameter after another, by cross-validation over the folds other than `fold`."""
        for name, values in grid.items():
            trials = [recipe.but(**{name: value}) for value in values]
            recipe = max(trials, key=lambda trial: self._inner_accuracy(trial, fold))
        return recipe

    def _inner_accuracy(self, recipe: Recipe, outer: int) -> float:
        accuracies = [
            (self._predictions(recipe, frozenset([outer, inner])) == self.examples.modes)[self.folds == inner].mean()
            for inner in self.fold_numbers
            if inner != outer
        ]
        return float(np.mean(accuracies))

    def _predict(self, recipe: Recipe, held_out: frozenset[int]) -> Array:
        trained, modes = self._trained(held_out), self.examples.modes
        count = HANDCRAFTED_COUNTS.get(recipe.features, 0)
        features = np.hstack([self._handcrafted[:, :count], self._learned(recipe, held_out)])
        classifier = paper_classifier(recipe.classifier, count, self.seed, **dict(recipe.options))
        predicted = np.full(len(modes), -1, "i1")
        predicted[~trained] = classifier.fit(features[trained], modes[trained]).predict(features[~trained])
        return predicted

    def _learned(self, recipe: Recipe, held_out: frozenset[int]) -> Array:
        if recipe.features in ("BF", HANDMADE):
            return self._handcrafted[:, :0]
        if recipe.features == "BoVW":
            return self._words(recipe.design.frame, held_out)
        design = recipe.design._replace(drawing="Sequence") if recipe.features == "SDNN" else recipe.design
        return self.network(design, held_out).features(self.inputs(design.drawing, design.frame))

    def _inputs(self, drawing: str, frame: Frame) -> Array:
        return DRAWINGS[drawing](self.examples.pieces, frame)

    def _network(self, design: Design, held_out: frozenset[int]) -> Network:
        network, trained = Network(design.frame.size**2, design.schedule, self.seed), self._trained(held_out)
        network.fit(self.inputs(design.drawing, design.frame)[trained], self.examples.modes[trained])
        return network

    def _count_words(self, frame: Frame, held_out: frozenset[int]) -> Array:
        return visual_words(self.inputs("Proposed", frame), self._trained(held_out), self.seed)

    def _trained(self, held_out: frozenset[int]) -> Array:
        return ~np.isin(self.folds, list(held_out))
