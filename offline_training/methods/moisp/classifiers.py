"""The paper's five classifiers."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier


def served_classifier(name: str, seed: int) -> Any:
    return RandomForestClassifier(50, min_samples_leaf=5, max_leaf_nodes=768, random_state=seed)
