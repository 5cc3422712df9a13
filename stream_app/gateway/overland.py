"""Overland: batches of GeoJSON features, or single messages in its OwnTracks mode."""

from urllib.parse import quote, urlencode

from stream_app.files.formats import overland
from stream_app.files.records import member
from stream_app.gateway import owntracks
from stream_app.gateway.protocol import Instructions, Item, Phone, Post, Protocol, as_item, check_count, parse_json


def read(post: Post) -> list[Item]:
    batch = parse_json(post.body)
    if type(features := member(batch, "locations")) is not list:
        return [owntracks.read_message(batch, post)]
    check_count(features)
    return list(map(as_item, overland.parse(batch), features))


def instructions(phone: Phone) -> Instructions:
    url = f"{phone.url}/{phone.token}"  # the Android app sends no token of its own
    settings = {
        "Device ID": phone.device,
        "Continuous Tracking Mode": "Standard",
        "Desired Accuracy": "Best",
        "Logging Mode": "All Data",
        "Send Interval": "1 min",
    }
    link = f"overland://setup?{urlencode({'url': url, 'device_id': phone.device}, quote_via=quote)}"
    return Instructions("Overland", url, settings, link, "On an iPhone, scan to set the URL and the device ID.")


PROTOCOL = Protocol(read, b'{"result":"ok"}', instructions)
