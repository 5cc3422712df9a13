"""Traccar Client: a query before version 9, JSON in 9, and a form from 10 on."""

from typing import Any
from urllib.parse import quote, urlencode

from stream_app.files.records import Record, make_fix, member, number
from stream_app.files.screening import Skip
from stream_app.gateway.protocol import (
    INTERVAL_S,
    Instructions,
    Item,
    Phone,
    Post,
    Protocol,
    Refusal,
    as_item,
    parse_fields,
)

KNOT_MPS = 1852 / 3600


def read(post: Post) -> list[Item]:
    fields = parse_fields(post)
    if str(fields.get("valid")).lower() in ("false", "0"):
        return [Refusal("no_position", "the device marks the position as not valid", fields)]
    return [as_item(_nested(fields) if type(fields.get("location")) is dict else _flat(fields), fields)]


def _nested(fields: dict[str, Any]) -> Record:
    if type(coords := member(fields, "location", "coords")) is not dict:
        return Skip.NOT_A_FIX
    return make_fix(
        member(fields, "location", "timestamp"),
        coords.get("latitude"),
        coords.get("longitude"),
        accuracy_m=coords.get("accuracy"),
        speed_mps=coords.get("speed"),
        device=fields.get("device_id"),
    )


def _flat(fields: dict[str, Any]) -> Record:
    if not {"lat", "lon", "location"} & fields.keys():
        return Skip.NOT_A_FIX  # a heartbeat
    pair = str(fields.get("location")).split(",")
    lat, lon = pair if len(pair) == 2 else (fields.get("lat"), fields.get("lon"))
    knots = number(fields.get("speed"))
    return make_fix(
        fields.get("timestamp"),
        lat,
        lon,
        accuracy_m=fields.get("accuracy"),
        speed_mps=knots and knots * KNOT_MPS,
        device=fields.get("id") or fields.get("deviceid"),
    )


def instructions(phone: Phone) -> Instructions:
    url = f"{phone.url}/{phone.token}"
    settings = {"Device identifier": phone.device, "Location accuracy": "High", "Distance": "0"}
    settings |= {"Interval": str(INTERVAL_S), "Offline buffering": "on"}
    rates = {"distance": 0, "interval": INTERVAL_S, "fastest_interval": INTERVAL_S}
    query = urlencode({"id": phone.device, "accuracy": "high", **rates, "buffer": "true"}, quote_via=quote)
    return Instructions("Traccar Client", url, settings, f"{url}?{query}", "Scan with the QR button in its settings.")


PROTOCOL = Protocol(read, b"{}", instructions)
