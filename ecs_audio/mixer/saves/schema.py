"""The mixer's half of the snapshot format. Snapshots are written and read through these structs.

What has been released must open for ever, so give each new field a default, or migrate.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from ecs_audio.effects import EFFECT_TYPES, MAX_CHAIN
from ecs_audio.mixer.buses.gain import MAX_CHANGES
from ecs_audio.mixer.music.grid import Boundary
from ecs_audio.mixer.music.resuming import MAX_RESUME_POINTS
from ecs_audio.mixer.space.doppler import Movement
from ecs_audio.mixer.voices.state import Scheduled, VoiceState
from ecs_audio.options import Count, Fraction, Gain, Name, Pitch, Seconds
from ecs_audio.save_format import EntityId, Saved, SavedOptions

EffectName: Any = Literal[tuple(EFFECT_TYPES)]
TrackTime = Annotated[float, Meta(ge=-1e8, le=1e8)]
"""Seconds along a track's laps, laid end to end."""
BeatNumber = Annotated[int, Meta(ge=-(1 << 40), le=1 << 40)]


# Voices


class SavedDraw(Saved):
    """A `Variation`: what a voice drew at random."""

    path: Name
    pitch: Annotated[float, Meta(ge=0, le=2)]
    gain: Annotated[float, Meta(ge=0, le=2)] = 1.0
    start: Fraction = 0.0


class SavedFade(Saved):
    """A fade that is under way."""

    level: Gain
    seconds: Seconds


class SavedProgress(Saved, kw_only=True):
    """A `Start`: a place in the clip, what is left of a fade-in, and all else that was done to the voice."""

    position: Seconds | None = None
    fade: SavedFade | None = None
    voice: VoiceState | None = None
    waiting: bool = False
    """The voice has not been admitted yet, so a cooldown still applies to it."""


class SavedVoice(SavedProgress, kw_only=True):
    """A world's voice that has no Sound: a one-shot at an entity, or the fade-out of a Sound that has gone."""

    clip: Name
    options: SavedOptions
    draw: SavedDraw
    entity: EntityId | None = None
    follows: bool = False
    name: Name | None = None
    after: Count | None = None
    """The index of the voice that it waits for."""
    superseded: bool = False


class SavedCooldown(Saved):
    """The start that began a key's cooldown."""

    age: Seconds
    loudness: Annotated[float, Meta(ge=0)]


# Groups


class SavedEffect(Saved):
    """One of a group's effects."""

    type: EffectName
    parameters: dict[str, float | None]


class SavedGainFade(Saved):
    """A fade of a group's gain, which was at `level` a time `ago`, and has `seconds` to go."""

    level: Gain
    seconds: Seconds
    ago: Seconds = 0.0


class SavedPitchFade(Saved):
    """The same for a group's pitch."""

    level: Pitch
    seconds: Seconds
    ago: Seconds = 0.0


class SavedSettings(Saved):
    """A group's settings."""

    gain: Gain
    muted: bool
    paused: bool
    parent: Name | None = None
    effects: Annotated[list[SavedEffect], Meta(max_length=MAX_CHAIN)] = field(default_factory=list)
    pitch: Pitch = 1.0


class SavedGroup(SavedSettings):
    """A group or the master: its settings, what is under way, and the settings that the catalogue gave it."""

    fade: SavedGainFade | None = None
    next_gains: Annotated[list[Scheduled], Meta(max_length=MAX_CHANGES)] = field(default_factory=list)
    pitch_fade: SavedPitchFade | None = None
    declared: SavedSettings | None = None


# Music


class SavedMove(Saved):
    """A fade of a layer."""

    origin: Gain
    target: Gain
    at: TrackTime
    seconds: Seconds


class SavedLayer(Saved):
    """A layer's gain or fade, and any fade that waits for the boundary `on`."""

    move: SavedMove
    pending: SavedMove | None = None
    on: Boundary = "beat"
    asked_fade: Seconds | None = None


class SavedChange(Saved):
    """How a track is to take over from the one before."""

    on: Boundary | None = None
    fade: Seconds = 0.0
    in_step: bool = False
    queued: bool = False
    switch_at: TrackTime | None = field(default=None, name="mark")
    """Where in the track before."""
    anchor: Seconds = 0.0
    """The place in this track that lands there."""
    begun: bool = False


class SavedExit(Saved):
    """How a track that has handed over dies away: after a last lap, or by a fade."""

    lap: Count | None = None
    joins: bool = False
    fade_at: TrackTime = 0.0
    fade: Seconds = 0.0


class SavedTrack(SavedProgress, kw_only=True):
    """One track of the music."""

    clip: Name
    options: SavedOptions
    draw: SavedDraw
    settings: dict[str, Any] = field(default_factory=dict, name="piece")
    """The fields of `MusicSettings` that were given as keywords."""
    layers: dict[Name, SavedLayer] = field(default_factory=dict)
    last_lap: Count | None = None
    change: SavedChange | None = None
    exit: SavedExit | None = None
    entry: Seconds | None = None
    """Where a track that has yet to take over enters, if it resumes or is in step."""
    called_off: bool = False
    """It is dying away in its pickup, and never took over."""
    next_beat: Annotated[int, Meta(ge=0, le=1 << 40)] = 0
    extra_bars: BeatNumber = 0


class SavedMusic(SavedTrack, kw_only=True):
    """The track that is playing, those that follow it, and those that are dying away."""

    following: Annotated[list[SavedTrack], Meta(max_length=10_001)] = field(default_factory=list)
    outgoing: Annotated[list[SavedTrack], Meta(max_length=65_535)] = field(default_factory=list)
    stopped: bool = False
    """No track is playing, and this one too is dying away."""


class SavedStinger(Saved):
    """A stinger that is sounding, or that waits for the boundary `on` at a place in a track."""

    voice: SavedVoice
    track: Count | None = None
    """An index of the tracks that are dying away, followed by the playing one and those after it."""
    on: Boundary = "beat"
    at: Seconds = 0.0


class SavedResumePoint(Saved):
    """Where a track left off, and the gains that its layers had."""

    position: Seconds
    draw: SavedDraw
    layers: dict[Name, Gain] = field(default_factory=dict)


class SavedBeat(Saved):
    """A beat that has been mixed, but that the world has not been told of."""

    beat: BeatNumber
    bar: BeatNumber


# The whole


class SavedRandom(Saved):
    """The mixer's random stream."""

    state: str  # JSON within JSON: its integers have 128 bits, which many readers would round.
    last_variants: dict[str, Count]


class SavedMixer(Saved, kw_only=True):
    """All that a snapshot holds of the mixer. A world's `Snapshot` adds its entities to these fields."""

    master: SavedGroup
    groups: dict[Name, SavedGroup]
    random: SavedRandom
    music: SavedMusic | None
    stingers: list[SavedStinger] = field(default_factory=list)
    standing_play: Name | None = None
    """The track that the game asks `music.play` for on every frame."""
    standing_queue: list[Name] | Name | None = None
    """Likewise for `music.queue`: one track, or several."""
    beats: list[SavedBeat] = field(default_factory=list)
    resume_points: Annotated[dict[Name, SavedResumePoint], Meta(max_length=MAX_RESUME_POINTS)] = field(
        default_factory=dict
    )
    voices: list[SavedVoice] = field(default_factory=list)
    cooldowns: dict[Name, SavedCooldown] = field(default_factory=dict)
    listener_movements: Annotated[list[Movement | None], Meta(max_length=4)] = field(default_factory=list)
