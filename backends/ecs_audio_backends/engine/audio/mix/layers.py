"""A source that is the sum of layers. They have one playhead between them, so none can slip."""

from ...dialect import Floats, clear, logic
from ...rows.common import MAX_CHUNK, NEVER, Ramp
from ...rows.sources import Layer, SampleSource
from ...shared.ramps import aim, level
from ...shared.storage import stored_frames
from .blocks import add


@logic
def _level_at(ramp: Ramp, frame: int) -> float:
    return level(ramp, max(frame, ramp.begin))


@logic
def layer_gain(layer: Layer, frame: int) -> float:
    ramp = layer.gain if frame < layer.next_gain.begin else layer.next_gain
    return _level_at(ramp, frame) + _level_at(layer.smoothing, frame)


@logic
def _corner_after(ramp: Ramp, frame: int) -> int:
    return ramp.begin if frame < ramp.begin else ramp.end if frame < ramp.end else NEVER


@logic
def _part_at(source: SampleSource, layer: Layer, frame: int) -> SampleSource:
    return layer.body if frame < source.coda_at else layer.coda


@logic
def _ready_until(part: SampleSource, frame: int) -> int:
    part.read = max(frame, part.first)
    written = part.written
    return NEVER if written >= part.limit else written


@logic
def gather_layers(source: SampleSource, frame: int) -> None:
    """Tells the layers' workers where the voice is, and lets it go only as far as all of them have got."""
    written = NEVER
    stalled = 0
    for index in range(source.layer_count):
        layer = source.layers[index]
        ready = _ready_until(layer.body, frame)
        if source.coda_at < NEVER and max(ready, frame) >= source.coda_at:
            ready = max(source.coda_at, _ready_until(layer.coda, frame))
        written = min(written, ready)
        stalled |= layer.body.stalled
    source.written = written
    source.stalled = stalled
    if source.coda_at == NEVER:  # A stream may learn its length late.
        body = source.layers[0].body
        source.limit = min(source.limit, body.limit)
        source.lap_start = body.lap_start
        source.lap_end = body.lap_end


@logic
def smooth_layers(source: SampleSource, old: SampleSource, frame: int, frames: int) -> None:
    """The game drew the new gains from a frame that the voice may have passed, so they glide from the old."""
    for index in range(min(source.layer_count, old.layer_count)):
        layer = source.layers[index]
        aim(layer.smoothing, frame, layer_gain(old.layers[index], frame) - layer_gain(layer, frame), 0.0, frames)


@logic
def mix_layers(target: Floats, source: SampleSource, first: int, edge: int) -> None:
    """Fills `target` with the frames from `first`. Those from `edge` on are silent."""
    clear(target)
    shift = source.channels - 1
    end = min(edge, first + (len(target) >> shift))
    for index in range(source.layer_count):
        layer = source.layers[index]
        frame = max(first, source.first)
        while frame < end:
            part = _part_at(source, layer, frame)
            until = min(end, _corner_after(layer.gain, frame), _corner_after(layer.next_gain, frame))
            until = min(until, _corner_after(layer.smoothing, frame), source.coda_at if frame < source.coda_at else end)
            gain = layer_gain(layer, frame)
            begins = part.first
            ends = min(part.written, part.limit)
            slope = (layer_gain(layer, until - 1) - gain) / max(1, until - 1 - frame)
            if frame < begins:
                until = min(until, begins)
            elif frame < ends and (gain != 0.0 or slope != 0.0):
                until = min(until, ends, frame + (MAX_CHUNK >> shift) if slope else NEVER)
                samples = stored_frames(part, frame, until - frame)
                add(target[(frame - first) << shift : len(target)], samples, gain, slope / source.channels)
                until = frame + max(1, len(samples) >> shift)
            frame = until


@logic
def layered_sample(source: SampleSource, frame: int, channel: int) -> float:
    total = 0.0
    for index in range(source.layer_count):
        layer = source.layers[index]
        part = _part_at(source, layer, frame)
        if part.first <= frame < min(part.written, part.limit):
            total += layer_gain(layer, frame) * float(stored_frames(part, frame, 1)[channel])
    return total
