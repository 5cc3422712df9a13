"""From the network's opinions on ticks to change points: Viterbi decoding with a bounded lag.

Ticks wait in a window, where later heads revise them. When one leaves, the best path through the window says whether
there is a cut before it. Only cuts are final: the mode between them stays open, so a drive that first looked like a
bus ride need not be split.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, compiled, kernel
from stream_app.engine.limits import TRIP_GAP_S
from stream_app.engine.method import CHANGE, GUESS, NO_GUESS, Signal
from stream_app.engine.sequence.recurrent import LAGS

WINDOW = 24  # ticks
FEWEST_WAITING = 3  # so that sparse fixes are revised too
LONGEST_TICK_S = 40  # a longer one is no more evidence
REVISION = np.float32(0.6)  # the share of a later head in what is believed of a tick
RIDE_CONTRAST = np.float32(0.3)  # how much of the differences between rides is believed
IMPOSSIBLE = np.float32(-1000)  # the logit of a mode that is ruled out; finite, so that scores can recover
LOYALTY = 0.15  # the lead in probability that changes a provisional mode


class Rules(NamedTuple):
    costs: Array
    """Of a cut, by the modes before and after it. Infinite on the diagonal."""

    rides: Array
    """Which modes are easily taken for one another. Telling them apart is left to the second pass."""

    change_weight: float
    lag_s: float


def decoder_state(modes: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("starts", "i8", WINDOW),  # rings, like the next two
            ("weights", "f4", WINDOW),
            ("logits", "f4", (WINDOW, modes + 1)),
            ("scores", "f4", modes),  # of the best path to each mode through the ticks that have left
            ("oldest", "i4"),
            ("waiting", "i4"),
            ("confidence", "f4"),  # 0 before the first guess
            ("ruled_out", "u4"),
            ("guess", "i2"),
        ],
        align=True,
    )


@compiled
def decode(rules: Rules, steps: Array, ticks: Array, logits: Array, states: Array) -> tuple[Array, Array]:
    """Rows of `CHANGE`, and a `GUESS` for each step. `states[slot].decoder` is a `decoder_state`."""
    most = len(ticks) + WINDOW * np.count_nonzero(steps["signal"] == Signal.BREAK.value)
    changes, guesses = np.empty(most, CHANGE), np.empty(len(steps), GUESS)
    scratch = np.empty((2, len(rules.costs)), np.float32)
    found = t = 0
    for i in range(len(steps)):
        decoder = states[steps[i].slot].decoder
        ended, ticked = steps[i].signal == Signal.BREAK, t < len(ticks) and ticks[t].step == i
        if decoder.ruled_out != steps[i].ruled_out:
            decoder.ruled_out = steps[i].ruled_out
            _reopen(decoder)
        if ticked:
            if not ticks[t].resumed:
                _enter(decoder, rules, ticks[t], logits[t])
            if ticks[t].end - ticks[t].start < TRIP_GAP_S * 1000:
                _guess(decoder, logits[t, 0])
            t += 1
        while (ended and decoder.waiting) or (ticked and _is_due(decoder, rules, steps[i].time)):
            start_ms = decoder.starts[decoder.oldest]
            if _leave(decoder, rules, scratch[0], scratch[1]):
                changes[found].step, changes[found].time = i, start_ms
                found += 1
        if ended:
            _reopen(decoder)
        guesses[i].mode, guesses[i].confidence = decoder.guess if decoder.confidence else NO_GUESS, decoder.confidence
    return changes[:found], guesses


@kernel
def _reopen(decoder: Record) -> None:
    """Hold no view on the mode so far."""
    decoder.scores[:] = 0
    decoder.confidence = 0


@kernel
def _enter(decoder: Record, rules: Rules, tick: Record, logits: Array) -> None:
    newest = (decoder.oldest + decoder.waiting) % WINDOW
    decoder.starts[newest], decoder.weights[newest] = (
        tick.start,
        min((tick.end - tick.start) / 1000, LONGEST_TICK_S) / 10,
    )
    decoder.waiting += 1
    for head, lag in enumerate(LAGS):
        if lag < decoder.waiting:
            revised = decoder.logits[(newest - lag) % WINDOW]
            share = REVISION if lag else np.float32(1)
            ride = IMPOSSIBLE
            for mode in range(len(rules.rides)):
                ride = max(ride, logits[head, mode] if rules.rides[mode] else IMPOSSIBLE)
            for k in range(len(revised)):
                logit = logits[head, k]
                if k < len(rules.rides) and rules.rides[k]:
                    logit = ride + RIDE_CONTRAST * (logit - ride)
                revised[k] = (np.float32(1) - share) * revised[k] + share * logit


@kernel
def _guess(decoder: Record, logits: Array) -> None:
    best, total = decoder.guess, 0.0
    for mode in range(len(decoder.scores)):
        total += math.exp(_allowed(decoder, logits, mode))
        if _allowed(decoder, logits, mode) > _allowed(decoder, logits, best):
            best = mode
    held, top = math.exp(_allowed(decoder, logits, decoder.guess)) / total, math.exp(logits[best]) / total
    if not decoder.confidence or not held or top > held + LOYALTY:
        decoder.guess, held = best, top
    decoder.confidence = held


@kernel
def _allowed(decoder: Record, logits: Array, mode: int) -> Any:
    return IMPOSSIBLE if mode < 32 and decoder.ruled_out >> mode & 1 else logits[mode]


@kernel
def _is_due(decoder: Record, rules: Rules, now_ms: int) -> bool:
    is_old = now_ms - decoder.starts[decoder.oldest] >= rules.lag_s * 1000
    return bool(decoder.waiting == WINDOW or (is_old and decoder.waiting > FEWEST_WAITING))


@kernel
def _leave(decoder: Record, rules: Rules, ahead: Array, spare: Array) -> bool:
    """Let the oldest tick out. Returns whether there is a cut before it."""
    modes = len(rules.costs)
    ahead[:] = 0  # the best score from each mode to the end of the window
    for age in range(decoder.waiting - 1, -1, -1):
        tick = (decoder.oldest + age) % WINDOW
        for mode in range(modes):
            spare[mode] = ahead[mode] + _evidence(decoder, tick, mode)
        bonus = rules.change_weight * decoder.logits[tick, modes]
        for mode in range(modes):
            ahead[mode] = max(spare[mode], _switched(spare, rules, mode) + bonus)
    kept = cut = -math.inf
    for mode in range(modes):
        ahead[mode] = _switched(decoder.scores, rules, mode) + bonus
        kept, cut = max(kept, decoder.scores[mode] + spare[mode]), max(cut, ahead[mode] + spare[mode])
    top = -math.inf
    for mode in range(modes):
        before = ahead[mode] if cut > kept else decoder.scores[mode]
        decoder.scores[mode] = before + _evidence(decoder, tick, mode)
        top = max(top, decoder.scores[mode])
    for mode in range(modes):
        decoder.scores[mode] -= top
    decoder.oldest, decoder.waiting = (decoder.oldest + 1) % WINDOW, decoder.waiting - 1
    return cut > kept


@kernel
def _evidence(decoder: Record, tick: int, mode: int) -> Any:
    return decoder.weights[tick] * _allowed(decoder, decoder.logits[tick], mode)


@kernel
def _switched(scores: Array, rules: Rules, mode: int) -> Any:
    """The best score of another mode, less the cost of the cut. Costs are the same in both directions."""
    best = np.float32(-math.inf)
    for other in range(len(scores)):
        best = max(best, scores[other] - rules.costs[mode, other])
    return best
