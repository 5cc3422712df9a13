"""The `underway` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import sys
from importlib.metadata import entry_points

import typer

from stream_app.errors import UnderwayError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Turn GPS fixes into segments labelled walk, bike, bus, car or rail.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)  # keeps the command's name required when only one is loaded
    # Commands are entry points, so that the training package adds its own without being imported from here.
    commands = entry_points(group="underway.commands")
    for command in [command for command in commands if [command.name] == sys.argv[1:2]] or commands:
        if isinstance(loaded := command.load(), typer.Typer):
            app.add_typer(loaded, name=command.name)
        else:
            app.command(command.name)(loaded)
    return app


def main() -> None:
    gc.set_threshold(200_000)  # nearly all our objects die by reference count; looking for cycles first is wasted
    try:
        build_app()()
    except UnderwayError as error:
        sys.exit(f"underway: {error}")
