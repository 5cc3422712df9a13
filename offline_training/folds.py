"""Splits of users, so that nobody is scored by a model that has seen their recordings."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from offline_training.datasets import Dataset
from stream_app.errors import UnderwayError

Folds: TypeAlias = Mapping[str, int]  # by user
FOLD_COUNT = 5
SHARED_FIXES = 10  # this many with the same time and position are no coincidence


def sharing_groups(dataset: Dataset) -> list[list[str]]:
    """The users, grouped with all who hold copies of their recordings."""
    users = dataset.users
    numbers, rows = {user: number for number, user in enumerate(users)}, dataset.fixes.rows
    owners = np.array([numbers.get(user, -1) for user, _ in dataset.fixes.tracks])[rows["track"]]
    places = rows["lat"].round(5) * 1e7 + rows["lon"].round(5)  # copies may be saved with fewer digits
    order = np.lexsort((places, rows["time"]))
    times, places, owners = rows["time"][order], places[order], owners[order]
    same = (times[1:] == times[:-1]) & (places[1:] == places[:-1]) & (np.minimum(owners[1:], owners[:-1]) >= 0)
    shared = coo_array((np.ones(same.sum()), (owners[:-1][same], owners[1:][same])), shape=(len(users), len(users)))
    count, groups = connected_components((shared + shared.T) >= SHARED_FIXES, directed=False)
    return [[users[number] for number in np.flatnonzero(groups == group)] for group in range(count)]


def make_folds(dataset: Dataset, count: int = FOLD_COUNT) -> Folds:
    """Folds with about as many fixes each. There are fewer if there are fewer groups."""
    sizes, folds, totals = dataset.fix_counts(), {}, [0] * count
    for group in sorted(sharing_groups(dataset), key=lambda group: -sum(sizes[user] for user in group)):
        smallest = totals.index(min(totals))
        for user in group:
            folds[user] = smallest
            totals[smallest] += sizes[user]
    return folds


def splits(dataset: Dataset, folds: Folds) -> Iterator[tuple[Dataset, Dataset]]:
    """For each fold, the users to train on and the users to score."""
    users = dataset.users
    numbers = sorted({folds[user] for user in users})
    if len(numbers) < 2:
        raise UnderwayError("cross-validation needs users in two or more folds: add users, or score a --model")
    for number in numbers:
        held_out = {user for user in users if folds[user] == number}
        yield dataset.only(set(users) - held_out), dataset.only(held_out)
