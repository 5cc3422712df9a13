"""The paper's three classifiers, over handcrafted features followed by learned ones."""

from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from offline_training.examples import FEWEST_EXAMPLES
from stream_app.engine.endo.handcrafted import HANDCRAFTED
from stream_app.errors import UnderwayError


def paper_classifier(name: str, handcrafted: int, seed: int, **options: Any) -> Any:
    """The first `handcrafted` columns are standardised. The rest share a scale already, and are only centred."""
    classifiers = {
        "logistic": LogisticRegression(max_iter=1000, tol=1e-3),
        "svm": SVC(),
        "tree": DecisionTreeClassifier(random_state=seed),
    }
    if name not in classifiers:
        raise UnderwayError(f"the method endo has no classifier {name!r}: choose from {', '.join(classifiers)}")
    standardised = (StandardScaler(), list(range(handcrafted)))
    scaling = make_column_transformer(standardised, remainder=StandardScaler(with_std=False))
    return Pipeline([("scaling", scaling), ("classifier", classifiers[name].set_params(**options))])


def served_classifier(name: str, seed: int) -> Any:
    """A segment needs probabilities, which neither a bare SVM nor a tree with pure leaves gives."""
    pipeline = paper_classifier(name, len(HANDCRAFTED), seed)
    if name == "svm":
        pipeline.set_params(classifier=CalibratedClassifierCV(pipeline[-1], cv=FEWEST_EXAMPLES, ensemble=False))
    if name == "tree":
        pipeline.set_params(classifier__min_samples_leaf=0.002)
    return pipeline
