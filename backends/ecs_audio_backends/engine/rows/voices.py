"""The rows of a voice that the audio thread sees."""

from ..dialect import Gains, Ref, Row, row
from .common import Ramp
from .groups import GroupBus
from .sources import SampleSource

STAMP_BITS = 20
STAMP_MASK = (1 << STAMP_BITS) - 1
# For any command, and for a time.
UNSET = -1
CANCEL = -2
NO_SWAP, SWAP, CROSSFADE, REARRANGE = range(4)  # Ways to take another source of the same clip, or of the same layers.
VACATE, MOVE, COMMAND, START = range(4)  # What a VoiceParams carries. Each has all that the one before has.
MANY = -1
NOT_LET_IN, BY_END, BY_TRANSITION = range(3)
AT_POINT = 1
OVER_EXTENT = 2


@row
class Transport(Row):
    """What a voice does in time: its fades, its pause and its schedule.

    The game keeps one for each voice, and the audio thread one for each slot. Both move them with `transport.py`.
    """

    running: int
    begun: int
    waiting: int  # For the voice that it follows.
    halted_at: int  # While it is not running, its ramps stand at this time.
    paused: int
    paused_at: int  # Its schedule has been delayed up to here.
    start_at: int
    resume_at: int
    stop_at: int
    stop_frames: int
    ends_at: int
    gain_at: int
    next_gain: float
    next_gain_frames: int
    equal_power: int
    gain: Ramp
    envelope: Ramp  # The fade in, and the fade out of a stop.
    pitch: Ramp
    low_pass: Ramp  # A one-pole's coefficient.
    group_pitch: Ramp  # It goes on through a pause, as does the next.
    rate: Ramp  # What else multiplies its pitch: a catalogue's, the variance and Doppler.


@row
class FadeCommand(Row):
    """A new course for one of a voice's ramps."""

    target: float  # UNSET: the ramp keeps its course.
    origin: float  # UNSET: it starts from its present level.
    frames: int


@row
class Commands(Row):
    """What the game has asked of a voice since the last flush. A level or a time that is negative is not set."""

    paused: int
    seek: float
    swap: int
    start_at: int
    resume_at: int
    stop_at: int
    stop_frames: int
    fade_back_frames: int  # Unless it is 0, any earlier stop is called off, and the voice rises over this time.
    gain: FadeCommand
    gain_at: int
    next_gain: float
    next_gain_frames: int
    pitch: FadeCommand
    low_pass: FadeCommand
    group_pitch: Ramp
    rate: Ramp


@row
class Panning(Row):
    """How a voice reaches the listener. The game's thread works it out, and the audio thread glides to it."""

    positioned: int  # 0, AT_POINT or OVER_EXTENT.
    left: float  # A positioned voice has the same gain in both.
    right: float
    side: float  # The direction. It is shorter than 1 where the image narrows towards the centre.
    front: float
    up: float
    stereo_side: float  # The side on two speakers, after the mixer's `pan_width`.
    width: float  # The angle that its extent takes up, in half turns.
    coefficient: float  # Of the one-pole for occlusion and air; 1 is no filter.
    send: float
    glide: int  # The least frames to take over the change.


@row
class SendRoute(Row):
    """A send plane, and what a voice's `send` is multiplied by on its way there."""

    plane: int
    share: float


@row
class SendRoutes(Row):
    """How a voice reaches the reverbs of its listener's place, and the reverb of the place that it is in."""

    listener: SendRoute
    room: SendRoute


@row
class SendGlide(Row):
    """The ends of a send's present glide."""

    origin: float
    target: float


@row
class VoiceParams(Row):
    """One message from the game to a slot."""

    kind: int
    slot: int
    panning: Panning
    routes: SendRoutes
    source: Ref[SampleSource]
    group: Ref[GroupBus]
    after: int
    after_slot: int  # Negative while the voice that it follows is virtual.
    cut: int  # It ends before its clip does.
    commands: Commands
    handle: int
    sent_at: int
    transport: Transport


@row
class Slot(Row):
    """The audio thread's side of a voice: what it needs only when its mix state comes due."""

    # What a move needs comes first, to share cache lines.
    alive: int
    stale: int  # Its panning has changed.
    course_until: int  # Until here it plays on at one pitch, and only its gains can come due.
    moved_at: int
    settle: int  # Gains take until here to get back onto their ramps.
    has_sent: int  # Since it was last set going. Until then, its sends cost it nothing.
    panning: Panning
    routes: SendRoutes
    coefficient: Ramp
    glide: Ramp
    pan_from: Gains
    pan_to: Gains
    listener_send: SendGlide
    room_send: SendGlide
    transport: Transport

    handle: int
    swap: int
    returning: int  # It was virtual, so it fades in.
    after: int
    after_slot: int
    follower: int  # The slot that waits for this one, counted from 1, or MANY.
    joined: int  # It starts on the sample on which its leader ends.
    let_in: int  # How its leader has started it: NOT_LET_IN, BY_END or BY_TRANSITION.
    let_in_at: int
    overshoot: float  # Frames of the mix by which that time lies after the true one.
    carries: int  # It takes up the fraction of that too.
    faded: int  # Its source's transition has begun its fade.
    cohort: int  # It waits for the streams that have the same.
    cohort_until: int
    cut: int
    source: Ref[SampleSource]
    group: Ref[GroupBus]


@row
class Report(Row):
    """What the audio thread tells the game of a slot."""

    ended: int  # The last handle that ended by itself.
    ended_at: int
    playhead: int  # The low bits of its frame, above STAMP_BITS of the clock, so that one store publishes both.
    frame: int  # The whole of it, which may be from a block earlier or later.
    phase: int
