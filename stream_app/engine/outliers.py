"""The online filter: turns a track's ordered fixes into steps, without repeats, coarse fixes or outliers.

The *anchor* is the last fix accepted. A fix that is hard to reach from it becomes a *suspect*. If the track then
returns to the anchor, the suspects were outliers; if several of them agree, the filter re-anchors on them.
"""

from typing import NamedTuple

import numpy as np

from stream_app.engine.compiled import Array, Record, kernel
from stream_app.engine.geo import metres, seconds
from stream_app.engine.limits import LONGEST_SILENCE_S, STAY_S, TOP_SPEED_MPS
from stream_app.engine.method import Signal
from stream_app.engine.settings import Settings
from stream_app.engine.validation import Verdict

ACCELERATION_MPS2 = 3.0
USUAL_GAIN_MPS = 12.0  # a larger gain in speed from one fix to the next needs confirming
POSSIBLE_GAIN_MPS = 30.0
UNREPORTED_ERROR_M, LEAST_ERROR_M = 15.0, 8.0
DETOUR = 1.5  # the way through outliers is at least this many times the direct way
WITNESSES, JUMP_WITNESSES = 3, 6  # fixes that must agree on an unusual move, and on an impossible one
JUMP_M = 500  # an impossible move this long is treated as a silence
NEARBY_M = 200
ON_FOOT_MPS, RIDING_MPS = 2.5, 5.0
HALT_S = 120  # a position repeated for this long may be a real stop

CHAIN = 1 + JUMP_WITNESSES  # the anchor, then the suspects
FILTER = np.dtype(
    [
        ("usable_ms", "i8"),  # the last fix that was not too coarse
        ("repeated_ms", "i8"),  # the last repeat of the anchor
        ("speed_mps", "f8"),  # on reaching the anchor
        ("suspects", "i4"),
        ("anchored", "?"),
        ("frozen", "?"),
    ]
)
CURSOR = np.dtype([("count", "i8"), ("cause", "i4")])


class Filter(NamedTuple):
    """One track's filter, and where its steps go."""

    state: Record
    chain: Array
    slot: int
    settings: Settings
    steps: Array
    cursor: Record
    tally: Array  # fixes dropped, by Verdict


@kernel
def admit(track: Filter, fix: Record) -> None:
    state, anchor = track.state, track.chain[0]
    quiet_s = (fix.time - state.usable_ms) / 1000
    if state.usable_ms and quiet_s >= track.settings.silence_s:
        interrupt(track, quiet_s)
    if _is_coarse(track, fix):
        track.tally[Verdict.COARSE.value] += 1
        return
    state.usable_ms = fix.time
    if state.suspects and _same_position(track.chain[state.suspects], fix):
        if seconds(track.chain[state.suspects], fix) < STAY_S:
            track.tally[Verdict.REPEATED.value] += 1
            return
        _settle(track)
    if state.anchored and _same_position(anchor, fix):
        _repeat(track, fix)
    elif state.anchored and _is_expected(track, fix):
        _drop_suspects(track, state.suspects)
        _accept(track, fix, False)
    else:
        _suspect(track, fix)


@kernel
def interrupt(track: Filter, silent_s: float) -> None:
    """No more fixes for now. Doing this again changes nothing, so a timer and a gap have the same effect."""
    _settle(track)
    _confirm_halt(track)
    _write(track, track.chain[0], Signal.BREAK).silent_s = silent_s
    if LONGEST_SILENCE_S <= silent_s < np.inf:
        track.state.anchored, track.chain[0].lat, track.chain[0].lon = False, 0.0, 0.0


@kernel
def _same_position(a: Record, b: Record) -> bool:
    return bool(a.lat == b.lat and a.lon == b.lon)


@kernel
def _error_m(fix: Record) -> float:
    return max(float(fix.accuracy_m), LEAST_ERROR_M) if fix.accuracy_m > 0 else UNREPORTED_ERROR_M


@kernel
def _speed_mps(a: Record, b: Record) -> float:
    return metres(a, b) / seconds(a, b)


@kernel
def _reaches(a: Record, b: Record, speed_mps: float, gain_mps: float) -> bool:
    """Whether someone who passes `a` at a known speed can get to `b`, give or take both fixes' errors."""
    elapsed_s = abs(seconds(a, b))
    if b.speed_mps > speed_mps:
        speed_mps = b.speed_mps
    top_mps = min(speed_mps + min(ACCELERATION_MPS2 * elapsed_s, gain_mps), TOP_SPEED_MPS)
    return metres(a, b) <= top_mps * elapsed_s + _error_m(a) + _error_m(b)


@kernel
def _is_coarse(track: Filter, fix: Record) -> bool:
    """Past the limit, or so much worse than a recent anchor that it adds nothing."""
    anchor = track.chain[0]
    adds_nothing = fix.accuracy_m > 3 * max(_error_m(anchor), UNREPORTED_ERROR_M) + 3 * seconds(anchor, fix)
    return bool(fix.accuracy_m > track.settings.max_accuracy_m or (track.state.anchored and adds_nothing))


@kernel
def _is_expected(track: Filter, fix: Record) -> bool:
    state, chain = track.state, track.chain
    if not _reaches(chain[0], fix, state.speed_mps, USUAL_GAIN_MPS):
        return False
    if state.suspects:
        return metres(chain[0], chain[1]) + metres(chain[state.suspects], fix) > DETOUR * metres(chain[0], fix)
    return seconds(chain[0], fix) < STAY_S or metres(chain[0], fix) < NEARBY_M  # receivers wake up badly


@kernel
def _repeat(track: Filter, fix: Record) -> None:
    """A repeat is a sign of life, not a stop, until it has gone on for as long as a stay."""
    state = track.state
    _drop_suspects(track, state.suspects)
    if state.frozen or seconds(track.chain[0], fix) >= STAY_S:
        _advance(track, fix, Signal.FROZEN)
    else:
        state.repeated_ms = fix.time
        track.tally[Verdict.REPEATED.value] += 1


@kernel
def _confirm_halt(track: Filter) -> None:
    """Let out the last of a long run of repeats."""
    state, anchor = track.state, track.chain[0]
    if state.repeated_ms - anchor.time >= HALT_S * 1000:
        anchor.time, state.speed_mps = state.repeated_ms, 0.0
        track.tally[Verdict.REPEATED.value] -= 1
        _write(track, anchor, Signal.FROZEN)


@kernel
def _suspect(track: Filter, fix: Record) -> None:
    state, chain = track.state, track.chain
    state.suspects += 1
    chain[state.suspects] = fix
    if state.suspects < WITNESSES:
        return
    a, b, c = chain[state.suspects - 2], chain[state.suspects - 1], chain[state.suspects]
    before_mps, after_mps = _speed_mps(a, b), _speed_mps(b, c)
    if not (_reaches(a, b, after_mps, POSSIBLE_GAIN_MPS) and _reaches(b, c, before_mps, POSSIBLE_GAIN_MPS)):
        _drop_suspects(track, state.suspects - 2)
        return
    impossible = state.anchored and not _is_possible(track, chain[1], max(state.speed_mps, after_mps))
    if impossible and state.suspects < JUMP_WITNESSES:
        return
    for i in range(1, state.suspects + 1):
        _accept(track, chain[i], impossible and i == 1)
    state.suspects = 0


@kernel
def _is_possible(track: Filter, fix: Record, speed_mps: float) -> bool:
    anchor = track.chain[0]
    return _reaches(anchor, fix, TOP_SPEED_MPS if seconds(anchor, fix) >= STAY_S else speed_mps, POSSIBLE_GAIN_MPS)


@kernel
def _settle(track: Filter) -> None:
    """With no more witnesses to come, keep the suspects that are possible at all."""
    state = track.state
    for i in range(1, state.suspects + 1):
        if not state.anchored or _is_possible(track, track.chain[i], state.speed_mps):
            _accept(track, track.chain[i], False)
        else:
            track.tally[Verdict.OUTLIER.value] += 1
    state.suspects = 0


@kernel
def _drop_suspects(track: Filter, count: int) -> None:
    """Drop the oldest suspects as outliers."""
    track.tally[Verdict.OUTLIER.value] += count
    track.state.suspects -= count
    for i in range(1, track.state.suspects + 1):
        track.chain[i] = track.chain[i + count]


@kernel
def _accept(track: Filter, fix: Record, impossible: bool) -> None:
    state, anchor = track.state, track.chain[0]
    if state.repeated_ms > anchor.time and metres(anchor, fix) < USUAL_GAIN_MPS * (fix.time - state.repeated_ms) / 1000:
        _confirm_halt(track)  # they moved off from a standstill; a longer way means that the receiver had frozen
    _advance(track, fix, Signal.RESUMED if impossible and metres(anchor, fix) > JUMP_M else Signal.FIX)


@kernel
def _advance(track: Filter, fix: Record, signal: Signal) -> None:
    """Make a fix the anchor, with a break before it if it ends a silence."""
    state, anchor = track.state, track.chain[0]
    state.frozen = signal == Signal.FROZEN
    if state.anchored:
        gap_s, was_riding = seconds(anchor, fix), state.speed_mps > RIDING_MPS
        state.speed_mps = _speed_mps(anchor, fix)
        if gap_s >= track.settings.silence_s or (gap_s >= STAY_S and state.speed_mps > ON_FOOT_MPS and not was_riding):
            signal = Signal.RESUMED
        if signal == Signal.RESUMED:
            _write(track, anchor, Signal.BREAK).silent_s = gap_s
    _write(track, fix, signal)
    track.chain[0] = fix
    state.anchored = True


@kernel
def _write(track: Filter, fix: Record, signal: Signal) -> Record:
    step = track.steps[track.cursor.count]
    track.cursor.count += 1
    step.slot, step.cause, step.signal, step.silent_s = track.slot, track.cursor.cause, signal.value, 0.0
    step.time, step.lat, step.lon = fix.time, fix.lat, fix.lon
    step.accuracy_m = fix.accuracy_m if fix.accuracy_m > 0 else 0.0
    step.utc_offset_s = fix.utc_offset_s if abs(fix.utc_offset_s) <= 18 * 3600 else round(fix.lon / 15) * 3600.0
    return step
