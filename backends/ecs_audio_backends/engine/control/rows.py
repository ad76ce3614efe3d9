"""The game's record of every voice, with or without a slot. The audio thread never reads these rows."""

from ..dialect import Gains, Ints, Ref, Row, row
from ..rows.common import Ramp
from ..rows.engine import Engine
from ..rows.groups import GroupBus
from ..rows.sources import SampleSource
from ..rows.voices import Commands, Panning, SendRoutes, Transport
from ..rows.walls import LevelRow

INDEX_BITS = 22  # A handle is a serial number above the index of a row.
INDEX_MASK = (1 << INDEX_BITS) - 1
NONE = -1  # No row, or no slot.
AUDIBLE = 1e-3  # -60 dB.
MAX_LISTENERS = 4

MOVED = 1  # Only a voice's place has changed.
CHANGED = 2
GAIN_RAMP, PITCH_RAMP, LOW_PASS_RAMP, ENVELOPE_RAMP = range(4)
UNPLACED, STEREO, POSITIONED = range(3)
REPLACE_QUIETEST, REPLACE_OLDEST, REPLACE_NONE = range(3)
ADMITTED, ADMITTED_VIRTUAL, OUT_OF_RANGE, BEHIND_WALL, KEY_LIMIT, COOLDOWN, VOICE_LIMIT = range(7)
GAINED_SLOT, LOST_SLOT, ENDED, STOLEN = range(4)
EVENT_WORDS = 3  # Its kind, the handle, and the slot or the time of the end.
# The tournaments: one for each kind of voice in a slot, and one for the virtual voices that wait for a slot.
ONE_SHOT, LOOP, IDLE_ONE_SHOT, IDLE_LOOP, WAITING = range(5)


@row
class Pose(Row):
    """A listener's place and axes, in game units."""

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
    reverb_power: float  # The energy with which the reverb that it is in answers a send of 1.


@row
class Hearing(Row):
    """How one listener of a split screen hears the voice that is being rated."""

    panning: Panning
    distance: float
    distance_gain: float
    walled: int
    clearness: float  # The voice's gain, but for what its straight distance takes.
    score: float  # The listener with the highest hears it loudest.


@row
class SpaceRow(Row):
    """Where a world's voices are heard from."""

    poses: list[Pose]
    listeners: int
    suspended: int  # Its world has been left.
    has_reverbs: int  # Its rooms or Zones are heard, so its voices send.
    has_walls: int
    level: Ref[LevelRow]
    y_up: int  # The ground is the plane of x and z, and not that of x and y.
    # Scratch, for the voice that is being rated.
    hearings: list[Hearing]
    mean: Panning


@row
class GroupTotals(Row):
    """What a group and all above it do to a voice."""

    bus: Ref[GroupBus]
    gain: float  # Each fade counts at its higher end.
    silenced: int  # By a mute or a slider.
    paused: int
    pitch_serial: int  # It differs wherever `pitch` does.
    pitch: Ramp


@row
class KeyRow(Row):
    """A key's limit, and what counts against it."""

    voices: int
    cooldown: float
    replace: int
    count: int  # Of voices in slots.
    started_at: float
    started_loudness: float
    first: int  # The links of those voices, from the oldest to the newest.
    last: int
    # The last search for a voice to replace, which the candidates of one round share.
    searched_in: int  # The round.
    searched_for: float  # The priority.
    found: int


@row
class Link(Row):
    """A voice's place in a key's list. Each slot has two: for its key, and then for its second key."""

    previous: int
    next: int


@row
class VoiceRow(Row):
    """One voice. Fields that are read together share a cache line, since a pass over many is bound by memory."""

    # Read when it moves.
    handle: int  # 0: the row is free.
    dirty: int  # It is listed to be rated: MOVED, CHANGED or both.
    placement: int
    x: float
    y: float
    z: float
    slot: int
    space: Ref[SpaceRow]

    # Read to find that it is still out of range.
    extent_x: float  # Half widths.
    extent_y: float
    extent_z: float
    max_distance: float
    distance: float
    in_range: int  # It is within range, and walls do not silence it.
    listener: int  # Who hears it loudest or, out of range, who is nearest.
    wake_at: int  # When its loudness may change or it may end, though the game does nothing.

    # Read when it competes for a slot.
    loudness: float
    priority: float  # Its own, or the lowest if it is expendable or its world was left.
    contending: int  # It is listed in `PoolRow.contenders`.
    frees_slot: int  # Out of range it holds no slot.
    in_world: int  # It pauses when its world is left.
    loops: int
    key: Ref[KeyRow]
    second_key: Ref[KeyRow]

    owner: int  # 0 if it has none.
    refusal: int  # Why it last got no slot.
    # Read when its loudness and panning are worked out, which is called rating it.
    group: Ref[GroupTotals]
    peak_gain: float  # Its own gain, with any fade at its higher end.
    gain_factor: float  # From a catalogue.
    ref_distance: float
    rolloff: float
    inverse: int

    occlusion: float
    cone_gain: float
    distance_gain: float  # This includes its cone.
    send: float  # Negative: 1 if it is positioned, else 0.
    glide_until: int
    pitch_factor: float  # From a catalogue, and the variance.
    doppler: float  # What movement multiplies its pitch by.
    commanded: int  # Its transport has yet to take its commands.

    panning: Panning
    walled: int  # Walls change how it is heard.
    walls: int
    pending: int  # It is listed for the next flush.
    message: int  # The least kind of VoiceParams that its slot needs.
    pinned: int  # It keeps its panning, wherever the listeners go.

    # Read when a flush sends its move.
    routes: SendRoutes
    outside_since: int  # When it left its range while it had a slot, or NONE.
    copy_gain: float  # What scales it, as one of several exact copies. Its loudness leaves this out.
    admitted: int  # Until then the row is half made, and competes for no slot.
    has_source: int  # It has been given one since it got its slot. Until then, nothing is sent for it.

    idle: int  # Paused or silenced.
    left: float
    right: float
    own_priority: float
    expendable: int  # Any voice may take its slot.
    own_pause: int
    holds: int  # How many holds pause it.
    pitch_serial: int  # That of its group, when it last took the group's pitch.
    doppler_factor: float  # Its play option `doppler`.
    cone_inner: float  # Half angles, in radians.
    cone_outer: float
    facing_x: float
    facing_y: float
    facing_z: float
    is_new: int  # It has never had a slot, so a cooldown applies.
    after: int  # The handle of the voice whose end it waits for, or 0.
    cut: int  # It ends before its clip does.
    source: Ref[SampleSource]
    clip: int  # A number that stands for its samples, or 0 if its `copy_gain` is settled.
    keeps_time: int  # It is the clock of a Sound that repeats, and never competes for a slot.

    # The last fades that were asked for, to tell when a call only repeats one.
    asked_gain: float
    asked_gain_frames: int
    asked_pitch_frames: int
    asked_low_pass_frames: int

    # Its position in the clip, which counts only while it is virtual.
    flushed: int  # It has been through a flush, so its time runs.
    time: int  # The clock at which `frame` and `transport` hold.
    frame: float
    limit: int  # The frame at which it ends.
    transport: Transport
    commands: Commands


@row
class SlotRow(Row):
    """Which voice has a slot."""

    index: int
    vacated: int  # It is listed for the next flush.
    # The hash table of `copies.py`, in which each slot also serves as a bucket. All three are slots, or NONE.
    first_set: int  # The first voice of the first set in this bucket.
    next_set: int
    next_copy: int


@row
class Tournament(Row):
    """A tree of row indices, with the leaves from `size` on and the winner at 1."""

    nodes: Ints
    size: int
    sign: float  # 1: the weakest wins. -1: the strongest.


@row
class PoolRow(Row):
    """Every voice of a mixer, and the slots that they compete for."""

    engine: Ref[Engine]
    max_gain: float
    max_coordinate: float
    pan_reach: float  # On a screen, the offset at which the pan reaches the side. Otherwise 0.
    pan_width: float
    air: float  # Decibels lost at 10 kHz for each game unit.
    game_time: float
    now: int

    rows: list[VoiceRow]
    rows_used: int
    free_rows: Ints
    free_row_count: int
    serial: int
    live: int
    blank: VoiceRow
    unread: VoiceRow  # Takes the writes to stale handles.
    speaker_gains: Gains  # Scratch, for one copy.
    speaker_sums: Gains  # Scratch, for a set of copies.
    no_key: Ref[KeyRow]

    slots: list[SlotRow]
    links: list[Link]
    slots_used: int
    free_slots: Ints
    free_slot_count: int
    vacated: Ints
    vacated_count: int

    stale: int  # A listener, a wall or a group has changed, so every voice must be rated.
    regrouped: int  # And its pause, pitch and priority may have changed too.
    scales_copies: int
    has_starters: int  # There may be one-shots that have yet to play their first sample.
    unbalanced: int  # A virtual voice may deserve a slot.
    wake_at: int
    dirty: Ints
    dirty_count: int
    pending: Ints
    pending_count: int
    contenders: Ints  # Every virtual voice that could use a slot, and some that no longer can.
    contender_count: int
    events: Ints
    event_count: int
    endings: int  # The engine's count of voices that have ended, at the last look.
    tournaments: list[Tournament]
    ranked: int  # The tournaments of the voices in slots are up to date.
    rounds: int  # How often the candidates for a slot have been listed.
    round: int  # The number of the round that is under way, or 0.
