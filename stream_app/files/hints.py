"""What users can say about their files. Imports nothing heavy, so that `--help` stays quick."""

from typing import Literal, NamedTuple, TypeAlias

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


class Hints(NamedTuple):
    """Each settles something that a file can leave open."""

    user: str | None = None
    """Whose the fixes are, where a file names nobody. Without it, each such file is a user of its own."""

    timezone: str | None = None
    """The zone of times that have no offset: a name such as `Europe/Zurich`, or an offset such as `+02:00`."""

    date_order: DateOrder | None = None
    """Whether 01/02/03 has the day, the month or the year first."""

    time_column: str | None = None
    lat_column: str | None = None
    lon_column: str | None = None
    user_column: str | None = None
    device_column: str | None = None


NO_HINTS = Hints()
