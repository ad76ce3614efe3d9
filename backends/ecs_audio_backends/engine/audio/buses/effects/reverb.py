"""A feedback delay network after Jot: sixteen lines and a Hadamard matrix, behind a diffuser.

The diffuser turns an impulse into a short burst of echoes. Sixteen *entry* taps on that burst are the first
reflections, and each goes on into one of the lines. No delay moves with time, so a steady note stays steady.

All the delays, gains and filters together are a *tuning*, which `reverb_tuning` works out on the game's thread. A new
one is crossfaded to, since a delay that glided would bend the pitch.
"""

from ....dialect import Floats, clear, logic
from ....rows.common import Bus
from ....rows.effects import EffectState
from ....rows.engine import Engine
from ....shared.ramps import level
from ....shared.sleep import is_asleep
from ...mix.blocks import add, butterfly, peak, plane, scale, scale_by
from ...mix.runs import one_pole
from .lines import line, put, tap

LINES = 16
DIFFUSER_STAGES = 7
CROSSFADE_TICKS = 8

# A tuning is a delay and a gain for each tap, and then the coefficient of each line's low-pass.
_DIFFUSER_TAPS = 0
_ENTRY_TAPS = _DIFFUSER_TAPS + 2 * DIFFUSER_STAGES
_LINE_TAPS = _ENTRY_TAPS + 2 * LINES
_COEFFICIENTS = _LINE_TAPS + 2 * LINES
_TUNING_SIZE = _COEFFICIENTS + LINES

# The parameters.
_WET, _DRY, _TUNING = range(3)

# The state: two tunings, the frames left of the crossfade between them, and the last output of each low-pass.
_OLD = 0
_NEW = _TUNING_SIZE
_FADE_LEFT = 2 * _TUNING_SIZE
_FILTERED = _FADE_LEFT + 1

# The delay memory: the lines, the burst of each side, and the diffuser's stages, which are short and share lines.
_BURSTS = LINES
_STAGES = _BURSTS + 2
STAGES_IN_A_LINE = 4
MEMORY_LINES = _STAGES + 2

SPARE_ROW = 1
"""After a run, this row of the matrix holds one more channel of the tail, which no speaker was given."""
_FIRST_OUTPUT = 2  # From this row of the matrix on, neighbours differ by alternate signs, so the sides are unlike.


@logic
def run_reverb(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> float:
    """Parameters: the wet level, the dry level, and then the tuning."""
    _follow_tuning(engine, effect)
    _diffuse(engine, effect, bus, frames)
    stored = _circulate(engine, effect, frames)
    _mix_output(engine, effect, bus, frames)
    effect.state[_FADE_LEFT] = max(0.0, float(effect.state[_FADE_LEFT]) - frames)
    return stored


@logic
def scale_tail(effect: EffectState, factor: float) -> None:
    scale(effect.lines, factor, 0.0)
    scale(effect.state[_FILTERED : _FILTERED + LINES], factor, 0.0)


@logic
def _follow_tuning(engine: Engine, effect: EffectState) -> None:
    """Begins a crossfade if the game has sent another tuning. It runs from tick to tick, so no chunk spans an end."""
    state = effect.state
    waking = is_asleep(effect)
    if not waking and (state[_FADE_LEFT] or engine.now % engine.ramp):
        return
    changed = False
    for index in range(_TUNING_SIZE):
        wanted = effect.parameters[_TUNING + index].target
        changed |= wanted != state[_NEW + index]
        state[_OLD + index] = state[_NEW + index]
        state[_NEW + index] = wanted
    state[_FADE_LEFT] = CROSSFADE_TICKS * engine.ramp if changed and not waking else 0


@logic
def _old_share(engine: Engine, effect: EffectState) -> tuple[float, float]:
    """How much of the old tuning is still heard, and the change in that for each frame."""
    left = float(effect.state[_FADE_LEFT])
    length = CROSSFADE_TICKS * engine.ramp
    return left / length, -1.0 / length if left else 0.0


@logic
def _add_tap(engine: Engine, effect: EffectState, target: Floats, ring: Floats, entry: int) -> None:
    """Adds the tap whose delay and gain are at this entry of the tuning."""
    state = effect.state
    share, slope = _old_share(engine, effect)
    gain = float(state[_NEW + entry + 1])
    tap(target, ring, engine.now - int(state[_NEW + entry]), gain * (1.0 - share), -gain * slope)
    if share:
        gain = float(state[_OLD + entry + 1])
        tap(target, ring, engine.now - int(state[_OLD + entry]), gain * share, gain * slope)


@logic
def _padded(frames: int) -> int:
    """The length of a row of the scratch memory: the tuned leaves work on four frames at a time."""
    return (frames + 3) & -4


@logic
def matrix_row(engine: Engine, index: int, frames: int) -> Floats:
    start = index * _padded(frames)
    return engine.scratch[start : start + frames]


@logic
def _diffuse(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> None:
    """Each stage delays one side and mixes the two, which doubles the echoes and leaves their joint spectrum flat."""
    padded = _padded(frames)
    clear(engine.scratch[0 : 2 * padded])
    for channel in range(engine.width):
        add(matrix_row(engine, channel % 2, frames), plane(bus, channel, frames), 1.0, 0.0)
    delayed = matrix_row(engine, 1, frames)
    stage_frames = effect.line_frames // STAGES_IN_A_LINE
    for stage in range(DIFFUSER_STAGES):
        start = _STAGES * effect.line_frames + stage * stage_frames
        ring = effect.lines[start : start + stage_frames]
        put(ring, engine.now, delayed)
        clear(delayed)
        _add_tap(engine, effect, delayed, ring, _DIFFUSER_TAPS + 2 * stage)
        butterfly(engine.scratch[0:padded], engine.scratch[padded : 2 * padded])
    for side in range(2):
        put(line(effect, _BURSTS + side), engine.now, matrix_row(engine, side, frames))


@logic
def _circulate(engine: Engine, effect: EffectState, frames: int) -> float:
    """Takes the lines once through the matrix, leaves its rows in the scratch memory, and returns the peak of one."""
    padded = _padded(frames)
    clear(engine.scratch[0 : LINES * padded])
    for index in range(LINES):
        block = matrix_row(engine, index, frames)
        _add_tap(engine, effect, block, line(effect, _BURSTS + index // 2 % 2), _ENTRY_TAPS + 2 * index)
        _add_tap(engine, effect, block, line(effect, index), _LINE_TAPS + 2 * index)
        _damp(engine, effect, index, frames)
    _hadamard(engine.scratch[0 : LINES * padded])
    for index in range(LINES):
        put(line(effect, index), engine.now, matrix_row(engine, index, frames))
    return peak(matrix_row(engine, _FIRST_OUTPUT, frames))


@logic
def _damp(engine: Engine, effect: EffectState, index: int, frames: int) -> None:
    state = effect.state
    share, slope = _old_share(engine, effect)
    new = float(state[_NEW + _COEFFICIENTS + index])
    excess = float(state[_OLD + _COEFFICIENTS + index]) - new
    last = float(state[_FILTERED + index])
    state[_FILTERED + index] = filter_row(engine, index, frames, new + excess * share, excess * slope, last)


@logic
def filter_row(engine: Engine, index: int, frames: int, coefficient: float, slope: float, last: float) -> float:
    """Takes a row through a one-pole low-pass whose last output was `last`, and returns its new last output."""
    padded = _padded(frames)
    block = engine.scratch[index * padded : (index + 1) * padded]
    memory = engine.scratch[LINES * padded : LINES * padded + 2]
    memory[0] = last
    one_pole(block, block, 1, coefficient, slope, memory)
    return float(block[frames - 1])


@logic
def _hadamard(rows: Floats) -> None:
    half = len(rows) // LINES
    while half < len(rows):
        for start in range(0, len(rows), 2 * half):
            butterfly(rows[start : start + half], rows[start + half : start + 2 * half])
        half *= 2


@logic
def _mix_output(engine: Engine, effect: EffectState, bus: Bus, frames: int) -> None:
    now = engine.now
    wet = level(effect.parameters[_WET], now)
    wet_slope = (level(effect.parameters[_WET], now + frames) - wet) / frames
    for channel in range(bus.width):
        scale_by(plane(bus, channel, frames), effect.parameters[_DRY], now)
    for channel in range(engine.width):
        is_centre_or_subwoofer = engine.width >= 6 and channel // 2 == 1
        if not is_centre_or_subwoofer:
            add(plane(bus, channel, frames), matrix_row(engine, _FIRST_OUTPUT + channel, frames), wet, wet_slope)
