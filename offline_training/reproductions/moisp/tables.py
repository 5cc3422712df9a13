"""Results laid out as the paper's tables, with its figure in brackets after each of ours."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from offline_training.modes import PAPER_MODES
from offline_training.reproductions.experiment import Table
from offline_training.reproductions.moisp import paper
from offline_training.reproductions.moisp.protocols import Segments
from offline_training.reproductions.moisp.segmenters import Matches
from stream_app.engine.compiled import Array


def headline(accuracies: Mapping[str, list[float]]) -> Table:
    """Each protocol has an accuracy for each repeat."""
    rows = [
        [protocol, f"{100 * np.mean(found):.1f}", f"{100 * min(found):.1f} to {100 * max(found):.1f}"]
        for protocol, found in accuracies.items()
    ]
    rows.insert(0, ["The paper", f"{paper.ACCURACY['Random forest']:.1f}", ""])
    return Table("headline", "Random forest: accuracy by distance, %", ["Protocol", "Mean", "Range over seeds"], rows)


def table_2(segments: Segments) -> Table:
    amounts = (None, segments.column("distance_m") / 1000, segments.column("duration_s") / 3600)
    totals = np.transpose([np.bincount(segments.examples.modes, amount, len(PAPER_MODES)) for amount in amounts])
    rows = [
        [mode, *(f"{our:,.0f} ({their:,})" for our, their in zip(ours, theirs, strict=True))]
        for mode, ours, theirs in zip(PAPER_MODES, totals, paper.TABLE_2, strict=True)
    ]
    return Table("table-2", "Table 2: the true segments", ["Mode", "Segments", "Kilometres", "Hours"], rows)


def table_4(by_trip: Mapping[str, list[Matches]]) -> Table:
    rows = []
    for name, trips in by_trip.items():
        total = Matches(*np.sum(trips, axis=0))
        precision, recall = _share(total.near, total.predicted), _share(total.found, total.true)
        with_change = _share(total.near, sum(trip.predicted for trip in trips if trip.true))
        one_to_one = _share(2 * total.paired, total.true + total.predicted)
        ours = _beside((precision, recall, _f1(precision, recall)), paper.TABLE_4[name])
        rows.append([name, *ours, f"{100 * with_change:.1f}", f"{100 * one_to_one:.1f}"])
    header = ["Method", "Precision", "Recall", "F1", "Precision in trips with a change", "F1, one to one"]
    return Table("table-4", "Table 4: change points, %", header, rows)


def table_5(leaky_m: Mapping[str, Array], honest_m: Mapping[str, Array]) -> Table:
    """From a confusion matrix for each set of features, with the grid from all data and from the training part."""
    rows = []
    for name, confusion in leaky_m.items():
        by_mode, their_accuracy = paper.TABLE_5[name]
        for mode, precision, recall, theirs in zip(PAPER_MODES, *_precision_recall(confusion), by_mode, strict=True):
            rows.append([name, mode, *_beside((precision, recall, _f1(precision, recall)), theirs), "", ""])
        honest = f"{100 * accuracy(honest_m[name]):.1f}"
        rows.append([name, "all", "", "", "", *_beside([accuracy(confusion)], [their_accuracy]), honest])
    header = ["Features", "Mode", "Precision", "Recall", "F1", "Accuracy", "Accuracy, grid from training part"]
    return Table("table-5", "Table 5: sets of features, by distance, %, grid from all data", header, rows)


def tables_6_to_10(confusions_m: Mapping[str, Array]) -> Iterator[Table]:
    for number, (name, confusion) in enumerate(confusions_m.items(), 6):
        precision, _ = _precision_recall(confusion)
        shares = np.column_stack([_share(confusion.T, confusion.sum(axis=1)), precision])
        rows = [
            [mode, *_beside(ours, theirs)]
            for mode, ours, theirs in zip(PAPER_MODES, shares, paper.TABLES_6_TO_10[name], strict=True)
        ]
        header = ["Predicted", *(f"True {mode}" for mode in PAPER_MODES), "Precision"]
        yield Table(f"table-{number}", f"Table {number}: {name}, by distance, %, grid from all data", header, rows)


def table_11(leaky_m: Mapping[str, Array], honest_m: Mapping[str, Array], unseen_m: Mapping[str, Array]) -> Table:
    rows = [
        [
            name,
            *_beside(_recalls(confusion), _their_recalls(name)),
            *(f"{100 * accuracy(other[name]):.1f}" for other in (honest_m, unseen_m)),
        ]
        for name, confusion in leaky_m.items()
    ]
    header = ["Classifier", *PAPER_MODES, "All", "All, grid from training part", "All, unseen users"]
    return Table("table-11", "Table 11: classifiers, by distance, %, grid from all data", header, rows)


def draw_figure_7(confusions_m: Mapping[str, Array], path: Path) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes, places, width = figure.subplots(), np.arange(len(PAPER_MODES) + 1), 0.8 / len(confusions_m)
    for i, (name, confusion) in enumerate(confusions_m.items()):
        axes.bar(places + i * width, 100 * _recalls(confusion), width, label=name)
        axes.plot(places + i * width, _their_recalls(name), "k_", markersize=14, label=None if i else "The paper")
    axes.set_xticks(places + 0.4 - width / 2, [*PAPER_MODES, "all"])
    axes.set(
        ylabel="Distance labelled correctly, %", ylim=(0, 102), title="Figure 7, with the grid built from all data"
    )
    figure.legend(loc="outside right upper")
    figure.savefig(path, dpi=130)


def accuracy(confusion: Array) -> float:
    return float(confusion.trace() / confusion.sum())


def _precision_recall(confusion: Array) -> tuple[Array, Array]:
    return _share(confusion.diagonal(), confusion.sum(axis=0)), _share(confusion.diagonal(), confusion.sum(axis=1))


def _recalls(confusion: Array) -> Array:
    """Of each mode, and then of all."""
    return np.append(_precision_recall(confusion)[1], accuracy(confusion))


def _their_recalls(name: str) -> list[float]:
    return [*(row[code] for code, row in enumerate(paper.TABLES_6_TO_10[name])), paper.ACCURACY[name]]


def _share(part: ArrayLike, whole: ArrayLike) -> Array:
    """Zero where the whole is."""
    share: Array = np.divide(part, np.maximum(whole, 1e-12))
    return share


def _f1(precision: Array, recall: Array) -> Array:
    return _share(2 * precision * recall, precision + recall)


def _beside(ours: Iterable[Array | float], theirs: Iterable[float]) -> list[str]:
    return [f"{100 * our:.1f} ({their:.1f})" for our, their in zip(ours, theirs, strict=True)]
