"""Segments as one HTML file that needs no server: the dashboard's own modules, with the data inside."""

import base64
import hashlib
import re
from collections.abc import Iterable
from typing import BinaryIO

import msgspec

from stream_app.dashboard.assets import page_folder
from stream_app.dashboard.display import Display
from stream_app.dashboard.totals import totals_of
from stream_app.engine.events import Segment

STYLES = ("vendor/leaflet.css", "frame.css", "views.css")
RELATIVE_IMPORT = re.compile(r'from "\./([\w.]+)"')
TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; \
script-src data: 'sha256-{digest}'; style-src data:; img-src data: {tiles}">
<title>Underway</title>
<!-- This page includes Leaflet.
{licence}-->
<link rel="icon" href="{logo}">
<link rel="stylesheet" href="{style}">
<script type="importmap">{imports}</script>
<script src="{leaflet}"></script>
<script src="{main}" type="module"></script>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
</html>
"""


def write_report(segments: Iterable[Segment], stream: BinaryIO, display: Display | None = None) -> None:
    display, ordered = display or Display(), sorted(segments, key=lambda segment: segment.start)
    sums: dict[str, tuple[int, int, int]] = {}
    for segment in ordered:
        count, metres, milliseconds = sums.get(segment.mode, (0, 0, 0))
        sums[segment.mode] = count + 1, metres + segment.distance_m, milliseconds + round(1000 * segment.duration_s)
    data = {"segments": ordered, "totals": totals_of(sums, display), "tiles": display.tiles}
    modules = _modules("report.js", {})
    main, imports = modules.pop("report.js"), _json({"imports": modules})
    page = TEMPLATE.format(
        digest=base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode(),
        tiles=display.tile_origin(),
        licence=_read("vendor/leaflet-LICENSE"),
        logo=_data_url("image/svg+xml", _read("logo.svg")),
        style=_data_url("text/css", "\n".join(map(_read, STYLES))),
        imports=imports,
        leaflet=_data_url("text/javascript", _read("vendor/leaflet.js")),
        main=main,
        data=_json(data),
    )
    stream.write(page.encode())


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module and all that it imports, as data URLs. Those have no folder, so imports go by the import map."""
    source = _read(name)
    found[name] = _data_url("text/javascript", RELATIVE_IMPORT.sub(r'from "\1"', source))
    for other in RELATIVE_IMPORT.findall(source):
        if other not in found:
            _modules(other, found)
    return found


def _read(name: str) -> str:
    return (page_folder() / name).read_text("utf-8")


def _data_url(kind: str, text: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"


def _json(value: object) -> str:
    """Without `<`, no text can end the script element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")
