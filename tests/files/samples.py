"""One small invented track, written in each format."""

import io
import json
import struct
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
from fitdecode.utils import compute_crc

START_S = 1_790_000_000  # 2026-09-21T14:13:20Z
TRACK = [(START_S + 60 * i, round(47.1 + i / 1000, 4), round(-8.2 - i / 1000, 4)) for i in range(12)]


def iso(seconds, zone=UTC):
    return datetime.fromtimestamp(seconds, zone).isoformat().replace("+00:00", "Z")


def points(fixes):
    return [
        (time / 1000, round(lat, 6), round(lon, 6)) for time, lat, lon in fixes.rows[["time", "lat", "lon"]].tolist()
    ]


def table(row="{iso},{lat},{lon}", header="time,lat,lon", track=TRACK):
    rows = [
        row.format(i=i, s=s, iso=iso(s), when=datetime.fromtimestamp(s, UTC), lat=lat, lon=lon)
        for i, (s, lat, lon) in enumerate(track)
    ]
    return "\n".join([header, *rows]) + "\n"


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def gpx(*tracks, version="1/1", more=""):
    def trk(track):
        inner = "".join(f'<trkpt lat="{y}" lon="{x}"><time>{iso(s)}</time>{more}</trkpt>\n' for s, y, x in track)
        return f"<trk><trkseg></trkseg><trkseg>{inner}</trkseg></trk>"

    return (
        f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/{version}" xmlns:v="urn:vendor">'
        f'<wpt lat="1" lon="2"><time>{iso(START_S)}</time></wpt>{"".join(map(trk, tracks or [TRACK]))}</gpx>'
    )


def fit(track=TRACK):
    """A record definition (time, latitude, longitude, speed), then the records. None is FIT's "invalid"."""
    body = struct.pack("<BBBHB", 0x40, 0, 0, 20, 4) + bytes([253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85, 6, 2, 0x84])
    for s, *position in track:
        semicircles = [0x7FFFFFFF if value is None else round(value * 2**31 / 180) for value in position]
        body += struct.pack("<BIiiH", 0, s - 631_065_600, *semicircles, 5000)
    content = struct.pack("<BBHI4s", 12, 0x10, 2100, len(body), b".FIT") + body
    return content + struct.pack("<H", compute_crc(content))


def parquet(records):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), sink, compression=None)
    return sink.getvalue()


def feature(lat, lon, **properties):
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": [lon, lat]}, "properties": properties}


def owntracks(s, lat, lon, **more):
    return {"_type": "location", "tst": s, "lat": lat, "lon": lon, **more}


def overland(track):
    return {"locations": [feature(lat, lon, timestamp=iso(s), speed=-1, device_id="") for s, lat, lon in track]}


def rec(messages):
    return "".join(f"{iso(START_S)}\t*                 \t{json.dumps(message)}\n" for message in messages)


def google_record(s, lat, lon, **more):
    return {"latitudeE7": round(lat * 1e7), "longitudeE7": round(lon * 1e7) % 2**32, "timestamp": iso(s), **more}


def android_path(track):
    path = [{"point": f"{lat}°, {lon}°", "time": iso(s)} for s, lat, lon in track]
    return {"startTime": iso(START_S), "timelinePath": path}


def ios_path(track):
    path = [
        {"point": f"geo:{lat},{lon}", "durationMinutesOffsetFromStartTime": str((s - START_S) // 60)}
        for s, lat, lon in track
    ]
    return {"startTime": "2026-09-21T16:13:20.000+02:00", "timelinePath": path}


PLT_HEADER = "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0"
VISIT = {"startTime": iso(START_S), "visit": {"topCandidate": {"placeLocation": "geo:1.0,2.0"}}}
FLAT = [{"time": iso(s), "lat": lat, "lon": lon} for s, lat, lon in TRACK]
FEATURES = [feature(lat, lon, time=iso(s)) for s, lat, lon in TRACK]
FILES = {
    "1.1.gpx": gpx(),
    "1.0.gpx": gpx(version="1/0"),
    "blank-first.gpx": "\n " + gpx(),
    "a.fit": fit(),
    "chained.fit": fit(TRACK[:5]) + fit(TRACK[5:]),
    "a.csv": table(),
    "a.parquet": parquet(FLAT),
    "a.plt": table("{lat},{lon},0,-777,46286.5,{when:%Y-%m-%d,%H:%M:%S}", PLT_HEADER),
    "a.jsonl": json_lines(FLAT),
    "arrays.jsonl": json_lines([FLAT[:5], FLAT[5:]]),
    "array.json": json.dumps(FLAT, indent=1),
    "a-record-a-line.json": "[\n" + ",\n".join(map(json.dumps, FLAT)) + "\n]",
    "a.geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "a.geojsonl": json_lines(FEATURES),
    "a.rec": rec(owntracks(*fix) for fix in TRACK),
    "spaces.rec": rec(owntracks(*fix) for fix in TRACK).replace("\t", " "),
    "owntracks.jsonl": json_lines(owntracks(*fix) for fix in TRACK),
    "overland.json": json.dumps({"current": FEATURES[0], **overland(TRACK)}, indent=2),
    "overland.jsonl": json_lines([overland(TRACK[:5]), overland(TRACK[5:])]),
    "Records.json": json.dumps({"locations": [google_record(*fix) for fix in TRACK]}, indent=2),
    "android.json": json.dumps({"semanticSegments": [VISIT, android_path(TRACK)]}, indent=2, ensure_ascii=False),
    "ios.json": json.dumps([VISIT, ios_path(TRACK)], indent=2),
}
