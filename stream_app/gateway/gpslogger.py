"""GPSLogger's custom URL: our template or its `%ALL`, in the query or in a body."""

from urllib.parse import unquote

from stream_app.files.records import make_fix
from stream_app.gateway.protocol import INTERVAL_S, Instructions, Item, Phone, Post, Protocol, as_item, parse_fields

TEMPLATE = "lat=%LAT&lon=%LON&time=%TIME&acc=%ACC&spd=%SPD"


def read(post: Post) -> list[Item]:
    fields = parse_fields(post)
    get = fields.get
    time = unquote(str(get("time") or get("timestamp")))  # the app URL-encodes it even inside JSON
    fix = make_fix(
        time, get("lat"), get("lon", get("longitude")), accuracy_m=get("acc"), speed_mps=get("spd"), device=get("id")
    )
    return [as_item(fix, fields)]


def instructions(phone: Phone) -> Instructions:
    settings = {"Log to custom URL": "on", "Logging interval": f"{INTERVAL_S} s", "Keep GPS on between fixes": "on"}
    return Instructions("GPSLogger", f"{phone.url}/{phone.token}?{TEMPLATE}", settings)


PROTOCOL = Protocol(read, b"{}", instructions)
