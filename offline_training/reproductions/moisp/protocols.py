"""The ways to split the true segments and to build their grid, and the classifiers that are run under them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from offline_training.evaluation.measures import confusion_matrix
from offline_training.examples import Examples
from offline_training.folds import Folds
from offline_training.methods.moisp.grids import CellCounts
from offline_training.modes import PAPER_MODES
from stream_app.engine.compiled import Array
from stream_app.engine.moisp.features import NAMES, Geodesics, motion_features

TEST_SHARE = 0.3
GRID = tuple(f"grid_{mode}" for mode in PAPER_MODES)
COLUMNS = (*NAMES, *GRID)
COMBINED = tuple(name for name in COLUMNS if not name.endswith("third_max"))  # Endo et al. use those; Table 1 does not
NEW = ("weekday", "speed_interquartile_mean", "acceleration_interquartile_mean", *GRID)
EXISTING = tuple(name for name in COMBINED if name not in NEW)
WITHOUT_GRID = tuple(name for name in COMBINED if name not in GRID)


def default_classifiers(seed: int) -> dict[str, Any]:
    """With scikit-learn's default parameters, as in the paper."""
    return {
        "kNN": make_pipeline(StandardScaler(), KNeighborsClassifier()),
        "SVM": make_pipeline(StandardScaler(), SVC()),
        "Decision tree": DecisionTreeClassifier(random_state=seed),
        "Random forest": RandomForestClassifier(random_state=seed),
        "Gradient boosting": GradientBoostingClassifier(random_state=seed),
    }


class Split(NamedTuple):
    is_test: Array
    grid_features: Array


@dataclass(frozen=True)
class Segments:
    examples: Examples
    motion: Array
    counts: CellCounts

    @staticmethod
    def of(examples: Examples, geodesics: Geodesics) -> "Segments":
        return Segments(examples, motion_features(examples.pieces, geodesics), CellCounts(examples, len(PAPER_MODES)))

    def column(self, name: str) -> Array:
        return self.motion[:, NAMES.index(name)].astype("f8")

    def grid_from_all(self, seed: int) -> Split:
        """Every segment's own label is in its features, those of the test part too."""
        return Split(self._random_part(seed), self.counts.grid().features(self.examples.pieces))

    def grid_from_training(self, seed: int) -> Split:
        return self._honest(self._random_part(seed), owners=np.arange(len(self.examples)))

    def unseen_users(self, folds: Folds, groups: Folds) -> Iterator[Split]:
        """`groups` numbers the users so that those who share recordings have one number."""
        numbers, owners = (np.array([by[user] for user in self.examples.users.tolist()]) for by in (folds, groups))
        for number in np.unique(numbers):
            yield self._honest(numbers == number, owners)

    def confusion_m(self, classifier: Any, splits: Sequence[Split], names: Sequence[str] = COMBINED) -> Array:
        """Metres by true and predicted mode, over the test parts of all the splits."""
        modes, distances_m, columns = self.examples.modes, self.column("distance_m"), list(map(COLUMNS.index, names))
        total_m = np.zeros((len(PAPER_MODES), len(PAPER_MODES)))
        for is_test, grid_features in splits:
            features = np.hstack([self.motion, grid_features])[:, columns]
            guesses = classifier.fit(features[~is_test], modes[~is_test]).predict(features[is_test])
            total_m += confusion_matrix(modes[is_test], guesses, distances_m[is_test], len(PAPER_MODES))[:, :-1]
        return total_m

    def _random_part(self, seed: int) -> Array:
        count = len(self.examples)
        return np.random.default_rng(seed).permutation(count) < TEST_SHARE * count

    def _honest(self, is_test: Array, owners: Array) -> Split:
        features = self.counts.grid(~is_test).features(self.examples.pieces)
        training = CellCounts(self.examples[~is_test], len(PAPER_MODES))
        features[~is_test] = training.held_out_features(owners[~is_test])
        return Split(is_test, features)
