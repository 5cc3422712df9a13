"""`underway reproduce moisp`. docs/reproductions/moisp.md has the results, and how unclear passages were read."""

from collections.abc import Sequence
from pathlib import Path

from offline_training.datasets import Dataset
from offline_training.folds import group_numbers
from offline_training.reproductions.experiment import Experiment, Table, write_tables
from offline_training.reproductions.moisp import tables
from offline_training.reproductions.moisp.preprocessing import paper_trips, true_segments
from offline_training.reproductions.moisp.protocols import (
    COMBINED,
    EXISTING,
    NEW,
    WITHOUT_GRID,
    Segments,
    Split,
    default_classifiers,
)
from offline_training.reproductions.moisp.segmenters import SEGMENTERS, matches
from stream_app.engine.compiled import Array
from stream_app.errors import UnderwayError

FOREST = "Random forest"
HEADLINE_SEEDS = 5
FEWEST_SEGMENTS = 50


def reproduce(dataset: Dataset, out: Path, experiment: Experiment) -> None:
    progress, seed = experiment.progress, experiment.seed
    trips = list(paper_trips(dataset))
    examples, geodesics = true_segments(trips)
    folds = {experiment.folds[user] for user in examples.users.tolist()}
    if len(examples) < FEWEST_SEGMENTS or len(folds) < 2:
        raise UnderwayError(
            f"the paper is about Beijing, where this data set has {len(examples)} labelled segments in {len(folds)} "
            "folds of users: give GeoLife, or use `underway evaluate --method moisp`"
        )
    segments = Segments.of(examples, geodesics)
    leaky, honest = [segments.grid_from_all(seed)], [segments.grid_from_training(seed)]
    unseen = list(segments.unseen_users(experiment.folds, group_numbers(dataset)))

    def by_features(splits: Sequence[Split]) -> dict[str, Array]:
        sets = {"New": NEW, "Existing": EXISTING, "Combined": COMBINED}
        return {name: segments.confusion_m(default_classifiers(seed)[FOREST], splits, sets[name]) for name in sets}

    def by_classifier(splits: Sequence[Split], description: str) -> dict[str, Array]:
        classifiers = progress.track(default_classifiers(seed).items(), description=description)
        return {name: segments.confusion_m(classifier, splits) for name, classifier in classifiers}

    by_trip = {
        name: [matches(trip, segmenter(trip)) for trip in trips]
        for name, segmenter in progress.track(SEGMENTERS.items(), description="Change points")
    }
    leaky_m = by_classifier(leaky, "Grid from all data")
    results = [
        _headline(segments, unseen, experiment),
        tables.table_2(segments),
        tables.table_4(by_trip),
        tables.table_5(by_features(leaky), by_features(honest)),
        *tables.tables_6_to_10(leaky_m),
        tables.table_11(leaky_m, by_classifier(honest, "Grid from training"), by_classifier(unseen, "Unseen users")),
    ]
    write_tables(out, "MoISP, with the paper's figures in brackets", results)
    tables.draw_figure_7(leaky_m, out / "figure-7.png")


def _headline(segments: Segments, unseen: Sequence[Split], experiment: Experiment) -> Table:
    """A few long segments can move one split's accuracy by a point or two, so it is repeated."""
    accuracies: dict[str, list[float]] = {}
    seeds = range(experiment.seed, experiment.seed + HEADLINE_SEEDS)
    for seed in experiment.progress.track(seeds, description="Headline"):
        forest, honest = default_classifiers(seed)[FOREST], [segments.grid_from_training(seed)]
        for protocol, splits, names in (
            ("Grid from all data, test labels included", [segments.grid_from_all(seed)], COMBINED),
            ("Grid from the training part", honest, COMBINED),
            ("No grid", honest, WITHOUT_GRID),
            ("Unseen users", unseen, COMBINED),
        ):
            accuracies.setdefault(protocol, []).append(tables.accuracy(segments.confusion_m(forest, splits, names)))
    return tables.headline(accuracies)
