"""What a reproduction is told, and how it writes its tables."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rich.progress import Progress

from offline_training.folds import Folds


@dataclass(frozen=True)
class Experiment:
    folds: Folds
    seed: int = 0
    search: bool = False
    """Whether to search for parameters, inside each training fold."""

    progress: Progress = field(default_factory=lambda: Progress(disable=True))


class Table(NamedTuple):
    name: str  # of its file
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return f"## {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def write_tables(out: Path, title: str, tables: Sequence[Table]) -> None:
    """All of them in tables.md, which `underway reproduce` prints, and each as CSV."""
    (out / "tables.md").write_text("\n".join([f"# {title}\n", *map(Table.markdown, tables)]), "utf-8")
    for table in tables:
        with (out / f"{table.name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([table.header, *table.rows])
