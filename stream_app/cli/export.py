"""`underway export`: history to files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from stream_app.cli.label import Out, OutFormat, PerFix
from stream_app.cli.options import option
from stream_app.cli.server import stores
from stream_app.cli.users import TopicPrefix
from stream_app.errors import UnderwayError
from stream_app.files.hints import NO_HINTS
from stream_app.kafka.broker import Broker

Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Whose history.", show_default=False)]
Folder = Annotated[
    Path | None,
    option("labelled", "Write confirmed and corrected segments to this new folder, for `train`.", metavar="DIR"),
]


@stores
def export(
    names: Names = None,
    out: Out = None,
    format: OutFormat = None,
    per_fix: PerFix = False,
    labelled: Folder = None,
    topic_prefix: TopicPrefix = Broker.topic_prefix,
    *,
    storage: Path | str,
) -> None:
    """Write users' segments or fixes, in the formats of `label`. Works whether or not Underway is running.

    \b
    Examples:
      underway export kim -o kim.html
      underway export kim --per-fix -o kim.gpx
      underway export --labelled corrections/
    """
    import asyncio

    from stream_app.exporting import Exporter, write_dataset
    from stream_app.files.labelled import Labelled
    from stream_app.files.screening import counted
    from stream_app.files.writers.destination import check_destination, new_folder, writer_for, writing
    from stream_app.store.private import reach

    users, out = list(dict.fromkeys(names or ())), None if out == Path("-") else out
    if labelled and (out or format or per_fix):
        raise UnderwayError("--labelled writes a folder of Parquet tables: leave out -o, --format and --per-fix")
    if not (users or labelled):
        raise UnderwayError("nobody is named: give a user, as in `underway export kim -o kim.csv`, or --labelled DIR")

    async def read() -> Labelled:
        async with reach(storage, create=False) as (redis, _):
            exporter = await Exporter.open(redis, topic_prefix)
            return await (exporter.judged(users) if labelled else exporter.history(users, with_fixes=per_fix))

    if labelled:
        with new_folder(labelled) as draft:
            write_dataset(found := asyncio.run(read()), draft)
    else:
        if out:
            check_destination(out, [], NO_HINTS)
        write, found = writer_for(out, format, per_fix), asyncio.run(read())
        with writing(out) as sink:
            write(found, sink)
    if labelled or out or not found.segments:
        fixes = f" and {counted(len(found.fixes), 'fix')}" if len(found.fixes) else ""
        print(
            f"Wrote {counted(len(found.segments), 'segment')}{fixes} to {labelled or out or 'standard output'}",
            file=sys.stderr,
        )
