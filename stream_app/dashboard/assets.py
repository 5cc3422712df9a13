"""Where the page's files are."""

from pathlib import Path

from stream_app.errors import UnderwayError

PAGE = Path(__file__).with_name("page")


def page_folder() -> Path:
    if not (PAGE / "vendor" / "leaflet.js").exists():
        raise UnderwayError("the map library is missing: install Underway again (`pip install -e .` in a clone)")
    return PAGE
