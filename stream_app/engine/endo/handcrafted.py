"""Zheng's features, which Endo et al. join to the deep ones. MoISP's Table 1 has them all."""

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.method import Pieces
from stream_app.engine.moisp.features import NAMES, motion_features, on_sphere

BASIC = (
    "distance_m",
    "mean_speed",
    "speed_expectation",
    "speed_variance",
    *(f"{series}_{rank}" for series in ("speed", "acceleration") for rank in ("max", "second_max", "third_max")),
)
ADVANCED = ("speed_change_rate", "stop_rate", "heading_change_rate")
HANDCRAFTED = (*BASIC, *ADVANCED)
_COLUMNS = np.array([NAMES.index(name) for name in HANDCRAFTED])


def handcrafted_features(pieces: Pieces) -> Array:
    """The columns of `HANDCRAFTED`, as logarithms, since each spans orders of magnitude."""
    features: Array = np.log1p(motion_features(pieces, on_sphere(pieces)).take(_COLUMNS, axis=1))
    return features
