"""The decoder on made-up opinions: each tick is ten seconds, and every head agrees about it."""

import numpy as np

from stream_app.engine.method import NO_GUESS, STEP, Signal
from stream_app.engine.sequence.decoding import decode
from stream_app.engine.sequence.recurrent import LAGS
from stream_app.engine.sequence.ticks import TICK

WALK, BIKE, BUS, CAR, RAIL = range(5)


def decoded(model, *runs, ruled_out=0):
    """Runs are (mode, ticks, lead in logits). Returns each cut's tick with the step that found it, and the guesses."""
    believed = np.concatenate([np.tile(np.eye(6, dtype="f4")[mode] * lead, (count, 1)) for mode, count, lead in runs])
    index = np.arange(len(believed))
    logits = np.ascontiguousarray(believed[np.maximum(index[:, None] - LAGS, 0)])
    ticks, steps = np.zeros(len(index), TICK), np.zeros(len(index) + 1, STEP)
    ticks["step"], ticks["start"], ticks["end"] = index, 10_000 * index, 10_000 * (index + 1)
    steps["time"][:-1], steps["signal"][-1], steps["ruled_out"] = ticks["end"], Signal.BREAK, ruled_out
    changes, guesses = decode(model.segmenter.rules, steps, ticks, logits, np.zeros(2, model.segmenter.state))
    return [(time // 10_000, step) for step, time in changes.tolist()], guesses["mode"].tolist()


def test_a_change_is_found_where_it_was_within_the_lag(default):
    [(tick, step)], guesses = decoded(default, (WALK, 40, 4), (BUS, 60, 4))
    assert (tick, 10 * (step + 1 - tick)) == (40, default.segmenter.rules.lag_s)
    assert guesses == [WALK] * 40 + [BUS] * 60 + [NO_GUESS]


def test_a_break_decides_what_is_waiting(default):
    assert decoded(default, (BUS, 40, 5), (WALK, 8, 5))[0] == [(40, 48)]


def test_a_short_doubt_is_no_change(default):
    assert decoded(default, (CAR, 40, 4), (WALK, 4, 2), (CAR, 40, 4))[0] == []


def test_a_change_of_mind_between_vehicles_is_no_cut(default):
    cuts, _ = decoded(default, (WALK, 30, 4), (BUS, 20, 3), (CAR, 60, 3), (WALK, 30, 4))
    assert [tick for tick, _ in cuts] == [30, 110]


def test_a_mode_that_is_ruled_out_is_neither_guessed_nor_cut_for(default):
    cuts, guesses = decoded(default, (WALK, 40, 4), (BIKE, 40, 4), (WALK, 40, 4), ruled_out=1 << BIKE)
    assert (cuts, BIKE in guesses) == ([], False)


def test_a_mode_can_be_allowed_again_in_mid_track(default):
    masks = np.where(np.arange(121) < 60, 1 << CAR, 0)
    cuts, guesses = decoded(default, (CAR, 90, 4), (WALK, 30, 4), ruled_out=masks)
    assert ([tick for tick, _ in cuts], CAR in guesses[:60], guesses[60]) == ([90], False, CAR)
