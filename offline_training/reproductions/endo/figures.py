"""Pictures like the paper's Figures 3 and 6 to 9."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from offline_training.methods.endo.autoencoder import Network
from offline_training.reproductions.endo.segments import MODES
from offline_training.reproductions.endo.study import Outcome
from stream_app.engine.compiled import Array

Results = Mapping[str, Mapping[str, Outcome]]  # by the value that varies, and then by features
COLOURS = {"BF+AF": "#d55e00", "IDNN": "#009e73", "BF+AF+IDNN": "#0072b2"}


def trajectories(path: Path, images: Array, modes: Array, seed: int, rows: int = 4) -> None:
    """Figure 3."""
    figure, random = Figure((10, 6), layout="constrained"), np.random.default_rng(seed)
    figure.suptitle("Trajectory images, drawn at random. Brighter is a longer stay.")
    for code, column in enumerate(figure.subplots(rows, len(MODES)).T):
        column[0].set_title(MODES[code])
        for axes in column:
            axes.set_axis_off()
        for axes, i in zip(column, random.permutation(np.flatnonzero(modes == code)), strict=False):
            axes.imshow(np.sqrt(images[i]), cmap="gray", origin="lower")
    figure.savefig(path)


def confusions(path: Path, modes: Array, outcomes: Mapping[str, Outcome]) -> None:
    """Figure 6."""
    figure, codes = Figure((10, 5), layout="constrained"), range(len(MODES))
    for axes, (title, outcome) in zip(figure.subplots(1, len(outcomes)), outcomes.items(), strict=True):
        shares = confusion_matrix(modes, outcome.predicted, labels=codes, normalize="true")
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set(title=title, xlabel="Predicted mode", ylabel="True mode")
        axes.set(xticks=codes, yticks=codes, xticklabels=MODES, yticklabels=MODES)
        for (row, column), share in np.ndenumerate(shares):
            axes.text(column, row, f"{share:.2f}", ha="center", va="center", color="white" if share > 0.5 else "black")
    figure.savefig(path, dpi=80)


def accuracies(path: Path, panels: Mapping[str, Results], line: str = "-") -> None:
    """Figures 7 and 9: a panel for each thing that varies."""
    figure = Figure((1.5 + 3.5 * len(panels), 3.6), layout="constrained")
    [row] = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, (label, results) in zip(row, panels.items(), strict=True):
        for features in next(iter(results.values())):
            means = [outcomes[features].accuracies.mean() for outcomes in results.values()]
            axes.plot(list(results), means, f"o{line}", color=COLOURS[features], label=features)
        axes.set_xlabel(label)
        axes.margins(0.1)
        axes.grid(axis="y", alpha=0.3)
    row[0].set_ylabel("Accuracy")
    row[0].legend()
    figure.savefig(path, dpi=80)


def neurons(path: Path, network: Network, images: Array, modes: Array) -> None:
    """Figure 8. A deeper neuron is shown as the sum of the pictures below it, weighted as it weighs them."""
    pictures = [network.arrays()[0][0]]
    for weight, _ in network.arrays()[1:]:
        pictures.append(weight @ pictures[-1])
    figure, size = Figure((11, 8), layout="constrained"), images.shape[1]
    [top], [bottom] = figure.subfigures(2, height_ratios=(3, 1), squeeze=False)
    for axes, number, layer in zip(top.subplots(1, 2), (1, 2), pictures, strict=False):
        _show(axes, f"Layer {number}", _tiled(layer[:36].reshape(-1, size, size), 6))
    bottom.suptitle("The deepest layer's neurons, weighted by how much more they respond to a mode than to all")
    activity = network.features(images)
    for code, axes in enumerate(bottom.subplots(1, len(MODES))):
        axes.set_axis_off()
        if (modes == code).any():
            response = activity[modes == code].mean(axis=0) - activity.mean(axis=0)
            _show(axes, MODES[code], _tiled((response @ pictures[-1]).reshape(1, size, size), 1))
    figure.savefig(path)


def _tiled(pictures: Array, across: int) -> Array:
    """Each picture scaled to its own extreme, with a blank border."""
    scaled = pictures / np.abs(pictures).max(axis=(1, 2), keepdims=True)
    framed = np.pad(scaled, ((0, -len(pictures) % across), (1, 1), (1, 1)), constant_values=np.nan)
    return np.block([list(framed[first : first + across]) for first in range(0, len(framed), across)])


def _show(axes: Axes, title: str, picture: Array) -> None:
    axes.imshow(picture, cmap="gray", origin="lower", vmin=-1, vmax=1)
    axes.set_title(title)
    axes.set_axis_off()
