"""The engine as a whole, and what one flush sends to it."""

from ..dialect import Floats, Gains, Ints, Ref, Row, Shared, row
from .common import Bus, Ramp
from .groups import EffectParams, GroupBus, GroupParams
from .mixing import FilterMemory, MixState, Run
from .resampling import VoiceFilter
from .reverbs import ReverbBank
from .sources import SampleSource
from .voices import Report, Slot, VoiceParams


@row
class Commit(Row):
    """Where one flush ends in each ring of parameters, and the state that has no row."""

    voice_params: int
    group_params: int
    effect_params: int
    recording: int
    recorder: Ref[SampleSource]
    hrtf: int
    mono: int
    bank: Ref[ReverbBank]
    reverbs: int  # How many of the bank's have been made.
    mixes_from: int  # The number of the commit that the bank's latest mixes were written for.


@row
class Speaker(Row):
    """Speakers are listed clockwise."""

    channel: int
    side: float
    front: float


@row
class Limiter(Row):
    """The state of the master's look-ahead limiter."""

    span: int  # Gain is decided once a span, two spans ahead of the output.
    ceiling: float
    gain: float
    next_gain: float
    peak: float
    last_peak: float
    hold_frames: int
    delayed: Ref[Bus]


@row
class Engine(Row):
    """All that the audio thread works on, and the rings by which the game reaches it."""

    frequency: int
    channels: int
    width: int  # The planes of a speaker bus. Mono is mixed as a pair.
    send_planes: int
    ramp: int  # Frames of a declick, a power of two. Control ticks fall on its multiples.
    chunk: int
    hrtf_taps: int
    high_quality: int

    # Written by the game.
    sent: Shared
    commits: list[Commit]
    voice_params: list[VoiceParams]
    group_params: list[GroupParams]
    effect_params: list[EffectParams]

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
    has_cohorts: int
    commit: Commit
    releasing: int
    release_at: int
    slots_used: int
    slots: list[Slot]
    states: list[MixState]  # One for each slot, and then a ring of declicks.
    oldest_declick: int
    next_declick: int
    memories: list[FilterMemory]
    runs: list[Run]
    snapshots: list[MixState]  # For each run, room for a copy of a state that will change before it is mixed.
    run_count: int
    run_limit: int  # Once there are this many runs, they are mixed before any more are planned.
    master: Ref[GroupBus]
    limiter: Limiter
    slider: Ramp  # The part of the master's slider that acts after the limiter.
    mono: Ramp  # How far the mix is folded to mono.
    mono_weights: Floats
    decoding: int  # Groups have ambisonic buses. The game makes them before its first commit with HRTF.
    speakers: list[Speaker]
    queue: Ints  # The runs in the order of the compiled mix, with room at the end for it to look ahead.
    batch_signals: Floats
    voice_filters: list[VoiceFilter]
    cubic: Floats
    stereo_cubic: Floats  # Each weight twice.
    hrtf: Floats
    hrtf_loudness: Floats  # The matrix of `hrtf.loudness_weights`, row after row.
    pan: Gains
    stitched: Floats
    signal: Floats
    decimated: Floats
    filtered: Floats
    scratch: Floats
    silence: Floats
    counting: Floats
