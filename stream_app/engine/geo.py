"""Geometry on the sphere, right at the poles and across the antimeridian."""

import math

from stream_app.engine.compiled import Record, kernel

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180
FLAT_DEGREES = 0.02  # within this, a plane is right to a tenth of a millimetre, and far quicker


@kernel
def metres(a: Record, b: Record) -> float:
    """The great-circle distance between two records with `lat` and `lon`."""
    if abs(b.lat - a.lat) + abs(b.lon - a.lon) < FLAT_DEGREES:
        east, north = offset_m(a, b)
        return math.sqrt(east * east + north * north)
    north = math.sin(math.radians(b.lat - a.lat) / 2)
    east = math.sin(math.radians(b.lon - a.lon) / 2)
    haversine = north * north + math.cos(math.radians(a.lat)) * math.cos(math.radians(b.lat)) * east * east
    return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(min(haversine, 1.0)))


@kernel
def seconds(a: Record, b: Record) -> float:
    """The time from `a` to `b`."""
    elapsed_s: float = (b.time - a.time) / 1000
    return elapsed_s


@kernel
def wrapped(degrees: float) -> float:
    """The same angle, from -180 up to 180."""
    return degrees - 360 * math.floor((degrees + 180) / 360)


@kernel
def offset_m(a: Record, b: Record) -> tuple[float, float]:
    """How far east and north `b` lies of a nearby `a`."""
    east = wrapped(b.lon - a.lon) * math.cos(math.radians((a.lat + b.lat) / 2))
    return east * METRES_PER_DEGREE, (b.lat - a.lat) * METRES_PER_DEGREE
