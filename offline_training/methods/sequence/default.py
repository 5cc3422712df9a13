"""Builds the bundled model: first from simulated travellers, and then from them together with open recordings.

docs/model-card.md says where the recordings come from. `make default-model RECORDINGS=DIR` runs this.
"""

from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple

import numpy as np
import typer

from offline_training.datasets import Dataset, load_dataset
from offline_training.methods.sequence.learning import Lesson, Networks, Source, learn
from offline_training.methods.sequence.roughening import with_rough_copies
from offline_training.modes import MODES
from offline_training.training import Trained, Training, check_destination
from stream_app.cli.progress import progress_bars
from stream_app.engine.loading import DEFAULT_MODEL, TrainingData, digests
from stream_app.errors import UnderwayError
from stream_app.simulation import EXACT, any_phone, journey, simulate

NAME = "default-1"
SIMULATED = TrainingData("Underway's simulated travellers", "MIT")
SCHOOLING, POLISH = Lesson(4000, 9000, 6e-3), Lesson(500, 700, 1.2e-3)
DRILLS = {"avenue": 0.01, "run": 0.02}  # rare styles, otherwise taken for trams and bikes, and their shares
TRAVELLERS = 500  # in one batch; the schooling has six


class Recordings(NamedTuple):
    credit: TrainingData
    share: float  # of the polish; the simulator has the rest


RECORDINGS = {
    "helsinki": Recordings(TrainingData("Aalto University TrafficSense, public-transport-dataset", "CC BY 4.0"), 0.04),
    "mobilitynet": Recordings(TrainingData("MobilityNet, by e-mission", "BSD 3-Clause"), 0.12),
    "mobilitynet-ref": Recordings(TrainingData("MobilityNet's reference tracks, by e-mission", "BSD 3-Clause"), 0.06),
}


def schooled(training: Training) -> Networks:
    networks = Networks.untrained(MODES, training.seed)
    learn(networks, [Source([_travellers(seed) for seed in range(6)], 1.0)], SCHOOLING, training)
    return networks


def polished(networks: Networks, recordings: Mapping[str, Dataset], training: Training) -> Trained:
    """The recordings calibrate the confidence before they are learnt from."""
    if recordings:
        networks.calibrate(np.concatenate([networks.pieces_of(dataset) for dataset in recordings.values()]))
        random = np.random.default_rng(training.seed)
        real = [Source(with_rough_copies(data, random), RECORDINGS[name].share) for name, data in recordings.items()]
        drills = [Source([_drill(style)], share) for style, share in DRILLS.items()]
        simulated = Source([_travellers(6), _travellers(7)], 1 - sum(source.share for source in real + drills))
        learn(networks, [simulated, *real, *drills], POLISH, training)
    manifest, files = networks.model(NAME)
    manifest.files = digests(files)
    manifest.training_data = [SIMULATED, *(RECORDINGS[name].credit for name in recordings)]
    return Trained(manifest, files)


def _travellers(seed: int) -> Dataset:
    return Dataset.simulated(simulate(TRAVELLERS, duration_s=4 * 3600, phone=any_phone, stay_s=(300, 900), seed=seed))


def _drill(style: str) -> Dataset:
    plan = [("walk", 120), (style, 1200), ("walk", 120)]
    phones = [
        any_phone(Random(seed)) if seed % 3 else EXACT._replace(jitter_m=seed % 4 + 0.01)
        for seed in range(TRAVELLERS // 2)
    ]
    journeys = [journey(plan, phone=phone, user=str(seed), seed=seed) for seed, phone in enumerate(phones)]
    return Dataset.joined([Dataset.simulated(one) for one in journeys])


def build(
    folder: Annotated[Path, typer.Argument(help=f"Holds the data sets {', '.join(RECORDINGS)}.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")] = DEFAULT_MODEL,
    without: Annotated[list[str] | None, typer.Option(help="A data set to leave out. Can be repeated.")] = None,
) -> None:
    """Build the default model."""
    try:
        if unknown := set(without or ()) - RECORDINGS.keys():
            raise UnderwayError(f"there is no data set {min(unknown)!r}: choose from {', '.join(RECORDINGS)}")
        check_destination(out)
        recordings = {name: load_dataset(folder / name) for name in RECORDINGS if name not in (without or ())}
        with progress_bars() as progress:
            training = Training(progress=progress)
            polished(schooled(training), recordings, training).save(out)
    except UnderwayError as error:
        raise SystemExit(str(error)) from error


if __name__ == "__main__":
    typer.run(build)
