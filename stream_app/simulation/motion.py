"""Where a traveller truly is, second by second: blocks, corners, lights, jams, stations and tunnels."""

import math

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled
from stream_app.simulation.styles import MANNER

CITY_RADIUS_M = 6000  # beyond it, travellers turn towards the centre
UNDERGROUND = np.inf  # as a cover

STRETCH = np.dtype([("style", "i8"), ("duration_s", "i8"), ("halts", "?")], align=True)
POSE = np.dtype([("east_m", "f8"), ("north_m", "f8"), ("speed_mps", "f4"), ("cover", "f4")])
BODY = np.dtype(
    [
        (name, "f8")
        for name in (
            *("east_m", "north_m", "heading", "speed_mps"),
            *("pace_mps", "wobble", "curvature", "underground", "jammed"),  # of this block
            *("ahead_m", "exit_mps", "exit_turn", "exit_wait_s"),  # of its end
            *("station_m", "turning", "wait_s"),  # what is left of each
        )
    ]
)


@compiled
def travel(stretches: Array, ranges: Array, spread_m: float, seed: int) -> Array:
    """A `POSE` for each second, relative to the city's centre."""
    np.random.seed(seed)
    path = np.empty(stretches["duration_s"].sum() + 1, POSE)
    _trace(path, stretches, ranges, spread_m, np.zeros(1, BODY), np.zeros(1, MANNER))
    return path


@compiled
def _trace(path: Array, stretches: Array, ranges: Array, spread_m: float, bodies: Array, manners: Array) -> None:
    """Takes its records in arrays, because a record alone does not keep its memory alive."""
    body = bodies[0]
    body.east_m, body.north_m = spread_m * np.random.randn(), spread_m * np.random.randn()
    body.heading = 2 * math.pi * np.random.random()
    manner, values, second = manners[0], manners.view(np.float64), 0
    for stretch in stretches:
        for i in range(len(values)):
            values[i] = max(np.random.uniform(ranges[stretch.style, i, 0], ranges[stretch.style, i, 1]), 0)
        _set_out(body, manner)
        for left_s in range(stretch.duration_s, 0, -1):
            _record(path[second], body, manner)
            if manner.cruise_mps:
                _move(body, manner, (left_s - 1) * manner.acceleration_mps2 if stretch.halts else np.inf)
            second += 1
    _record(path[second], body, manner)


@compiled
def _record(pose: Record, body: Record, manner: Record) -> None:
    pose.east_m, pose.north_m, pose.speed_mps = body.east_m, body.north_m, body.speed_mps
    pose.cover = UNDERGROUND if body.underground else manner.cover


@compiled
def _set_out(body: Record, manner: Record) -> None:
    if not body.speed_mps and _is_far_out(body):
        body.heading = math.atan2(-body.north_m, -body.east_m) + np.random.uniform(-1, 1)
    body.station_m = manner.station_m * np.random.uniform(0.6, 1.4)
    body.wait_s = body.turning = 0
    body.underground = np.random.random() < manner.tunnel_share
    body.jammed = np.random.random() < manner.jam_share + (0.6 if manner.station_m > 10_000 else 0)  # over the points
    _enter_block(body, manner)


@compiled
def _is_far_out(body: Record) -> bool:
    return math.hypot(body.east_m, body.north_m) > CITY_RADIUS_M


@compiled
def _enter_block(body: Record, manner: Record) -> None:
    """Draw the road up to the next junction or stop, and what will happen there."""
    if np.random.random() < 0.4:  # jams and tunnels go on for a few blocks
        body.jammed = np.random.random() < manner.jam_share
        body.underground = np.random.random() < manner.tunnel_share
    body.pace_mps = manner.cruise_mps * math.exp(manner.unevenness * min(np.random.randn(), 1.0))
    body.curvature = np.random.randn() / manner.bend_radius_m * (0.15 if np.random.random() < 0.5 else 1.0)
    body.ahead_m = manner.block_m * np.random.uniform(0.3, 1.7)
    body.exit_mps, body.exit_turn, body.exit_wait_s = np.inf, 0, 0
    if body.jammed:
        body.pace_mps *= np.random.uniform(0.15, 0.6)
        body.ahead_m = body.pace_mps * np.random.uniform(8, 40) / min(manner.acceleration_mps2, 1)
    if manner.station_m and body.station_m < 1.2 * body.ahead_m:
        body.ahead_m, body.station_m = max(body.station_m, 20), manner.station_m * np.random.uniform(0.6, 1.4)
        if np.random.random() >= manner.skip_chance:
            body.exit_mps, body.exit_wait_s = 0, manner.dwell_s * math.exp(0.3 * np.random.randn())
        return
    body.station_m -= body.ahead_m
    if np.random.random() < manner.turn_chance * (0.3 if body.jammed else 1.0):
        body.exit_mps, body.exit_turn = manner.corner_mps, _turn(body)
    if body.jammed and np.random.random() < 0.4 * min(manner.acceleration_mps2, 1):
        body.exit_mps, body.exit_wait_s = 0, np.random.exponential(12)
    elif np.random.random() < manner.light_chance:
        body.exit_mps, body.exit_wait_s = 0, manner.light_s * np.random.uniform(0, 2)


@compiled
def _turn(body: Record) -> float:
    angle = math.pi / 2 if np.random.random() < 0.6 else np.random.uniform(0.3, 2.0)
    centre_is_left = body.east_m * math.sin(body.heading) > body.north_m * math.cos(body.heading)
    left_chance = (0.8 if centre_is_left else 0.2) if _is_far_out(body) else 0.5
    return angle if np.random.random() < left_chance else -angle


@compiled
def _move(body: Record, manner: Record, limit_mps: float) -> None:
    """One second."""
    if body.wait_s > 0:
        body.wait_s, body.speed_mps = body.wait_s - 1, 0
        return
    nudge = manner.wobble * math.sqrt(24 / manner.wobble_s) * (np.random.random() - 0.5)
    body.wobble += nudge - body.wobble / manner.wobble_s
    power = manner.acceleration_mps2 * max(1.15 - 0.7 * body.speed_mps / manner.cruise_mps, 0.3)
    braking, agility = 0.95 * manner.acceleration_mps2 + 0.2, min(0.3 * manner.acceleration_mps2, 0.4)
    wanted_mps = min(body.pace_mps * (1 + body.wobble), manner.corner_mps if body.turning else np.inf)
    speed_mps = body.speed_mps + min(max(agility * (wanted_mps - body.speed_mps), -braking), power)
    approach_mps = math.sqrt(body.exit_mps**2 + braking**2 + 2 * braking * body.ahead_m) - braking
    speed_mps = max(min(speed_mps, max(approach_mps, 0.5), limit_mps), body.speed_mps - 2.5 * braking, 0)
    sharpest = max(0.35, 1 - 0.2 * speed_mps) * min(1, 7 / max(speed_mps, 1), speed_mps)
    turn = min(max(body.turning, -sharpest), sharpest)
    body.speed_mps, body.turning = speed_mps, body.turning - turn
    body.heading += turn + body.curvature * speed_mps
    body.east_m += speed_mps * math.cos(body.heading)
    body.north_m += speed_mps * math.sin(body.heading)
    body.ahead_m -= speed_mps
    if body.ahead_m <= 0:
        body.wait_s, body.turning = body.exit_wait_s, body.turning + body.exit_turn
        _enter_block(body, manner)
