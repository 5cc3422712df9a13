"""Each app's requests for a list of fixes (time in seconds, lat, lon), as keywords for httpx."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

ACCURACY_M, SPEED_MPS = 12, 5


def iso(time_s, timespec="seconds"):
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def owntracks(token, fixes, speed=SPEED_MPS):
    for time, lat, lon in fixes:
        message = {"_type": "location", "lat": lat, "lon": lon, "tst": time, "acc": ACCURACY_M, "tid": "k7"}
        message |= {"vel": round(3.6 * speed)} if speed else {}
        yield {"method": "POST", "url": "/ingest/owntracks", "json": message, "auth": ("typed-in", token)}


def feature(time, lat, lon, speed=SPEED_MPS, **more):
    properties = {"timestamp": iso(time), "speed": speed or -1, "horizontal_accuracy": ACCURACY_M, "motion": []}
    geometry = {"type": "Point", "coordinates": [lon, lat]}
    return {"type": "Feature", "geometry": geometry, "properties": properties | more}


def overland(token, fixes, speed=SPEED_MPS):
    for start in range(0, len(fixes), 200):
        batch = {"locations": [feature(*fix, speed) for fix in fixes[start : start + 200]]}
        yield {"method": "POST", "url": "/ingest/overland", "json": batch, "headers": bearer(token)}


def _traccar_fields(time, lat, lon, speed):
    fields = {"id": "phone", "lat": lat, "lon": lon, "timestamp": time, "accuracy": ACCURACY_M, "batt": 64}
    return fields | ({"speed": speed * 1.943844} if speed else {})


def traccar_query(token, fixes, speed=SPEED_MPS):
    for fix in fixes:
        yield {"method": "POST", "url": f"/ingest/traccar/{token}", "params": _traccar_fields(*fix, speed)}


def traccar_form(token, fixes, speed=SPEED_MPS):
    for fix in fixes:
        yield {"method": "POST", "url": f"/ingest/traccar/{token}", "data": _traccar_fields(*fix, speed)}


def traccar_json(token, fixes, speed=SPEED_MPS):
    for time, lat, lon in fixes:
        coords = {"latitude": lat, "longitude": lon, "accuracy": ACCURACY_M, "speed": speed or -1, "heading": -1}
        location = {"timestamp": iso(time, "milliseconds"), "coords": coords, "is_moving": True}
        yield {
            "method": "POST",
            "url": f"/ingest/traccar/{token}",
            "json": {"device_id": "phone", "location": location},
        }


def osmand(token, fixes, speed=SPEED_MPS):
    for time, lat, lon in fixes:
        query = f"lat={lat}&lon={lon}&timestamp={time * 1000}&hdop={ACCURACY_M}.0&altitude=430&speed={speed or ''}"
        yield {"method": "GET", "url": f"/ingest/osmand/{token}?{query}"}


def gpslogger(token, fixes, speed=SPEED_MPS):
    for time, lat, lon in fixes:
        query = f"lat={lat}&lon={lon}&time={quote(iso(time, 'milliseconds'))}&acc={ACCURACY_M}.0&spd={speed or ''}"
        yield {"method": "GET", "url": f"/ingest/gpslogger/{token}?{query}"}


def gpslogger_body(token, fixes, speed=SPEED_MPS):
    for time, lat, lon in fixes:
        body = {"lat": str(lat), "lon": str(lon), "time": quote(iso(time)), "acc": ACCURACY_M, "spd": speed}
        yield {"method": "POST", "url": f"/ingest/gpslogger/{token}", "content": json.dumps(body)}


def plain(token, fixes, speed=SPEED_MPS):
    more = {"accuracy_m": ACCURACY_M, "speed_mps": speed}
    batch = [{"time": time, "lat": lat, "lon": lon, **more} for time, lat, lon in fixes]
    yield {"method": "POST", "url": "/ingest/json", "json": batch, "headers": bearer(token)}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


SENDERS = [owntracks, overland, traccar_query, traccar_json, traccar_form, osmand, gpslogger, gpslogger_body, plain]
