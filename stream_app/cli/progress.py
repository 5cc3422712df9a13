"""Progress bars, on standard error and only on a terminal."""

from rich.console import Console
from rich.progress import Progress


def progress_bars() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
