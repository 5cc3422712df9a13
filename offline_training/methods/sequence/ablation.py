"""What each part of the sequence method contributes: the table in docs/accuracy.md."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import typer
from msgspec import structs

from offline_training.datasets import Dataset, load_dataset
from offline_training.evaluation.scoring import evaluate
from offline_training.folds import read_folds
from offline_training.methods.sequence import LESSON
from offline_training.methods.sequence.learning import Networks, Source, learn
from offline_training.methods.sequence.roughening import with_rough_copies
from offline_training.modes import MODES
from offline_training.training import Training
from stream_app.engine.compiled import Array
from stream_app.engine.loading import DEFAULT_MODEL, build_model, read_folder
from stream_app.engine.method import Model, Pieces
from stream_app.engine.sequence import SequenceSegmenter
from stream_app.engine.sequence.recurrent import recur
from stream_app.engine.sequence.ticks import ticks_of_pieces

MEASURES = ("macro_f1", "change_f1", "segments_per_leg", "live_macro_f1")


@dataclass
class FirstPassAlone:
    """Labels a piece by the recurrent network's mean opinion on its ticks."""

    segmenter: SequenceSegmenter

    def classify(self, pieces: Pieces) -> Array:
        _, features, bounds = ticks_of_pieces(pieces)
        counts = np.diff(bounds)[:, None]
        slots = np.repeat(np.arange(len(counts), dtype="i4"), counts[:, 0])
        logits = recur(self.segmenter.network, features, slots, np.zeros(len(counts), self.segmenter.state))
        totals = np.zeros((len(counts), len(MODES)))
        np.add.at(totals, slots, logits[:, 2, :-1])
        odds = np.exp(totals / np.maximum(counts, 1))
        return np.where(counts, odds / odds.sum(axis=1, keepdims=True), 0)


def variants(seen: Dataset) -> Iterator[tuple[str, Model]]:
    source = Source(with_rough_copies(seen, np.random.default_rng(0)), 1.0, rough_labels=True)

    def taught(source: Source, networks: Networks | None = None) -> Networks:
        networks = networks or Networks.of(*read_folder(DEFAULT_MODEL), MODES)
        learn(networks, [source], LESSON, Training())
        return networks

    def served(networks: Networks, **changes: float) -> Model:
        return build_model(*replace(networks, parameters=structs.replace(networks.parameters, **changes)).model(""))

    whole = taught(source)
    yield "The whole method", served(whole)
    yield "No second pass", replace(served(whole), classifier=FirstPassAlone(whole.segmenter()))
    yield "No cost for cuts", served(whole, walk_cost=0, direct_cost=0, change_weight=0)
    yield "No odds of a change", served(whole, change_weight=0)
    yield "The least lag, three ticks", served(whole, lag_s=0)
    yield "No relabelled walks", served(taught(source._replace(rough_labels=False)))
    yield (
        "Nor the default model as a start",
        served(taught(source._replace(rough_labels=False), Networks.untrained(MODES, 0))),
    )
    yield "No rough copies", served(taught(source._replace(copies=[seen] * len(source.copies))))


def main(folder: Path, folds: Path, scored_folds: list[int]) -> None:
    """Print a Markdown table: each variant is trained once, on the folds that are not scored."""
    dataset = load_dataset(folder)
    scored = {user for user, fold in read_folds(folds, dataset).items() if fold in scored_folds}
    unseen = dataset.only(scored)
    print("| Variant |", " | ".join(MEASURES), "| macro_f1, thinned |\n" + "|---" * (len(MEASURES) + 2) + "|")
    for name, model in variants(dataset.only(set(dataset.users) - scored)):
        dense, sparse = (evaluate(model, unseen, thin_s=thin_s).scores() for thin_s in (0, 30))
        figures = [*(dense[measure] for measure in MEASURES), sparse["macro_f1"]]
        print(f"| {name} |", " | ".join(f"{figure:.3f}" for figure in figures), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
