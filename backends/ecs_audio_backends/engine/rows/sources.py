"""Where a voice gets its samples."""

from ..dialect import Floats, Ref, Row, Shared, row
from .common import Ramp

WHOLE, STREAM, FEED = range(3)


@row
class FollowerStart(Row):
    """A voice that follows a track of music, and starts at a frame of that track's source instead of at its end."""

    handle: int
    start_at: float
    joins: int  # The follower takes up the part of a frame by which that is overshot.


class SampleSource(Row):
    """A clip as one kind of voice hears it, with every lap of a loop unrolled.

    The frames are those of `samples` and then those of `rest`. From `wrap_end` on, `wrap_start` to `wrap_end` repeats.
    So sources can share a clip's samples, and follow them with a loop's seam or a stream's ring of their own.
    One with `layers` is their sum instead.
    """

    samples: Floats
    channels: int
    wrap_start: int
    wrap_end: int
    kind: int
    limit: Shared  # Where a voice ends.
    lap_start: int  # The loop, in frames of the clip.
    lap_end: Shared
    first: int  # Frames from `first` to `written` are there to be read.
    written: Shared
    read: Shared  # The engine's place in a ring.
    skip_to: Shared  # A feed's voice jumps to here, as what came before it was dropped.
    rest: Floats
    layer_count: int
    stalled: Shared  # Its file is away, so no other stream waits for it.

    # A converted clip's edges as they are in a join: converted as if the wave went on.
    mended: Shared
    opening: Floats
    ending: Floats
    ending_at: int

    layers: "list[Layer]"  # Python 3.10 would not resolve `list["Layer"]`.
    coda_at: int

    # A track's transition. It is in frames of the source, so that no pause or change of pitch can move it.
    follower_starts: list[FollowerStart]
    follower_start_count: int
    fade_at: float
    fade_frames: int  # 0: it does not fade out.


@row
class Layer(Row):
    """One part of a layered source. Its ramps run over the source's frames, not over the clock."""

    body: Ref[SampleSource]
    coda: Ref[SampleSource]  # In place of the body from `coda_at` on: the last lap's ending, or more laps.
    gain: Ramp
    next_gain: Ramp  # In place of `gain` from its `begin` on.
    smoothing: Ramp


row(SampleSource)  # Only now, as the two refer to each other.
