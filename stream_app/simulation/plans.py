"""What travellers do with their days: trips in one or more modes, with stays between them."""

import math
from collections.abc import Callable, Iterator
from random import Random
from typing import TypeAlias

from stream_app.simulation.styles import Range

Stretch: TypeAlias = tuple[str, float]  # a style, and for how many seconds
Plan: TypeAlias = list[Stretch]


def between(random: Random, low: float, high: float) -> float:
    """Uniform in the logarithm, so that small values are the common ones."""
    return low * math.exp(random.random() * math.log(high / low))


def day(random: Random, duration_s: int, stay_s: Range) -> Plan:
    """Trips and stays for so long, beginning part of the way through a trip."""
    plan: Plan = []
    first = _trip(random)
    left_s = duration_s
    skip_s = 0.8 * random.random() * sum(length_s for _, length_s in first)
    for style, length_s in _life(random, first, stay_s):
        kept_s, skip_s = min(round(length_s - skip_s), left_s), max(skip_s - length_s, 0)
        if kept_s > 0:
            plan.append((style, kept_s))
            left_s -= kept_s
        if not left_s:
            break
    return plan


def _life(random: Random, first: Plan, stay_s: Range) -> Iterator[Stretch]:
    yield from first
    while True:
        yield "still", between(random, *stay_s)
        yield from _trip(random)


def _trip(random: Random) -> Plan:
    return random.choices(list(TRIPS), list(TRIPS.values()))[0](random)


def _maybe(random: Random, chance: float, style: str, low_s: float, high_s: float) -> Plan:
    return [(style, between(random, low_s, high_s))] if random.random() < chance else []


def _on_foot(random: Random) -> Plan:
    if random.random() < 0.07:
        return [*_maybe(random, 0.5, "walk", 60, 300), ("run", between(random, 600, 2400))]
    return [
        (random.choice(["walk", "walk", "stroll"]), between(random, 150, 1200)) for _ in range(random.randint(1, 3))
    ]


def _ride(random: Random) -> Plan:
    return [(random.choices(["bike", "ebike", "road_bike"], [7, 2.5, 0.5])[0], between(random, 300, 2400))]


def _by_bike(random: Random) -> Plan:
    return [*_maybe(random, 0.3, "walk", 40, 400), *_ride(random), *_maybe(random, 0.3, "walk", 40, 400)]


def _drive(random: Random) -> Plan:
    plan = _maybe(random, 0.6, "side_street", 30, 180)
    for _ in range(random.randint(1, 3)):
        style = random.choices(list(ROADS), list(ROADS.values()))[0]
        is_motorway = style in ("motorway", "cruise_control")
        plan += _maybe(random, 0.7 * is_motorway, "car", 60, 300)
        plan.append((style, between(random, 240, 2400 if is_motorway else 1200)))
    return [*plan, *_maybe(random, 0.6, "car", 60, 300), *_maybe(random, 0.6, "side_street", 30, 180)]


def _by_car(random: Random) -> Plan:
    return [*_maybe(random, 0.5, "walk", 40, 500), *_drive(random), *_maybe(random, 0.5, "walk", 40, 500)]


def _transit(random: Random) -> Plan:
    style = random.choices(list(TRANSIT), list(TRANSIT.values()))[0]
    if style in ("express_bus", "coach"):
        return [
            ("bus", between(random, 120, 600)),
            (style, between(random, 300, 1500)),
            ("bus", between(random, 60, 600)),
        ]
    if style in ("intercity", "fast_train"):
        return [(style, between(random, 1500, 6000))]
    return [(style, between(random, *((600, 3000) if style == "train" else (240, 2400))))]


def _by_transit(random: Random) -> Plan:
    access = random.choices([_ride, _drive, None], [1, 0.5, 12])[0]
    plan = access(random) if access else []
    for _ in range(random.choices([1, 2, 3], [6, 3, 1])[0]):
        plan += [*_maybe(random, 0.9, "walk", 40, 700), *_maybe(random, 0.85, "wait", 30, 290), *_transit(random)]
    return [*plan, ("walk", between(random, 60, 700))]


ROADS = {"car": 6, "congested": 2, "rural": 1, "ring_road": 3, "motorway": 2, "cruise_control": 1}
TRANSIT = {
    "bus": 42,
    "express_bus": 14,
    "coach": 4,
    "tram": 6,
    "metro": 22,
    "train": 9,
    "intercity": 7,
    "fast_train": 2,
}
TRIPS: dict[Callable[[Random], Plan], float] = {_on_foot: 10, _by_bike: 25, _by_car: 28, _by_transit: 40}
