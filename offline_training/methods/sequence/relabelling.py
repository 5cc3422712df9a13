"""People often include the walk to a vehicle, or from it, in the ride's label. Left alone, that teaches not to cut."""

from collections.abc import Sequence

import numpy as np

from offline_training.methods.sequence.corpus import IDLE, column
from offline_training.modes import mode_code
from stream_app.engine.compiled import Array
from stream_app.engine.labelling import RIDES
from stream_app.engine.sequence import SequenceSegmenter
from stream_app.engine.sequence.recurrent import LAGS, recur

HEAD = 4
SHORTEST_WALK_S = 60  # in motion
BLOCK = 1 << 16


def relabel_walks(examples: Array, modes: Sequence[str], segmenter: SequenceSegmenter) -> None:
    """Label as `walk` the stretches at either end of a ride that a trained first pass takes for walking."""
    if "walk" not in modes or not len(examples):
        return
    walk, labels = modes.index("walk"), examples["mode"]
    on_foot = np.roll(_opinions(examples, segmenter), -LAGS[HEAD]) == walk
    opens = (np.diff(labels, prepend=-1) != 0) | (column(examples, "resumed") > 0)
    stretch = np.cumsum(opens | (on_foot != np.roll(on_foot, 1)))
    at_end = np.bincount(stretch, opens | np.roll(opens, -1)) > 0
    moving_s = np.bincount(stretch, examples["duration_s"] * (column(examples, "recent_speed") > IDLE + 0.3))
    rides = [code for code, mode in enumerate(modes) if mode_code(mode, RIDES) < len(RIDES)]
    labels[on_foot & np.isin(labels, rides) & (at_end & (moving_s > SHORTEST_WALK_S))[stretch]] = walk


def _opinions(examples: Array, segmenter: SequenceSegmenter) -> Array:
    states, opinions = np.zeros(1, segmenter.state), []
    for start in range(0, len(examples), BLOCK):
        features = examples["features"][start : start + BLOCK].astype("f4")
        opinions.append(
            recur(segmenter.network, features, np.zeros(len(features), "i4"), states)[:, HEAD, :-1].argmax(1)
        )
    return np.concatenate(opinions)
