"""Splits of users, so that nobody is scored by a model that has seen their recordings."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from offline_training.datasets import Dataset
from stream_app.errors import UnderwayError
from stream_app.files.sources import opened
from stream_app.files.tables import cells, stored
from stream_app.files.tables.columns import USER, Roles

Folds: TypeAlias = Mapping[str, int]  # by user
FOLD_COUNT = 5
SHARED_FIXES = 10  # this many with the same time and position are no coincidence
NEEDED = dict.fromkeys(("user", "fold"), ())

log = logging.getLogger("underway")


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


def group_numbers(dataset: Dataset) -> Folds:
    """A number for each user, which those who share recordings have in common."""
    return {user: number for number, group in enumerate(sharing_groups(dataset)) for user in group}


def read_folds(path: Path, dataset: Dataset) -> Folds:
    """From a table with the columns user and fold. A fold's name can be any text."""
    named: dict[str, set[str]] = {}
    with opened(path) as source:
        for batch in stored.batches(source, Roles({"user": f"{USER} id", "fold": "fold split"}, NEEDED, {})):
            size = len(batch["user"].values)
            (users, user_index), (names, name_index) = (cells.names(batch[role], size) for role in NEEDED)
            for user, name in zip(user_index.tolist(), name_index.tolist(), strict=True):
                named.setdefault(users[user], set()).update({names[name]} - {""})
    for user in dataset.users:
        if len(found := named.get(user, ())) != 1:
            problem = "is in several folds" if found else "has no fold"
            raise UnderwayError(f"{path}: user {user!r} {problem}: give each user one row, under exactly that name")
    order = sorted(set().union(*named.values()))
    folds = {user: order.index(min(named[user])) for user in dataset.users}
    for group in sharing_groups(dataset):
        if len({folds[user] for user in group}) > 1:
            log.warning("users %s share recordings but not a fold, which flatters the scores", ", ".join(group))
    return folds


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
