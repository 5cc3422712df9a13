"""The tracker apps, by the name of their route."""

from stream_app.gateway import gpslogger, osmand, overland, owntracks, traccar
from stream_app.gateway.protocol import Instructions, Phone

APPS = {
    "owntracks": owntracks.PROTOCOL,
    "overland": overland.PROTOCOL,
    "traccar": traccar.PROTOCOL,
    "osmand": osmand.PROTOCOL,
    "gpslogger": gpslogger.PROTOCOL,
}


def instructions(base_url: str, token: str, device: str) -> dict[str, Instructions]:
    return {name: app.instructions(Phone(f"{base_url}/ingest/{name}", token, device)) for name, app in APPS.items()}
