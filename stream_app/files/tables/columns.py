"""Which column is which, from the names that people and apps give them."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from stream_app.errors import UnderwayError
from stream_app.files.screening import NoFixesError


class Column(NamedTuple):
    name: str
    values: pa.Array


Batch: TypeAlias = dict[str, Column]  # by role
Table: TypeAlias = Callable[["Roles"], Iterator[Batch]]  # reads from the first row each time that it is called

USER = (
    "user userid username uid person personid participant participantid respondent respondentid subject subjectid "
    "individual individualid individuallocalidentifier traveller traveler driver driverid"
)


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Only the letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


class Roles(NamedTuple):
    """What a reader looks for in a table."""

    usual: Mapping[str, str]
    """For each role, its `plain` names, best first."""

    needed: Mapping[str, tuple[str, ...]]
    """The roles that a table must have, each with those that can stand in for it."""

    chosen: Mapping[str, str | None]
    """For each role that has a flag, the name that the user gave."""

    def find(self, names: Sequence[str]) -> dict[str, int]:
        """The position of each role that the names have."""
        keys = [plain(name) for name in names]
        stems = [plain(re.sub(r"[(\[].*", "", name)) for name in names]  # without a unit in brackets
        found: dict[str, int] = {}
        for role, name in self.chosen.items():
            if name and plain(name) in keys:
                found[role] = names.index(name) if name in names else keys.index(plain(name))
        for role, usual in self.usual.items():
            # Beside z, x and y are more likely an accelerometer's axes than a position.
            wanted = [] if self.chosen.get(role) else [n for n in usual.split() if len(n) > 1 or "z" not in keys]
            places = (among.index(name) for name in wanted for among in (keys, stems) if name in among)
            if (place := next((place for place in places if place not in found.values()), None)) is not None:
                found[role] = place
        return found

    def require(self, names: Sequence[str]) -> dict[str, int]:
        found = self.find(names)
        listed = ", ".join(repr(name[:30]) for name in names[:12]) + (", ..." if names[12:] else "")
        for role, others in self.needed.items():
            if role not in found and not self.chosen.get(role) and not found.keys() & others:
                fix = f"name it with --{role}-column" if role in self.chosen else f"call one {role!r}"
                raise NoFixesError(f"no {role} column among {listed or 'none'}: {fix}, or add a header row")
        for role, name in self.chosen.items():
            if name and role not in found:
                kind = NoFixesError if role in self.needed else UnderwayError
                raise kind(f"no column {name!r} among {listed}: correct --{role}-column")
        for role, place in found.items():
            if names.count(names[place]) > 1 and role in self.needed:
                raise UnderwayError(f"two columns are called {names[place]!r}: rename the one that is not the {role}")
        return found
