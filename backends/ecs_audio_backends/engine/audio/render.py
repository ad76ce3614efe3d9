"""One chunk of the mix, from the voices to the recorder."""

from ..dialect import clear, logic
from ..rows.engine import Engine
from .buses.groups import mix_groups
from .buses.output import finish_mix
from .mix.blocks import plane
from .mix.mixing import mix
from .voices.plan import PLANNED, plan_runs

MAX_SKIP = 1 << 19


@logic
def render_chunk(engine: Engine, wanted: int) -> int:
    """Mixes up to `wanted` frames onto the master's speakers, and returns how many. It never crosses a tick.

    With `engine.mixing` off, time passes and every rule runs, but no sample is touched.
    """
    now = engine.now
    master = engine.master
    frames = min(wanted, engine.chunk - now % engine.chunk if engine.mixing else MAX_SKIP)
    clear(master.speakers.samples if engine.mixing else engine.peaks)
    engine.chunk_end = now + frames
    index = 0
    while index != PLANNED:
        index = plan_runs(engine, index)
        if engine.run_count:
            mix(engine, frames)
    if engine.mixing:
        mix_groups(engine, frames)
        finish_mix(engine, frames)
        if engine.commit.recording:
            _record(engine, frames)
    engine.now = now + frames
    engine.clock = engine.now
    return frames


@logic
def _record(engine: Engine, frames: int) -> None:
    ring = engine.commit.recorder
    bus = engine.master.speakers
    written = ring.written
    for channel in range(bus.width):
        block = plane(bus, channel, frames)
        for index in range(frames):
            ring.samples[((written + index) & (ring.wrap_end - 1)) * bus.width + channel] = block[index]
    ring.written = written + frames
