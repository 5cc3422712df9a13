"""Fixes together with their true modes."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from offline_training.modes import mode_code
from stream_app.engine.compiled import Array
from stream_app.engine.fixes import Fixes, Track
from stream_app.engine.loading import TrainingData
from stream_app.errors import UnderwayError
from stream_app.files.hints import NO_HINTS, Hints
from stream_app.files.labels import Labels, read_labels
from stream_app.files.reading import read_fixes
from stream_app.simulation import Recording

UNLABELLED = -1
GEOLIFE_LICENCE = "Microsoft Research License Agreement: non-commercial use only, no distribution"
UNSTATED_LICENCE = "not stated"


@dataclass(frozen=True)
class Dataset:
    """A label holds for all of its user's devices, and keeps the mode name that it was given."""

    fixes: Fixes
    labels: Labels
    sources: Sequence[TrainingData] = ()

    @classmethod
    def simulated(cls, recording: Recording) -> Self:
        """From what `simulate` or `journey` returns."""
        labels = Labels(*map(np.array, zip(*recording.labels, strict=True)))
        return cls(recording.fixes, labels, [TrainingData("simulated travellers", "MIT")])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Users of the same name become one."""
        labels = Labels(*map(np.concatenate, zip(*(part.labels for part in parts), strict=True)))
        sources = [source for part in parts for source in part.sources]
        return cls(Fixes.joined([part.fixes for part in parts]), labels, sources)

    @property
    def users(self) -> list[str]:
        """Those who have both fixes and labels."""
        return sorted(self.fix_counts().keys() & self.label_rows)

    @cached_property
    def label_rows(self) -> dict[str, Array]:
        """Each user's indices into `labels`, in order of start."""
        order = np.lexsort((self.labels.start, self.labels.user))
        users, firsts = np.unique(self.labels.user[order], return_index=True)
        return dict(zip(users.tolist(), np.split(order, firsts)[1:], strict=True))

    def fix_counts(self) -> Counter[str]:
        """By user."""
        counts: Counter[str] = Counter()
        for track, count in enumerate(np.bincount(self.fixes.rows["track"]).tolist()):
            counts[self.fixes.tracks[track][0]] += count
        return +counts

    def only(self, users: Collection[str]) -> Self:
        chosen = set(users)
        kept = np.array([user in chosen for user, _ in self.fixes.tracks], bool)
        labels = self._labels_where(np.isin(self.labels.user, list(chosen)))
        return replace(self, fixes=self.fixes[kept[self.fixes.rows["track"]]], labels=labels)

    def prefixed(self, prefix: str) -> Self:
        tracks = [(prefix + user, device) for user, device in self.fixes.tracks]
        labels = self.labels._replace(user=np.array([prefix + user for user in self.labels.user]))
        return replace(self, fixes=Fixes(tracks, self.fixes.rows), labels=labels)

    def tracks(self) -> Iterator[tuple[Track, Array]]:
        """Each track's rows of `FIX`, oldest first, with a possible position and the first of any at one time."""
        rows = self.fixes.rows
        order = np.lexsort((rows["time"], rows["track"]))
        order = order[((np.abs(rows["lat"]) <= 90) & np.isfinite(rows["lon"]))[order]]
        for index in np.split(order, np.flatnonzero(np.diff(rows["track"][order])) + 1):
            if len(index):
                times = rows["time"][index]
                is_first = np.diff(times, prepend=times[0] - 1) > 0
                yield self.fixes.tracks[rows["track"][index[0]]], rows.take(index[is_first])

    def labels_of(self, user: str) -> Labels:
        return self._labels_where(self.label_rows.get(user, np.empty(0, "i8")))

    def true_modes(self, user: str, times: Array, modes: Sequence[str]) -> Array:
        """For each of some sorted times, an index into `modes`, or `UNLABELLED` if the labels give none or several."""
        labels = self.labels_of(user)
        codes = paint(times, labels.start, labels.end, [mode_code(name, modes) for name in labels.mode.tolist()])
        return np.where(codes == len(modes), UNLABELLED, codes)

    def _labels_where(self, kept: Array) -> Labels:
        return Labels(*(column[kept] for column in self.labels))


def paint(times: Array, starts: Array, ends: Array, codes: Sequence[int]) -> Array:
    """The code of the spans that cover each sorted time; `UNLABELLED` where there are none or they disagree."""
    painted, disputed = np.full(len(times), UNLABELLED, "i2"), np.zeros(len(times), bool)
    firsts, stops = np.searchsorted(times, starts), np.searchsorted(times, ends, "right")
    for first, stop, code in zip(firsts.tolist(), stops.tolist(), codes, strict=True):
        if first < stop:
            earlier = painted[first:stop]
            disputed[first:stop] |= (earlier != UNLABELLED) & (earlier != code)
            earlier[:] = code
    painted[disputed] = UNLABELLED
    return painted


def thinned(fixes: Fixes, interval_s: float) -> Fixes:
    """Each track's first fix in every interval of the clock, as a sparse phone would report."""
    fixes = fixes.by_track()
    tracks, intervals = fixes.rows["track"], fixes.rows["time"] // (interval_s * 1000)
    return fixes[(np.diff(tracks, prepend=-1) != 0) | (np.diff(intervals, prepend=-1) != 0)]


def load_dataset(folder: Path, hints: Hints = NO_HINTS) -> Dataset:
    """GeoLife as downloaded, or a folder with the tables `points` and `labels`. Users without labels are left out."""
    if not folder.is_dir():
        raise UnderwayError(f"{folder} is not a folder: give GeoLife as downloaded, or a folder with points and labels")
    labels = read_labels(folder, hints)
    geolife = sorted(path.parent for path in folder.rglob("labels.txt") if (path.parent / "Trajectory").is_dir())
    source = TrainingData(folder.resolve().name, GEOLIFE_LICENCE if geolife else _licence(folder))
    dataset = Dataset(read_fixes(geolife or [folder], hints), labels, [source])
    if not dataset.users:
        tracked = f"{dataset.fixes.tracks[0][0]!r}" if dataset.fixes.tracks else "nobody"
        raise UnderwayError(
            f"no user in {folder} has both fixes and labels (the fixes name {tracked}, the labels "
            f"{str(labels.user[0])!r}): use the same names in both"
        )
    return dataset.only(dataset.users)


def load_datasets(folders: Sequence[Path], hints: Hints = NO_HINTS) -> Dataset:
    """Several data sets as one. Their users are kept apart, as `1/kim` and `2/kim`."""
    parts = [load_dataset(folder, hints) for folder in folders]
    if len(parts) == 1:
        return parts[0]
    return Dataset.joined([part.prefixed(f"{number}/") for number, part in enumerate(parts, 1)])


def _licence(folder: Path) -> str:
    """The first line of a licence file."""
    for path in sorted(folder.glob("LICEN[CS]E*")):
        return path.read_text("utf-8-sig", errors="replace").strip().partition("\n")[0] or UNSTATED_LICENCE
    return UNSTATED_LICENCE
