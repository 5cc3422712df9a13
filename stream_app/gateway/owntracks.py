"""OwnTracks in HTTP mode: one JSON message to a request."""

import base64
from typing import Any
from urllib.parse import urlencode

from stream_app.files.formats import owntracks
from stream_app.files.records import member
from stream_app.gateway.protocol import (
    INTERVAL_S,
    Instructions,
    Item,
    Phone,
    Post,
    Protocol,
    Refusal,
    as_item,
    parse_json,
)
from stream_app.wire import Fix, encode

HTTP_MODE, MOVE_MODE = 3, 2


def read(post: Post) -> list[Item]:
    return [read_message(parse_json(post.body), post)]


def read_message(message: Any, post: Post) -> Item:
    if member(message, "_type") == "encrypted":
        return Refusal("encrypted", "the message is encrypted: clear the encryption key in OwnTracks, and use HTTPS")
    item = as_item(owntracks.parse(message), message)
    if isinstance(item, Fix):
        item.user = post.query.get("u") or _header(post, b"x-limit-u", "user") or item.user
        item.device = post.query.get("d") or _header(post, b"x-limit-d", "device") or item.device
    return item


def _header(post: Post, name: bytes, unset: str) -> str:
    value = post.headers.get(name, b"").decode(errors="replace")
    return "" if value == unset else value


def instructions(phone: Phone) -> Instructions:
    rates = {"locatorInterval": INTERVAL_S, "moveModeLocatorInterval": INTERVAL_S}
    login = {"auth": True, "username": "underway", "password": phone.token, "deviceId": phone.device}
    configuration = {"_type": "configuration", "mode": HTTP_MODE, "url": phone.url, "monitoring": MOVE_MODE}
    inline = base64.b64encode(encode(configuration | login | rates))
    settings = {"Mode": "HTTP", "Username": "underway", "Password": phone.token, "Device ID": phone.device}
    settings |= {"Monitoring": "Move"} | {name: str(value) for name, value in rates.items()}
    link = f"owntracks:///config?{urlencode({'inline': inline})}"
    return Instructions("OwnTracks", phone.url, settings, link, "Allow external configuration in the app, then scan.")


PROTOCOL = Protocol(read, b"[]", instructions)
