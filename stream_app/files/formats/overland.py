"""Overland's batches: GeoJSON features under `locations`."""

from typing import Any

from stream_app.files.records import Record, make_fix, member
from stream_app.files.screening import Skip


def parse(batch: Any) -> list[Record]:
    """One decoded request body. `current` is left out: it runs ahead of a backlog, and comes again in its turn."""
    features = member(batch, "locations")
    return [parse_feature(feature) for feature in features] if type(features) is list else [Skip.NOT_A_FIX]


def parse_feature(feature: Any) -> Record:
    properties, position = member(feature, "properties"), member(feature, "geometry", "coordinates")
    if type(properties) is not dict or "action" in properties or properties.get("type") == "trip":
        return Skip.NOT_A_FIX  # visits, app events and trip summaries are shaped as points too
    if type(position) is not list or len(position) < 2:
        return Skip.NO_POSITION
    return make_fix(
        properties.get("timestamp"),
        position[1],
        position[0],
        accuracy_m=properties.get("horizontal_accuracy"),
        speed_mps=properties.get("speed"),
        device=properties.get("device_id"),
    )
