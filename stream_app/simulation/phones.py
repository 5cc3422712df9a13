"""What a phone makes of a true path: when it reports, and how wrongly."""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled
from stream_app.simulation.motion import UNDERGROUND
from stream_app.simulation.plans import between

SIGHT = np.dtype([("second", "i8"), ("east_m", "f8"), ("north_m", "f8"), ("accuracy_m", "f4")], align=True)
RECEIVER = np.dtype(
    [
        (name, "f8")
        for name in (
            *("east", "north", "smooth_east", "smooth_north"),  # the drift, in units of the phone's own
            *("mood", "trouble", "trouble_until"),  # the worse the mood, the larger the errors
            *("second", "moved"),  # now, and when the traveller last moved
        )
    ]
)
LOST, FROZEN, COARSE, ECHO = 1, 2, 3, 4  # spells of trouble


class Phone(NamedTuple):
    """A phone's habits. The default is a good receiver that reports every second."""

    interval_s: float = 1
    irregularity: float = 0  # of the interval, as a share of it
    distance_filter_m: float = 0  # reports only after moving this far
    drift_m: float = 2.5  # the error that changes slowly
    drift_s: float = 40
    smoothing_s: float = 3  # of the drift, by the receiver's own filter
    jitter_m: float = 0.3  # the error that is new with each fix
    moodiness: float = 0  # how much the errors' size changes over the minutes
    staleness_s: float = 0  # a position is up to this much older than its time
    holds_still: bool = False  # repeats its position at rest
    repeat_share: float = 0  # of fixes that send the last position again
    outlier_share: float = 0  # of fixes that land far away
    gaps_per_hour: float = 0
    freezes_per_hour: float = 0
    echoes_per_hour: float = 0  # spells among tall buildings
    wifi_share: float = 0  # of the time, when positions come from Wi-Fi and masts
    mast_m: float = 900  # between masts
    sleeps_after_s: float = math.inf  # at rest; it then wakes a few hundred metres on
    locates_underground: bool = False  # from Wi-Fi and masts; otherwise tunnels are silent
    reports_accuracy: bool = True


CLEAN = Phone()
EXACT = Phone(drift_m=0, jitter_m=0.01)
NASTY = Phone(
    interval_s=5,
    irregularity=0.5,
    drift_m=8,
    jitter_m=3,
    repeat_share=0.2,
    outlier_share=0.005,
    gaps_per_hour=2,
    freezes_per_hour=2,
    echoes_per_hour=4,
    wifi_share=0.1,
    locates_underground=True,
)


def everyday_phone(random: Random) -> Phone:
    """A tracker app with sensible settings."""
    return Phone(
        interval_s=random.choice([1, 2, 5, 5, 10, 15]),
        drift_m=between(random, 2, 6),
        jitter_m=between(random, 0.2, 1.5),
        outlier_share=0.0005,
        echoes_per_hour=1,
    )


def any_phone(random: Random) -> Phone:
    """Anything from a dedicated logger to a phone that saves its battery at all costs."""

    def sometimes(chance: float, low: float, high: float) -> float:
        return between(random, low, high) if random.random() < chance else 0

    if random.random() < 0.03:  # snapped to a map, or drawn
        return EXACT._replace(interval_s=random.choice([1, 2, 5, 10, 30]), reports_accuracy=random.random() < 0.5)
    is_logger = random.random() < 0.5
    return Phone(
        interval_s=random.choice([1, 1, 1, 2, 2, 2, 3, 5, 5, 5, 10, 15, 20, 30, 30, 30, 60, 90]),
        irregularity=sometimes(0.5, 0.05, 0.8),
        distance_filter_m=sometimes(0.25, 3, 60),
        drift_m=between(random, 0.7, 10),
        drift_s=between(random, 15, 150),
        smoothing_s=between(random, 1, 15),
        jitter_m=between(random, 0.02, 1.5),
        moodiness=random.uniform(0, 0.7),
        staleness_s=sometimes(0.3, 0.05, 2),
        holds_still=random.random() < 0.25,
        mast_m=between(random, 400, 2500),
        repeat_share=sometimes(0.15, 0.02, 0.5),
        outlier_share=sometimes(0.4, 0.0002, 0.005),
        gaps_per_hour=sometimes(0.7, 0.3, 6),
        freezes_per_hour=sometimes(0.2, 0.3, 4),
        echoes_per_hour=sometimes(0.8, 0.5, 8),
        wifi_share=0 if is_logger else min(sometimes(0.45, 0.03, 1.5), 1),
        sleeps_after_s=sometimes(0.3, 60, 400) or math.inf,
        locates_underground=not is_logger and random.random() < 0.85,
        reports_accuracy=not is_logger and random.random() < 0.85,
    )


HABITS = np.dtype([(name, "f8") for name in Phone._fields])


@compiled
def observe(path: Array, habits: Array) -> Array:
    """The `SIGHT`s that a phone reports. Goes on with the random numbers of `travel`."""
    return _observe(path, habits[0], np.zeros(1, RECEIVER))


@compiled
def _observe(path: Array, phone: Record, receivers: Array) -> Array:
    receiver = receivers[0]
    sights = np.empty(len(path), SIGHT)
    count = second = 0
    while second < len(path):
        pose, sight, last = path[second], sights[count], sights[max(count - 1, 0)]
        _pass_time(receiver, phone, second, pose)
        if _locate(sight, pose, receiver, phone):
            _age(sight, path, second, phone.staleness_s * np.random.random())
            is_held = phone.holds_still and second - receiver.moved > 2
            if count and (is_held or receiver.trouble == FROZEN or np.random.random() < phone.repeat_share):
                sights[count] = last
            sight.second = second
            moved_m = math.hypot(sight.east_m - last.east_m, sight.north_m - last.north_m)
            count += not count or moved_m >= phone.distance_filter_m
        second += max(round(phone.interval_s * math.exp(phone.irregularity * np.random.uniform(-1, 1))), 1)
        if second - phone.interval_s - receiver.moved > phone.sleeps_after_s:
            second = _wake(path, second, pose)
            receiver.moved = second
    return sights[:count]


@compiled
def _age(sight: Record, path: Array, second: int, age_s: float) -> None:
    now, before = path[second], path[max(second - 1, 0)]
    sight.east_m -= age_s * (now.east_m - before.east_m)
    sight.north_m -= age_s * (now.north_m - before.north_m)


@compiled
def _wake(path: Array, second: int, asleep: Record) -> int:
    fence_m = np.random.uniform(40, 350)
    while second < len(path):
        if math.hypot(path[second].east_m - asleep.east_m, path[second].north_m - asleep.north_m) > fence_m:
            break
        second += 1
    return second


@compiled
def _wander(value: float, size: float, age: float) -> float:
    """A step of a random process that keeps to about this size, and forgets in an age of one."""
    kept = math.exp(-age)
    return kept * value + size * math.sqrt(1 - kept * kept) * np.random.randn()


@compiled
def _pass_time(receiver: Record, phone: Record, second: int, pose: Record) -> None:
    elapsed_s, receiver.second = second - receiver.second, second
    receiver.mood = _wander(receiver.mood, 1.0, elapsed_s / 150)
    size = min(pose.cover, 4) * math.exp(phone.moodiness * receiver.mood) * (3 if receiver.trouble == ECHO else 1)
    receiver.east = _wander(receiver.east, size, elapsed_s / phone.drift_s)
    receiver.north = _wander(receiver.north, size, elapsed_s / phone.drift_s)
    share = 1 - math.exp(-elapsed_s / phone.smoothing_s)
    receiver.smooth_east += share * (receiver.east - receiver.smooth_east)
    receiver.smooth_north += share * (receiver.north - receiver.smooth_north)
    if pose.speed_mps > 0.3:
        receiver.moved = second
    if second < receiver.trouble_until:
        return
    receiver.trouble = COARSE if phone.wifi_share >= 1 else 0
    shielded = max(min(pose.cover, 4) - 1.8, 0) if phone.locates_underground else 0  # indoors, or behind coated glass
    draw = np.random.random() * 3600 / max(elapsed_s, 1)
    for trouble, per_hour, mean_s in (
        (LOST, phone.gaps_per_hour * min(pose.cover, 4), 20.0 if np.random.random() < 0.6 else 110.0),
        (FROZEN, phone.freezes_per_hour, 40.0),
        (ECHO, phone.echoes_per_hour, 50.0),
        (COARSE, 30 * phone.wifi_share / max(1 - phone.wifi_share, 0.02) + 60 * shielded, 120.0),
    ):
        draw -= per_hour
        if draw < 0:
            receiver.trouble, receiver.trouble_until = trouble, second + np.random.exponential(mean_s)
            return


@compiled
def _locate(sight: Record, pose: Record, receiver: Record, phone: Record) -> bool:
    """Fill in where the phone thinks it is, if it knows."""
    underground = pose.cover == UNDERGROUND
    if receiver.trouble == LOST or (underground and not phone.locates_underground):
        return False
    if underground or receiver.trouble == COARSE:
        by_mast = pose.speed_mps > (3 if underground else 12 - 6 * receiver.mood) or receiver.mood > 1.3
        error_m = _snap(sight, pose, phone.mast_m if by_mast else 30 + 6 * pose.speed_mps)
    else:
        cover = pose.cover * (3 if receiver.trouble == ECHO else 1)
        sight.east_m = pose.east_m + phone.drift_m * receiver.smooth_east
        sight.north_m = pose.north_m + phone.drift_m * receiver.smooth_north
        jitter_m = cover * phone.jitter_m * math.exp(phone.moodiness * receiver.mood)
        if np.random.random() < phone.outlier_share:
            jitter_m = 30 * 100 ** np.random.random()
        sight.east_m += jitter_m * np.random.randn()
        sight.north_m += jitter_m * np.random.randn()
        error_m = max(1.5 * cover * phone.drift_m, 3)
    sight.accuracy_m = round(error_m * np.random.uniform(0.7, 1.4)) if phone.reports_accuracy else np.nan
    return True


@compiled
def _snap(sight: Record, pose: Record, spacing_m: float) -> float:
    """Report the nearest of a scattering of transmitters. Returns the accuracy that is claimed."""
    spacing_m = 2.0 ** round(math.log2(spacing_m))
    column, row = round(pose.east_m / spacing_m), round(pose.north_m / spacing_m)
    sight.east_m = spacing_m * (column + 0.45 * math.sin(12.9898 * column + 78.233 * row))
    sight.north_m = spacing_m * (row + 0.45 * math.sin(39.346 * column + 11.135 * row))
    if spacing_m < 300 and np.random.random() < 0.7:
        sight.east_m += 0.1 * spacing_m * np.random.randn()
        sight.north_m += 0.1 * spacing_m * np.random.randn()
    return 0.6 * spacing_m
