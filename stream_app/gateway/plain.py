"""Plain JSON, for one's own app or backend: what the input topic takes, one item or an array."""

from contextlib import suppress
from typing import Any

import msgspec

from stream_app.files.records import member
from stream_app.gateway.protocol import Item, Post, Refusal, check_count, check_nesting, parse_json
from stream_app.wire import End, Fix, encode

_decode = msgspec.json.Decoder(Fix | list[Fix]).decode


def read(post: Post) -> list[Item]:
    check_nesting(post.body)
    with suppress(ValueError):
        return _listed(_decode(post.body))
    return list(map(_salvage, _listed(parse_json(post.body))))


def _listed(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    check_count(items)
    return items


def _salvage(raw: Any) -> Item:
    """Of the control records, a sender may write only `end`."""
    try:
        item = msgspec.convert(raw, Fix) if member(raw, "type") is None else msgspec.convert(raw, End)
        encode(item)  # refuses half a surrogate pair
    except ValueError as error:
        user = member(raw, "user")
        return Refusal("invalid_field", str(error), raw, user if type(user) is str else None)
    if isinstance(item, End):
        item.silent_s = None  # the silence timer's
    return item
