"""The memory that the game and the audio thread share. Each field has one writer."""

from .dialect import Floats, Gains, Ref, Row, Shared, row

NEVER = 1 << 62
ONE = 1 << 32  # A step or a phase of one frame, in fixed point.
MAX_CHUNK = 256
STRIDE = MAX_CHUNK + 16  # Room for kernels that round their work up.
MIN_PITCH, MAX_PITCH = 1 / 256, 16.0
SLOT_BITS = 16  # A handle is a generation above a slot.
SLOT_MASK = (1 << SLOT_BITS) - 1
STAMP_BITS = 20  # A playhead is a frame above the low bits of the clock, so that one store publishes both.
STAMP_MASK = (1 << STAMP_BITS) - 1
METER_FRAMES = 1024
SPHERE_WIDTH = 16  # Third-order ambisonics.

UNPLACED, STEREO, POSITIONED = range(3)
NO_CUE, KEEP_PLACE, BLEND_IN_PLACE = -1, -2, -3
UNSCHEDULED, UNSCHEDULE = -1, -2
WHOLE, STREAM, FEED = range(3)
LOW_PASS, HIGH_PASS, DELAY, REVERB = range(4)


@row
class Cell(Row):
    """Any shared integer, as the game thread reaches it."""

    value: Shared


@row
class Tape(Row):
    """A clip as one kind of voice hears it, with every lap of a loop unrolled.

    Frame `n` is `samples[n]` below `wrap_end`; from there on, `wrap_start` to `wrap_end` repeats. That serves for
    a loop over resident samples and for a ring alike.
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


@row
class Ramp(Row):
    """A straight line on the clock, plus an `excess` that is gone by `knee`, which smooths a jump onto the line."""

    origin: float
    target: float
    begin: int
    end: int
    excess: float
    knee: int


@row
class Meter(Row):
    """Levels over windows of METER_FRAMES."""

    peak: float
    energy: float
    filling: int  # The window that `peak` and `energy` belong to.
    last_peak: float
    last_energy: float
    closed: Shared  # How many windows had closed when the last pair was written.


@row
class Bus(Row):
    """One plane of samples for each channel. Planes are silent between chunks."""

    samples: Floats
    width: int
    stride: int
    lead: int  # Frames of history before each plane.
    used_until: int  # Where the last sound on it ends.
    last_single: int  # The latest run of each kind, counted from 1, while the tuned mix links them.
    last_split: int
    residue: Gains  # What is left of voices that were cut, and decays to nothing.
    residue_until: int


@row
class Effect(Row):
    kind: int
    next: Ref["Effect"]
    lines: Floats
    line_frames: int
    first: Ramp  # Three parameters, whose meaning depends on the kind.
    second: Ramp
    third: Ramp
    presence: Ramp
    swap: Ramp  # A delay crossfades from one time to the next.
    old_delay: int
    new_delay: int
    quiet_frames: int
    ring_frames: int  # After this much quiet, nothing is left in it.


@row
class Group(Row):
    """A node of the mix. The master has rank 0, and a group outranks all that it feeds."""

    speakers: Ref[Bus]
    sphere: Ref[Bus]
    live: int
    next: Ref["Group"]  # Live groups form a circle: the master, then the others by falling rank.
    rank: int
    parent: Ref["Group"]
    former: Ref["Group"]
    share: Ramp  # The part that goes to `parent`; the rest still goes to `former`.
    gain: Ramp
    duck: Ramp
    trim: Ramp
    effect: Ref[Effect]
    effects: int
    meter: Meter


@row
class GroupOrder(Row):
    group: Ref[Group]
    parent: Ref[Group]
    moved: int
    rank: int
    gain: float
    gain_from: float
    gain_frames: int
    duck: float
    duck_frames: int
    trim: float
    effect: Ref[Effect]
    effects: int


@row
class EffectOrder(Row):
    group: Ref[Group]
    effect: Ref[Effect]
    next: Ref[Effect]
    first: float
    second: float
    third: float
    present: int
    sudden: int  # Its first order: there is nothing to glide from.


@row
class Order(Row):
    """What the game wants of a slot. The fields from `cue` on are sent once, and then cleared."""

    cone_inner: float  # Half angles, in radians.
    cone_outer: float
    facing_x: float
    facing_y: float
    facing_z: float
    cone_gain: float
    left: float
    right: float
    occlusion: float
    ref_distance: float
    max_distance: float
    rolloff: float
    inverse: int
    x: float
    y: float
    z: float
    placement: int
    handle: int  # 0: silence. It lies by the place, as moving many voices touches only these.
    slot: int
    tape: Ref[Tape]
    group: Ref[Group]
    paused: int
    after: int
    pinned: int  # It keeps its gains, wherever the listener goes.
    fade_from: float
    fade_in: int
    equal_power: int
    gain: float
    pitch: float
    doppler: float
    cue: int  # A frame to go to, or one of the cue constants.
    cue_phase: int
    run_at: int
    stop_at: int
    stop_frames: int
    gain_from: float  # Negative: from the present level.
    gain_frames: int
    pitch_from: float
    pitch_frames: int


@row
class Head(Row):
    """What mixing needs of a voice: a read position, and gains that move in a straight line until `due`.

    A copy that fades by itself is a *tail*. A copy that covers part of one chunk is a *run*.
    """

    time: int  # Planned up to here.
    due: int
    moving: int
    audible: int
    frame: int
    phase: int
    step: int
    edge: int  # The tape is silent from here on.
    tape: Ref[Tape]
    group: Ref[Group]
    bus: Ref[Bus]
    split: int  # A stereo clip that stays stereo: each side has its own gain.
    began: int
    ramping: int
    openness: float  # The occlusion filter's coefficient; 1 is no filter.
    openness_slope: float
    index: int
    frames: int  # These two belong to runs.
    next_run: int
    width: int
    filtered_until: int
    filtered_left: float
    filtered_right: float
    gains: Gains
    slopes: Gains


@row
class Voice(Row):
    """What a voice needs only when its head comes due."""

    alive: int
    begun: int
    stale: int  # It or the listener has moved.
    swapping: int
    followed: int
    joined: int
    run_at: int
    halted_at: int
    moved_at: int
    settle: int  # Gains take until here to get back onto their ramps.
    stop_at: int
    stop_frames: int
    ends_at: int
    gain: Ramp
    envelope: Ramp
    pitch: Ramp
    doppler: Ramp
    openness: Ramp
    glide: Ramp
    pan_from: Gains
    pan_to: Gains
    order: Order


@row
class Report(Row):
    ended: int  # The last handle that ended by itself.
    playhead: int
    phase: int


@row
class Pose(Row):
    """The listener's place and axes, in game units."""

    x: float
    y: float
    z: float
    right_x: float
    right_y: float
    right_z: float
    up_x: float
    up_y: float
    up_z: float
    front_x: float
    front_y: float
    front_z: float
    pan_reach: float  # On a screen, the offset at which the pan reaches the side. Otherwise 0.
    serial: int


@row
class Commit(Row):
    """Where one flush ends in each ring of orders, and the state that has no row."""

    orders: int
    group_orders: int
    effect_orders: int
    recording: int
    recorder: Ref[Tape]
    pose: Pose


@row
class Speaker(Row):
    """Speakers are listed clockwise."""

    channel: int
    side: float
    front: float


@row
class Sinc(Row):
    """A windowed sinc for steps up to `step`: for each phase, its weights and then their change to the next.

    For a long step it reads every `stride`th frame of a low-pass, the `sieve`, which costs far less than more taps.
    """

    step: int
    taps: int
    weights: Floats
    stride: int
    sieve: Floats
    reach: int  # The frames around a position that the two read between them.


@row
class Lane(Row):
    """One signal on its way into a bus."""

    signal: Floats
    scratch: Floats
    ahead: Floats  # What the run that takes this lane next will read.
    run: int


@row
class Limiter(Row):
    span: int  # Gain is decided once a span, two spans ahead of the output.
    ceiling: float
    gain: float
    next_gain: float
    peak: float
    last_peak: float
    hold: int
    delayed: Ref[Bus]


@row
class Engine(Row):
    frequency: int
    channels: int
    ramp: int  # Frames of a declick, a power of two. Control ticks fall on its multiples.
    chunk: int
    hrtf_taps: int
    high_quality: int

    # Written by the game.
    sent: Shared
    commits: list[Commit]
    orders: list[Order]
    group_orders: list[GroupOrder]
    effect_orders: list[EffectOrder]

    # Written by the engine, for the game.
    clock: Shared
    taken: Shared
    released: Shared  # Memory that was dropped in commits up to this one is no longer read.
    endings: Shared
    starvations: int
    reports: list[Report]
    peaks: Floats  # Of the master's latest meter windows.

    # The engine's own.
    now: int
    chunk_end: int
    mixing: int
    woken: int
    commit: Commit
    releasing: int
    release_at: int
    slots_used: int
    voices: list[Voice]
    heads: list[Head]  # One for each voice, and then a ring of tails.
    oldest_tail: int
    next_tail: int
    runs: list[Head]
    run_count: int
    master: Ref[Group]
    limiter: Limiter
    speakers: list[Speaker]
    lanes: list[Lane]
    sincs: list[Sinc]
    cubic: Floats
    stereo_cubic: Floats  # Each weight twice.
    hrtf: Floats
    pan: Gains
    window: Floats
    signal: Floats
    sieved: Floats
    scratch: Floats
    silence: Floats
    counting: Floats


@row
class Port(Row):
    """One stream's way into the engine. It gives silence unless it is open."""

    engine: Ref[Engine]
    open: Shared  # The game's half of the handshake.
    busy: Shared  # The callback's half.
    closing: Shared
    faded: Shared
    callbacks: Shared
    underflows: int
    dac_origin: float  # The stream time at which frame 0 of the clock was heard.
    level: Ramp
    channels: int
    matrix: Floats  # For each device channel, its share of each of the engine's.
    headroom: float  # By how much folding to fewer speakers can raise a peak.
    step: int  # Engine frames for each device frame.
    sinc: Ref[Sinc]
    phase: int
    filled: int
    backlog: Ref[Bus]
    converted: Ref[Bus]
