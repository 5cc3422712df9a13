"""An evaluation as one HTML page that needs no other file and runs no script. It shows no positions."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import jinja2
import numpy as np

from offline_training.evaluation.measures import INTERVALS_S, MEANINGS, f1_by_mode, macro_f1, shown
from offline_training.evaluation.mistakes import Mistake
from offline_training.evaluation.scoring import Evaluation
from stream_app.engine.compiled import Array
from stream_app.engine.trips import moment

WIDTH, SPEED_HEIGHT = 1000, 50  # of a timeline, in its own units
MOST_TIMELINES = 12
COLOURS = ("#009e73", "#e69f00", "#0072b2", "#d55e00", "#cc79a7", "#56b4e9", "#b8a900", "#6f4e9c", "#7a4a1e", "#222222")


class Bar(NamedTuple):
    x: float
    width: float
    code: int


class Timeline(NamedTuple):
    mistake: Mistake
    truth: list[Bar]
    guess: list[Bar]
    speed_line: str
    top_kmh: float


def render_report(evaluation: Evaluation, subject: str) -> str:
    total, modes = evaluation.total, evaluation.modes
    edges = [
        f"up to {INTERVALS_S[0]} s",
        *(f"{a} to {b} s" for a, b in pairwise(INTERVALS_S)),
        f"over {INTERVALS_S[-1]} s",
    ]
    by_user = [(user, counts.by_time_s) for user, counts in evaluation.by_user.items()]
    worst = sorted(evaluation.mistakes, key=lambda mistake: -mistake.wrong_s)[:MOST_TIMELINES]
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.filters.update(shown=shown, moment=moment, macro_f1=macro_f1, f1_by_mode=f1_by_mode)
    return pages.get_template("report.html").render(
        subject=subject,
        modes=modes,
        colours=[*(COLOURS[code % len(COLOURS)] for code in range(len(modes))), "#999999"],
        scores=evaluation.scores(),
        meanings=MEANINGS,
        total=total,
        by_interval=list(zip(edges, total.by_interval_s, strict=True)),
        by_user=sorted(by_user, key=lambda row: -row[1].sum()),
        timelines=[_timeline(mistake) for mistake in worst],
    )


def _timeline(mistake: Mistake) -> Timeline:
    times_ms = mistake.times_ms - mistake.times_ms[0]
    xs = times_ms * WIDTH / times_ms[-1]
    # The mean speed over every few units of width, from the distance covered so far.
    edges = np.linspace(0, WIDTH, WIDTH // 4 + 1)
    so_far_m = np.append(0, np.cumsum(mistake.speeds_mps * np.diff(times_ms) / 1000))
    speeds_kmh = 3600 * np.diff(np.interp(edges, xs, so_far_m)) / (times_ms[-1] / (len(edges) - 1))
    top_kmh = max(float(np.quantile(speeds_kmh, 0.99)), 1.0)
    ys = SPEED_HEIGHT * (1 - np.minimum(speeds_kmh / top_kmh, 1))
    line = " ".join(f"{x + 2:.0f},{y:.0f}" for x, y in zip(edges[:-1], ys, strict=True))
    return Timeline(mistake, list(_bars(xs, mistake.truth)), list(_bars(xs, mistake.guess)), line, top_kmh)


def _bars(xs: Array, codes: Array) -> Iterator[Bar]:
    for first, stop in pairwise([0, *(np.flatnonzero(np.diff(codes)) + 1), len(codes)]):
        if codes[first] >= 0:
            yield Bar(round(xs[first], 1), round(xs[stop] - xs[first], 1), int(codes[first]))
