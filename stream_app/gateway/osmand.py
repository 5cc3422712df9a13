"""OsmAnd's online tracking: a URL template, in which `hdop` is the accuracy in metres."""

from stream_app.files.records import make_fix
from stream_app.gateway.protocol import INTERVAL_S, Instructions, Item, Phone, Post, Protocol, as_item, parse_fields

TEMPLATE = "lat={0}&lon={1}&timestamp={2}&hdop={3}&altitude={4}&speed={5}"


def read(post: Post) -> list[Item]:
    fields = parse_fields(post)
    get = fields.get
    fix = make_fix(
        get("timestamp"), get("lat"), get("lon"), accuracy_m=get("hdop"), speed_mps=get("speed"), device=get("id")
    )
    return [as_item(fix, fields)]


def instructions(phone: Phone) -> Instructions:
    settings = {
        "Trip recording": "Online tracking on",
        "Tracking interval": f"{INTERVAL_S} s",
        "Time buffer": "the longest",
    }
    return Instructions("OsmAnd", f"{phone.url}/{phone.token}?{TEMPLATE}", settings)


PROTOCOL = Protocol(read, b"{}", instructions)
