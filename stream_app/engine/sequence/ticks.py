"""Turns a track's steps into ticks: a row of motion features for every ten seconds that hold a fix.

Speeds are measured over *strides* of at least 2.5 s, so that fast sampling does not turn noise into motion. No
feature knows where on Earth the track is, which way it points, or left from right.
"""

import math

import numpy as np

from stream_app.engine.compiled import Array, Record, kernel
from stream_app.engine.geo import offset_m, seconds
from stream_app.engine.limits import TRIP_GAP_S
from stream_app.engine.method import Nature, Pieces, Signal

TICK_MS = 10_000
STRIDE_S = 2.5
HALTED_MPS = 0.7
ROLLING_M = 40  # a halt is over after this far

FEATURES = np.dtype(
    [
        (name, "f4")
        for name in (
            *("duration", "stride", "distance", "accuracy", "has_accuracy", "frozen", "resumed", "new_trip"),
            *("speed", "linear_speed", "slowest", "fastest", "latest", "detour", "gain", "relative_gain"),
            *("acceleration", "braking", "jerk", "swerve", "sideways", "turn", "fine_turn", "same_turn"),
            *("recent_speed", "recent_straightness", "lasting_speed", "lasting_straightness"),
            *("halted", "halt", "run", "last_halt", "last_run"),
        )
    ]
)
FEATURE_COUNT = FEATURES.itemsize // 4
TICK = np.dtype([("step", "i8"), ("start", "i8"), ("end", "i8"), ("slot", "i4"), ("resumed", "?")], align=True)

_VELOCITY = np.dtype([("east", "f4"), ("north", "f4"), ("speed", "f4")])
_SUMS = np.dtype(
    [
        (name, "f4")
        for name in (
            *("strides", "east_m", "north_m", "path_m", "halted_s", "slowest", "fastest"),
            *("acceleration", "braking", "jerk", "swerve", "sideways"),
        )
    ]
)
MOTION = np.dtype(
    [
        ("time", "i8"),  # with lat and lon, where the last stride ended
        ("lat", "f8"),
        ("lon", "f8"),
        ("start_ms", "i8"),  # of the open tick
        ("due_ms", "i8"),
        ("sums", _SUMS),  # over the open tick's strides
        ("stride", _VELOCITY),
        ("tick", _VELOCITY),
        ("recent", _VELOCITY),  # fading means over half a minute, and over three minutes
        ("lasting", _VELOCITY),
        *(
            (name, "f4")
            for name in ("stride_s", "acceleration", "turn", "halt_s", "run_m", "last_halt_s", "last_run_m")
        ),
        ("broken", "?"),
    ],
    align=True,
)


def ticks_of(steps: Array, states: Array) -> tuple[Array, Array]:
    """Rows of `TICK`, and a matrix of their features. `states[step.slot].motion` is a `MOTION`."""
    ticks, features = np.empty(len(steps), TICK), np.empty(len(steps), FEATURES)
    count = _follow(steps, states, ticks, features)
    return ticks[:count], _matrix(features[:count])


def ticks_of_pieces(pieces: Pieces) -> tuple[Array, Array, Array]:
    """The same for each piece on its own, and bounds: piece `i` has the ticks from `bounds[i]` to `bounds[i + 1]`."""
    rows, room = pieces.rows, (pieces.rows["stop"] - pieces.rows["first"]).sum()
    ticks, features, bounds = np.empty(room, TICK), np.empty(room, FEATURES), np.zeros(len(rows) + 1, "i8")
    _follow_pieces(pieces, np.zeros(len(rows), MOTION), ticks, features, bounds)
    return ticks[: bounds[-1]], _matrix(features[: bounds[-1]]), bounds


def _matrix(features: Array) -> Array:
    return features.view("f4").reshape(len(features), FEATURE_COUNT)


@kernel
def _follow_pieces(pieces: Pieces, motions: Array, ticks: Array, features: Array, bounds: Array) -> None:
    count = 0
    for i in range(len(motions)):
        piece, motion = pieces.rows[i], motions[i]
        for point in range(piece.first, piece.stop):
            motion.broken = piece.nature == Nature.SILENCE
            if _advance(motion, pieces.points[point], ticks[count], features[count]) and point > piece.first:
                ticks[count].slot = piece.slot
                count += 1
        bounds[i + 1] = count


@kernel
def _follow(steps: Array, states: Array, ticks: Array, features: Array) -> int:
    count = 0
    for i in range(len(steps)):
        step = steps[i]
        motion = states[step.slot].motion
        if step.signal == Signal.BREAK:
            motion.broken = True
        elif _advance(motion, step, ticks[count], features[count]):
            ticks[count].step, ticks[count].slot = i, step.slot
            count += 1
    return count


@kernel
def _advance(motion: Record, fix: Record, tick: Record, features: Record) -> bool:
    """Take a fix. If it ends a tick, fill in `tick` and `features` and return True."""
    elapsed_s = seconds(motion, fix)
    if elapsed_s < STRIDE_S and not motion.broken:
        return False
    new_trip = elapsed_s >= TRIP_GAP_S
    if new_trip:
        _forget(motion, fix)
    _stride(motion, fix, min(elapsed_s, TRIP_GAP_S))
    tick.resumed = new_trip or motion.broken
    if fix.time < motion.due_ms and not tick.resumed:
        return False
    tick.start, tick.end = motion.start_ms, fix.time
    features.resumed, features.new_trip, features.frozen = tick.resumed, new_trip, motion.stride.speed == 0
    features.has_accuracy = fix.accuracy_m > 0
    features.accuracy = math.log(max(fix.accuracy_m, 15) / 15) / 2  # phones disagree about anything finer
    _describe(motion, min((tick.end - tick.start) / 1000, TRIP_GAP_S), features)
    motion.due_ms = fix.time + TICK_MS - (0 if tick.resumed else (fix.time - motion.due_ms) % TICK_MS)
    motion.start_ms, motion.broken = fix.time, False
    _clear(motion.sums)
    return True


@kernel
def _forget(motion: Record, fix: Record) -> None:
    motion.lat, motion.lon = fix.lat, fix.lon
    motion.acceleration = motion.turn = motion.halt_s = motion.run_m = motion.last_halt_s = motion.last_run_m = 0
    for velocity in (motion.stride, motion.tick, motion.recent, motion.lasting):
        velocity.east = velocity.north = velocity.speed = 0
    _clear(motion.sums)


@kernel
def _clear(sums: Record) -> None:
    sums.strides = sums.east_m = sums.north_m = sums.path_m = sums.halted_s = sums.fastest = 0
    sums.acceleration = sums.braking = sums.jerk = sums.swerve = sums.sideways = 0
    sums.slowest = math.inf


@kernel
def _stride(motion: Record, fix: Record, elapsed_s: float) -> None:
    east_m, north_m = offset_m(motion, fix)
    length_m = math.sqrt(east_m * east_m + north_m * north_m)
    east, north, speed = east_m / elapsed_s, north_m / elapsed_s, length_m / elapsed_s
    sums, before = motion.sums, motion.stride
    between_s = (elapsed_s + motion.stride_s) / 2
    acceleration = (speed - before.speed) / between_s
    swerve = math.sqrt(max(2 * (speed * before.speed - east * before.east - north * before.north), 0))
    sums.strides += 1
    sums.east_m += east_m
    sums.north_m += north_m
    sums.path_m += length_m
    sums.slowest, sums.fastest = min(sums.slowest, speed), max(sums.fastest, speed)
    sums.acceleration, sums.braking = max(sums.acceleration, acceleration), max(sums.braking, -acceleration)
    sums.jerk += abs(acceleration - motion.acceleration)
    sums.swerve += swerve / (speed + before.speed + 0.3)
    sums.sideways = max(sums.sideways, swerve / between_s)
    _count_halts(motion, elapsed_s, length_m)
    before.east, before.north, before.speed = east, north, speed
    motion.time, motion.lat, motion.lon = fix.time, fix.lat, fix.lon
    motion.stride_s, motion.acceleration = elapsed_s, acceleration


@kernel
def _count_halts(motion: Record, elapsed_s: float, length_m: float) -> None:
    """The length and spacing of halts tell stations from traffic lights."""
    if length_m < HALTED_MPS * elapsed_s:
        if not motion.halt_s:
            motion.last_run_m = motion.run_m
        motion.sums.halted_s += elapsed_s
        motion.halt_s += elapsed_s
        motion.run_m = 0
    else:
        motion.run_m += length_m
        if motion.halt_s and motion.run_m > ROLLING_M:
            motion.last_halt_s, motion.halt_s = motion.halt_s, 0


@kernel
def _describe(motion: Record, duration_s: float, out: Record) -> None:
    sums, before = motion.sums, motion.tick
    east, north = sums.east_m / duration_s, sums.north_m / duration_s
    speed = math.sqrt(east * east + north * north)
    turn = math.atan2(before.east * north - before.north * east, before.east * east + before.north * north + 1e-3)
    out.duration, out.stride = math.log(duration_s / 10) / 2, math.log(duration_s / sums.strides / 5) / 2
    out.distance = _scaled(speed * duration_s, 50) / 2
    out.speed, out.linear_speed = _scaled(speed, 1) - 1.5, min(speed, 60) / 12
    out.slowest, out.fastest = _scaled(sums.slowest, 1) - 1.5, _scaled(sums.fastest, 1) - 1.5
    out.latest = _scaled(motion.stride.speed, 1) - 1.5
    out.detour = _scaled(max(sums.path_m / duration_s - speed, 0), 0.2)
    out.gain = math.copysign(_scaled(abs(speed - before.speed), 1), speed - before.speed)
    out.relative_gain = _scaled(abs(speed - before.speed) / (speed + before.speed + 0.5), 0.02) / 2
    out.acceleration, out.braking = _scaled(sums.acceleration, 0.3), _scaled(sums.braking, 0.3)
    out.jerk, out.swerve = _scaled(sums.jerk / sums.strides, 0.15), _scaled(sums.swerve / sums.strides, 0.05)
    out.sideways, out.turn, out.fine_turn = _scaled(sums.sideways, 0.3), abs(turn), _scaled(abs(turn), 0.01) / 3
    out.same_turn = 2 * turn * motion.turn / (turn * turn + motion.turn * motion.turn + 1e-4)
    out.recent_speed, out.recent_straightness = _fade(motion.recent, east, north, speed, duration_s / 30)
    out.lasting_speed, out.lasting_straightness = _fade(motion.lasting, east, north, speed, duration_s / 180)
    out.halted = sums.halted_s / duration_s
    out.halt, out.last_halt = _scaled(min(motion.halt_s, 900), 20) / 2, _scaled(min(motion.last_halt_s, 900), 20) / 2
    out.run, out.last_run = _scaled(min(motion.run_m, 3e4), 200) / 2, _scaled(min(motion.last_run_m, 3e4), 200) / 2
    before.east, before.north, before.speed, motion.turn = east, north, speed, turn


@kernel
def _fade(mean: Record, east: float, north: float, speed: float, age: float) -> tuple[float, float]:
    """Update a fading mean velocity. Returns its net speed, and how straight the way has been."""
    share = age / (1 + age)
    mean.east += share * (east - mean.east)
    mean.north += share * (north - mean.north)
    mean.speed += share * (speed - mean.speed)
    net = math.sqrt(mean.east * mean.east + mean.north * mean.north)
    return _scaled(net, 0.5) - 2, _scaled(max(1 - net / (mean.speed + 0.01), 0), 0.01) / 2 - 1


@kernel
def _scaled(value: float, unit: float) -> float:
    """Linear below the unit and logarithmic above it."""
    return math.log(np.float32(1 + min(value / unit, 1000)))
