"""Messages as a worker publishes them."""

import time

from stream_app.engine.events import LineString, Live, Point, Segment
from stream_app.engine.trips import identify, moment
from stream_app.simulation import START_MS
from stream_app.wire import Message, Rejected, encode


def segment(user, minute, mode="walk", *, revision=1, metres=1000, minutes=10, device="", closed_by="mode_change"):
    start_ms, here = START_MS + 60_000 * minute, (8.5 + minute % 100 / 1000, 47.37)
    event = Segment(
        id=identify("segment", (user, device), start_ms),
        revision=revision,
        user=user,
        device=device,
        trip_id=None if mode == "still" else "trip",
        mode=mode,
        confidence=0.9,
        probabilities=None,
        start=moment(start_ms),
        end=moment(start_ms + 60_000 * minutes),
        duration_s=60 * minutes,
        distance_m=metres,
        fix_count=100,
        closed_by=closed_by,
        model="test",
        geometry=Point(here) if mode == "still" else LineString([here, (here[0] + 0.01, 47.38)]),
    )
    return Message("segments", user.encode(), encode(event))


def live(user, mode="bus", *, lat=47.37, lon=8.54, device=""):
    now = moment(int(time.time() * 1000))
    event = Live(user=user, device=device, time=now, lat=lat, lon=lon, mode=mode, confidence=0.8)
    return Message("live", user.encode(), encode(event))


def rejected(user, detail="time is in the future", payload='{"device":"pocket"}'):
    event = Rejected(reason="future_time", detail=detail, partition=0, offset=0, key=user, payload=payload)
    return Message("rejected", user.encode(), encode(event))
