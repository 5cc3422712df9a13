"""Gives closed pieces their modes."""

from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array
from stream_app.engine.limits import FEWEST_POINTS, TOP_SPEED_MPS, TRIP_GAP_S
from stream_app.engine.method import Model, Nature, Pieces

FLIGHT_M = 150_000
FLIGHT_MPS = 42  # across a silence, which includes time on the ground
AIRBORNE_MPS = 110  # with fixes; faster than any train's average
TUNNEL_M, TUNNEL_MPS, TUNNEL_TOP_MPS = 1000, 3, 100
BEFORE_TUNNEL = ("walk", "still")
RIDES = ("bus", "car", "rail")


class Label(NamedTuple):
    mode: str
    confidence: float
    probabilities: dict[str, float] | None = None


STILL, AIR, UNKNOWN = Label("still", 1.0), Label("air", 1.0), Label("unknown", 0.0)


def durations_s(pieces: Pieces) -> Array:
    times, rows = pieces.points["time"], pieces.rows
    spans = np.zeros(len(rows))
    timed = rows["stop"] > rows["first"]
    spans[timed] = (times[rows["stop"][timed] - 1] - times[rows["first"][timed]]) / 1000
    return spans


def triage(pieces: Pieces, distances_m: Array) -> tuple[Array, Array]:
    """Two masks: the pieces that are flights, and those that a classifier is asked about."""
    rows, spans_s = pieces.rows, durations_s(pieces)
    speeds = distances_m / np.maximum(spans_s, 1e-3)
    silent = rows["nature"] == Nature.SILENCE
    seen = (rows["nature"] == Nature.TRAVEL) & (rows["stop"] - rows["first"] >= FEWEST_POINTS)
    flight = silent & (distances_m >= FLIGHT_M) & (speeds >= FLIGHT_MPS) & (speeds <= TOP_SPEED_MPS)
    flight |= seen & (speeds >= AIRBORNE_MPS)
    tunnel = silent & (spans_s < TRIP_GAP_S) & (distances_m >= TUNNEL_M)
    tunnel &= (speeds >= TUNNEL_MPS) & (speeds <= TUNNEL_TOP_MPS)
    return flight, (seen | tunnel) & ~flight


def label_pieces(model: Model, pieces: Pieces, distances_m: Array) -> list[Label]:
    flight, asked = triage(pieces, distances_m)
    stay = pieces.rows["nature"] == Nature.STAY
    labels = [STILL if stayed else AIR if flew else UNKNOWN for stayed, flew in zip(stay, flight, strict=True)]
    if asked.any():
        answers = model.classifier.classify(Pieces(pieces.rows[asked], pieces.points)).astype("f8")
        answers = _without(answers, pieces.rows["ruled_out"][asked]).round(3)
        for i, answer in zip(np.flatnonzero(asked).tolist(), answers.tolist(), strict=True):
            if confidence := max(answer):
                probabilities = dict(zip(model.modes, answer, strict=True))
                labels[i] = Label(model.modes[answer.index(confidence)], confidence, probabilities)
    return labels


def _without(answers: Array, ruled_out: Array) -> Array:
    """Share out what the ruled-out modes had among the others."""
    kept = np.where(ruled_out[:, None] >> np.arange(answers.shape[1]) & 1, 0, answers)
    return np.where(ruled_out[:, None], kept / np.maximum(kept.sum(axis=1, keepdims=True), 1e-300), answers)


def across_silence(label: Label, previous_mode: str, previous: dict[str, float] | None) -> Label:
    """Nothing was seen, so only a flight, a ride in a tunnel or more of the same ride is believed."""
    if label.probabilities and previous and previous_mode in RIDES and previous.keys() == label.probabilities.keys():
        blend = {mode: round((2 * previous[mode] + own) / 3, 3) for mode, own in label.probabilities.items()}
        mode = max(blend, key=blend.__getitem__)
        return Label(mode, blend[mode], blend) if mode in RIDES and blend[mode] >= 0.5 else UNKNOWN
    is_tunnel = label.mode == "rail" and label.confidence >= 0.5 and previous_mode in BEFORE_TUNNEL
    return label if is_tunnel or label is AIR else UNKNOWN
