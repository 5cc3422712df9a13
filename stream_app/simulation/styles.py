"""How each kind of traveller or vehicle moves. Every stretch of a journey draws its own values from these ranges."""

from typing import NamedTuple, TypeAlias

import numpy as np

Range: TypeAlias = tuple[float, float]
NEVER: Range = (0, 0)


class Style(NamedTuple):
    mode: str
    cruise_mps: Range
    acceleration_mps2: Range
    block_m: Range  # between junctions
    turn_chance: Range  # at a junction, like the next
    light_chance: Range
    light_s: Range = (12, 65)  # the mean wait
    corner_mps: Range = (3, 6)
    bend_radius_m: Range = (300, 5000)
    unevenness: Range = (0.08, 0.25)  # of the pace, from block to block
    wobble: Range = (0.03, 0.2)  # of the pace, within a block
    wobble_s: Range = (8, 35)
    station_m: Range = NEVER  # between stops for passengers
    dwell_s: Range = NEVER
    skip_chance: Range = NEVER  # of passing a stop
    jam_share: Range = NEVER  # of blocks; ranges that start below zero are often zero
    tunnel_share: Range = NEVER
    cover: Range = (0.8, 1.3)  # how much worse the reception is than in the open


_walk = Style(
    "walk",
    cruise_mps=(0.9, 1.65),
    acceleration_mps2=(0.5, 1),
    block_m=(25, 200),
    turn_chance=(0.2, 0.7),
    light_chance=(0.02, 0.25),
    light_s=(8, 40),
    corner_mps=(1, 2),
    bend_radius_m=(40, 400),
    unevenness=(-0.02, 0.12),
    wobble=(-0.03, 0.18),
    cover=(0.9, 1.8),
)
_bike = Style(
    "bike",
    cruise_mps=(2.2, 5.5),
    acceleration_mps2=(0.25, 0.8),
    block_m=(70, 450),
    turn_chance=(0.1, 0.5),
    light_chance=(0.03, 0.35),
    light_s=(10, 40),
    corner_mps=(2, 4),
    bend_radius_m=(150, 2000),
    unevenness=(0.05, 0.22),
    wobble=(0.03, 0.17),
    cover=(0.8, 1.6),
)
_car = Style(
    "car",
    cruise_mps=(8.5, 18),
    acceleration_mps2=(0.9, 2.3),
    block_m=(150, 700),
    turn_chance=(0.12, 0.45),
    light_chance=(0.08, 0.45),
    corner_mps=(3.5, 7),
    jam_share=(-0.2, 0.35),
)
_motorway = _car._replace(
    cruise_mps=(19, 33),
    block_m=(800, 3000),
    turn_chance=(0, 0.15),
    light_chance=(-0.05, 0.02),
    light_s=(10, 40),
    corner_mps=(10, 18),
    bend_radius_m=(600, 5000),
    unevenness=(0.02, 0.15),
    wobble=(0.015, 0.12),
    jam_share=(-0.3, 0.15),
    tunnel_share=(-0.2, 0.05),
)
_bus = _car._replace(
    mode="bus",
    cruise_mps=(8, 16),
    acceleration_mps2=(0.5, 1.3),
    turn_chance=(0.05, 0.3),
    corner_mps=(3, 5.5),
    station_m=(250, 1100),
    dwell_s=(10, 35),
    skip_chance=(-0.2, 0.4),
    jam_share=(-0.2, 0.5),
    cover=(1, 1.7),
)
_train = Style(
    "rail",
    cruise_mps=(20, 42),
    acceleration_mps2=(0.35, 0.9),
    block_m=(1500, 5000),
    turn_chance=NEVER,
    light_chance=(-0.04, 0.04),
    bend_radius_m=(700, 12_000),
    unevenness=(0.01, 0.15),
    wobble=(0.002, 0.05),
    wobble_s=(30, 120),
    station_m=(2000, 12_000),
    dwell_s=(30, 90),
    skip_chance=(-0.3, 0.4),
    jam_share=(-0.2, 0.12),
    tunnel_share=(-0.2, 0.1),
    cover=(0.5, 3),
)
_metro = _train._replace(
    cruise_mps=(14, 25),
    acceleration_mps2=(0.6, 1.15),
    block_m=(700, 2500),
    bend_radius_m=(700, 6000),
    unevenness=(0.02, 0.1),
    station_m=(700, 3200),
    dwell_s=(22, 55),
    skip_chance=NEVER,
    jam_share=(-0.3, 0.08),
    tunnel_share=(-1, 1.3),
    cover=(0.6, 2.8),
)
_still = _walk._replace(mode="still", cruise_mps=NEVER, cover=(1, 4))

STYLES = {
    "still": _still,
    "wait": _still._replace(mode="walk", cover=(0.9, 1.8)),  # at a stop, for less long than a stay
    "walk": _walk,
    "stroll": _walk._replace(cruise_mps=(0.6, 1.2), block_m=(10, 70), light_chance=(0.1, 0.4), cover=(1, 2.5)),
    "run": _walk._replace(
        cruise_mps=(2.3, 3.6),
        light_chance=(-0.05, 0.04),
        light_s=(5, 20),
        corner_mps=(2.5, 4),
        unevenness=(0.01, 0.05),
        wobble=(0.01, 0.05),
    ),
    "bike": _bike,
    "ebike": _bike._replace(
        cruise_mps=(5, 7.8),
        acceleration_mps2=(0.5, 1.3),
        block_m=(100, 300),
        light_chance=(0.05, 0.5),
        unevenness=(0.02, 0.1),
        wobble=(0.01, 0.08),
    ),
    "road_bike": _bike._replace(cruise_mps=(6, 9), block_m=(300, 1500), light_chance=(0, 0.15), corner_mps=(3, 6)),
    "car": _car,
    "side_street": _car._replace(cruise_mps=(4.5, 10), block_m=(60, 250), turn_chance=(0.3, 0.7), light_s=(3, 15)),
    "congested": _car._replace(jam_share=(0.3, 0.8), turn_chance=(0.03, 0.3)),
    "avenue": _car._replace(
        cruise_mps=(10, 24),
        acceleration_mps2=(1.5, 6),
        block_m=(300, 1200),
        turn_chance=NEVER,
        light_chance=(-0.4, 1),
        bend_radius_m=(5000, 1e6),
        unevenness=(-0.1, 0.1),
        wobble=(-0.08, 0.08),
        jam_share=NEVER,
    ),
    "rural": _motorway._replace(
        cruise_mps=(14, 27),
        block_m=(400, 2000),
        turn_chance=(0.05, 0.3),
        light_chance=(0, 0.15),
        light_s=(5, 25),
        corner_mps=(4, 9),
        bend_radius_m=(200, 1500),
    ),
    "ring_road": _motorway._replace(
        cruise_mps=(12, 24),
        block_m=(400, 1500),
        corner_mps=(7, 13),
        unevenness=(0.1, 0.3),
        wobble=(0.06, 0.22),
        jam_share=(-0.2, 0.5),
    ),
    "motorway": _motorway,
    "cruise_control": _motorway._replace(
        cruise_mps=(24, 37),
        turn_chance=(-0.2, 0.05),
        light_chance=NEVER,
        bend_radius_m=(1000, 12_000),
        unevenness=(-0.05, 0.08),
        wobble=(-0.02, 0.04),
        jam_share=NEVER,
    ),
    "bus": _bus,
    "express_bus": _bus._replace(
        cruise_mps=(11, 21),
        block_m=(400, 1500),
        light_chance=(0, 0.2),
        bend_radius_m=(900, 5000),
        station_m=(800, 3000),
    ),
    "coach": _motorway._replace(
        mode="bus",
        cruise_mps=(18, 27),
        acceleration_mps2=(0.5, 1),
        unevenness=(0.02, 0.1),
        jam_share=(-0.3, 0.6),
        cover=(1, 1.7),
    ),
    "tram": _metro._replace(
        cruise_mps=(7, 15),
        block_m=(250, 800),
        turn_chance=(0.03, 0.2),
        light_chance=(0.05, 0.35),
        light_s=(10, 35),
        corner_mps=(2.5, 4.5),
        unevenness=(0.05, 0.2),
        station_m=(300, 750),
        dwell_s=(16, 35),
        tunnel_share=(-0.6, 0.3),
        cover=(1, 1.7),
    ),
    "metro": _metro,
    "rail": _train._replace(cruise_mps=(22, 36), station_m=(2000, 5000), tunnel_share=NEVER),  # for scripts
    "train": _train,
    "intercity": _train._replace(
        cruise_mps=(15, 45),
        acceleration_mps2=(0.07, 0.35),
        block_m=(1500, 8000),
        unevenness=(0.01, 0.35),
        wobble=(-0.02, 0.1),
        wobble_s=(80, 300),
        station_m=(12_000, 140_000),
        dwell_s=(60, 200),
    ),
    "fast_train": _train._replace(
        cruise_mps=(40, 80),
        acceleration_mps2=(0.2, 0.5),
        block_m=(4000, 12_000),
        bend_radius_m=(4000, 25_000),
        unevenness=(-0.05, 0.25),
        wobble=(-0.02, 0.02),
        station_m=(30_000, 250_000),
        dwell_s=(70, 150),
    ),
}

NUMBERS = {name: number for number, name in enumerate(STYLES)}
MANNER = np.dtype([(name, "f8") for name in Style._fields[1:]])  # one value from each range
RANGES = np.array([style[1:] for style in STYLES.values()], "f8")  # by style, field and end
