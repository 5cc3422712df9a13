"""`underway train`, `evaluate` and `reproduce`. Each imports the training packages only when it runs."""

import importlib
import json
import logging
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from offline_training.methods import DEFAULT_METHOD, METHODS
from offline_training.modes import MODES, parse_modes
from offline_training.output import writing
from stream_app.cli.options import ModelFolder, option, tunes_engine
from stream_app.cli.reading import reads_files
from stream_app.engine.settings import Settings
from stream_app.errors import UnderwayError
from stream_app.files.hints import Hints

if TYPE_CHECKING:
    from offline_training.datasets import Dataset
    from offline_training.folds import Folds
    from offline_training.training import Trained

EXTRA = ("jinja2", "matplotlib", "onnx", "pyproj", "scipy", "skl2onnx", "sklearn", "torch")
DATASET = "GeoLife as downloaded, or a folder with the tables `points` and `labels` as Parquet or CSV."
CLASSIFIERS = (
    "For moisp: forest, boosting, tree, svm or knn. For endo: svm, logistic or tree. The first is the default."
)

Datasets = Annotated[list[Path], typer.Argument(metavar="DATASET...", help=DATASET)]
Classifier = Annotated[str | None, option("classifier", CLASSIFIERS, metavar="NAME")]
FoldsFile = Annotated[Path | None, option("folds", "A table with the columns user and fold.", metavar="CSV")]
Seed = Annotated[int, option("seed", "The same seed and data give the same result.", min=0, max=2**31 - 1)]

log = logging.getLogger("underway")


@reads_files
def train(
    datasets: Datasets,
    out: Annotated[Path, option("out", "The model folder to write.", "-o", metavar="DIR")],
    method: Annotated[str, option("method", f"One of {', '.join(METHODS)}.", metavar="NAME")] = DEFAULT_METHOD,
    start: Annotated[
        str | None, option("from", "Fine-tune this model folder; `default` is the bundled one.", metavar="MODEL")
    ] = None,
    classifier: Classifier = None,
    modes: Annotated[
        str | None, option("modes", f"The modes to learn [default: {','.join(MODES)}].", metavar="LIST")
    ] = None,
    name: Annotated[str | None, option("name", "What segments give as their `model`.", metavar="NAME")] = None,
    seed: Seed = 0,
    *,
    hints: Hints,
) -> None:
    """Fit a model to labelled data, or fine-tune one on a small sample.

    \b
      underway train my-data --out my-model
      underway train my-corrections --from default --out my-model
      underway train my-data geolife --method moisp --modes walk,bike,bus,car --out my-model
    """
    if start and (method != "sequence" or classifier):
        raise UnderwayError("only sequence models can be fine-tuned: leave out --method and --classifier, or --from")
    if start and modes:
        raise UnderwayError("fine-tuning keeps the model's modes: leave out --modes, or --from to learn others")
    _need_extra()
    from offline_training import training
    from offline_training.datasets import GEOLIFE_LICENCE
    from stream_app.cli.progress import progress_bars

    wanted = parse_modes(modes) if modes else MODES
    training.check_method(method)
    training.check_destination(out)
    if start:
        trained = _fine_tune(start, datasets, out, seed, hints)
    else:
        dataset = _load(datasets, hints, wanted)
        with progress_bars() as progress:
            trained = training.train(dataset, method, training.Training(wanted, seed, classifier, progress))
        if missing := [mode for mode in wanted if mode not in trained.manifest.modes]:
            log.warning("too few labels to learn %s, so the model will never say so", ", ".join(missing))
    manifest = trained.manifest
    manifest.name = name or manifest.name
    if any(source.licence == GEOLIFE_LICENCE for source in manifest.training_data):
        log.warning("GeoLife's licence does not allow you to share this model, or to use it commercially")
    trained.save(out)
    print(f"Wrote {manifest.name} ({', '.join(manifest.modes)}) to {out}")


@reads_files
@tunes_engine
def evaluate(
    datasets: Datasets,
    model: ModelFolder = None,
    method: Annotated[str | None, option("method", f"Cross-validate {', '.join(METHODS)}.", metavar="NAME")] = None,
    classifier: Classifier = None,
    folds: FoldsFile = None,
    modes: Annotated[
        str | None, option("modes", f"The modes to score [default: {','.join(MODES)}].", metavar="LIST")
    ] = None,
    thin: Annotated[float, option("thin", "Keep one fix in so many seconds.", min=0, max=3600, metavar="SECONDS")] = 0,
    as_json: Annotated[bool, option("json", "Print the scores as JSON.")] = False,
    report: Annotated[Path | None, option("report", "Write report.html into this folder.", metavar="DIR")] = None,
    seed: Seed = 0,
    *,
    settings: Settings,
    hints: Hints,
) -> None:
    """Score a model on labelled data, or cross-validate a method over its users.

    \b
      underway evaluate my-data --model my-model --report scores
      underway evaluate geolife --method moisp --thin 30 --json
    """
    if method and model:
        raise UnderwayError("--method trains its own models: leave it out, or else --model and UNDERWAY_MODEL")
    if not method and (folds or classifier):
        raise UnderwayError("--folds and --classifier are for cross-validation: add --method, or leave them out")
    _need_extra()
    from offline_training.evaluation import scoring
    from offline_training.evaluation.measures import scores_as_text
    from offline_training.evaluation.report import render_report
    from offline_training.training import Training, check_method
    from stream_app.cli.progress import progress_bars
    from stream_app.engine.loading import load_model

    scored = parse_modes(modes) if modes else MODES
    if report:
        with writing(report):
            report.mkdir(parents=True, exist_ok=True)
    if method:
        check_method(method)
        dataset = _load(datasets, hints, scored)
        split, subject = _folds(folds, dataset), f"The method {method}, cross-validated over users"
        with progress_bars() as progress:
            training = Training(scored, seed, classifier, progress)
            result = scoring.cross_validate(dataset, split, method, training, thin_s=thin, settings=settings)
    else:
        loaded = load_model(model)
        scored = scored if modes or set(loaded.modes) <= set(MODES) else loaded.modes
        dataset, subject = _load(datasets, hints, scored), f"The model {loaded.name}"
        _warn_if_seen(model, dataset)
        with progress_bars() as progress:
            result = scoring.evaluate(loaded, dataset, modes=scored, thin_s=thin, settings=settings, progress=progress)
    subject += f", on {', '.join(source.name for source in dataset.sources)}" + (
        f" thinned to {thin:g} s" if thin else ""
    )
    print(json.dumps(result.scores()) if as_json else f"{subject}\n\n{scores_as_text(result.scores())}")
    if report:
        with writing(report):
            (report / "report.html").write_text(render_report(result, subject), "utf-8")
        typer.echo(f"Wrote {report / 'report.html'}", err=True)


@reads_files
def reproduce(
    paper: Annotated[Literal["moisp", "endo"], typer.Argument(metavar="moisp|endo", help="The paper.")],
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help=DATASET)],
    out: Annotated[Path, option("out", "The folder for tables and figures.", "-o", metavar="DIR")],
    folds: FoldsFile = None,
    search: Annotated[bool, option("search", "For endo: search for parameters within each fold. Slow.")] = False,
    seed: Seed = 0,
    *,
    hints: Hints,
) -> None:
    """Compute a paper's tables and figures, with its own numbers beside them.

    \b
      underway reproduce moisp "Geolife Trajectories 1.3" --out moisp-tables
    """
    if search and paper == "moisp":
        raise UnderwayError("MoISP uses its classifiers' default parameters: leave out --search")
    _need_extra()
    from offline_training.reproductions.experiment import Experiment
    from stream_app.cli.progress import progress_bars

    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
    loaded = _load([dataset], hints, MODES)
    split, reproduction = _folds(folds, loaded), importlib.import_module(f"offline_training.reproductions.{paper}")
    with progress_bars() as progress:
        reproduction.reproduce(loaded, out, Experiment(split, seed, search, progress))
    print((out / "tables.md").read_text("utf-8"))
    typer.echo(f"Wrote the tables and figures to {out}", err=True)


def _need_extra() -> None:
    if missing := [package for package in EXTRA if not find_spec(package)]:
        raise UnderwayError(f"this needs {', '.join(missing)}: in Underway's source folder, pip install '.[train]'")


def _fine_tune(start: str, folders: Sequence[Path], out: Path, seed: int, hints: Hints) -> "Trained":
    from offline_training.fine_tuning import fine_tune, starting_model
    from offline_training.training import Training, check_destination
    from stream_app.cli.progress import progress_bars

    model = starting_model(start)
    sample = _load(folders, hints, model.manifest.modes)
    with progress_bars() as progress:
        result = fine_tune(model, sample, Training(seed=seed, progress=progress))
    print(result.table(), end="\n\n", flush=True)
    for doubt in result.doubts():
        log.warning("%s", doubt)
    if result.is_worse and check_destination(out):
        raise UnderwayError(f"left the model in {out} as it was: to keep the worse one too, choose another --out")
    return result.trained


def _load(folders: Sequence[Path], hints: Hints, modes: tuple[str, ...]) -> "Dataset":
    from offline_training.audit import audit
    from offline_training.datasets import load_datasets
    from stream_app.cli.progress import progress_bars

    with progress_bars() as progress:
        progress.add_task("Reading", total=None)
        dataset = load_datasets(folders, hints)
        doubts = list(audit(dataset, modes))
    counts = f"{len(dataset.fixes):,} fixes and {len(dataset.labels.user):,} labels"
    typer.echo(f"Read {counts} of {len(dataset.users):,} user{'s' * (len(dataset.users) > 1)}", err=True)
    for doubt in doubts:
        log.warning("%s", doubt)
    return dataset


def _folds(path: Path | None, dataset: "Dataset") -> "Folds":
    from offline_training.folds import make_folds, read_folds

    return read_folds(path, dataset) if path else make_folds(dataset)


def _warn_if_seen(model: Path | None, dataset: "Dataset") -> None:
    from stream_app.engine.loading import DEFAULT_MODEL, read_folder

    for source in read_folder(model or DEFAULT_MODEL)[0].training_data:
        if source.name.lower() in {own.name.lower() for own in dataset.sources}:
            log.warning(
                "the model was trained on %s, so these scores may flatter it: cross-validate with --method", source.name
            )
