"""The paper's five classifiers, sized for serving: each answers in well under a millisecond."""

from typing import Any, NamedTuple

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from stream_app.errors import UnderwayError


class Choice(NamedTuple):
    classifier: Any
    most_examples: int  # kNN and SVM keep theirs, and take longer to answer the more there are


def served_classifier(name: str, seed: int) -> Choice:
    forest = RandomForestClassifier(60, min_samples_leaf=3, max_leaf_nodes=512, max_samples=0.25, random_state=seed)
    boosting = GradientBoostingClassifier(n_estimators=60, max_depth=4, max_features="sqrt", random_state=seed)
    choices = {
        "forest": Choice(forest, 50_000),
        "boosting": Choice(boosting, 20_000),
        "tree": Choice(DecisionTreeClassifier(min_weight_fraction_leaf=0.002, random_state=seed), 50_000),
        "svm": Choice(make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), cv=3, ensemble=False)), 4000),
        "knn": Choice(make_pipeline(StandardScaler(), KNeighborsClassifier(11)), 4000),
    }
    if name not in choices:
        raise UnderwayError(f"MoISP has no classifier {name!r}: choose from {', '.join(choices)}")
    return choices[name]
