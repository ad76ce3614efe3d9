"""A stereo clip with an extent is a *wide* voice. Each of its channels is mixed as a mono run, with its own gains."""

from ...dialect import logic
from ...rows.engine import Engine
from ...rows.mixing import FilterMemory, MixState
from .sends import halve_sends


@logic
def is_wide(state: MixState) -> bool:
    return state.width > state.bus.width


@logic
def keep_one_channel(engine: Engine, snapshot: MixState, channel: int) -> None:
    """Turns a copy of a wide voice's state into that of one channel of its clip."""
    width = snapshot.bus.width
    snapshot.width = width
    snapshot.left_share = 1.0 - channel
    halve_sends(snapshot)
    if channel:
        snapshot.memory += len(engine.states)
        for index in range(width):
            snapshot.gains[index] = snapshot.gains[width + index]
            snapshot.slopes[index] = snapshot.slopes[width + index]


@logic
def right_memory(engine: Engine, state: MixState) -> FilterMemory:
    """The memory of the low-pass that a voice's right channel goes through."""
    return engine.memories[state.memory + (len(engine.states) if is_wide(state) else 0)]
