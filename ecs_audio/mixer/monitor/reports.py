"""One voice, described."""

from dataclasses import dataclass

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.buses.groups import Groups
from ecs_audio.mixer.voices.limits import keys_of
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.mixer.voices.voices import Voices
from ecs_audio.options import MAX_GAIN, MAX_PITCH, MIN_PITCH
from ecs_audio_backends.engine.control.rows import POSITIONED, STEREO


@dataclass(frozen=True)
class VoiceInfo:
    """One voice, from `voice_list()`.

    `gain` is its own, and `applied` includes its groups but not the master. `pitch` includes what was drawn.
    `stopping` means that it is fading out, and `owned` that a world started it. `x`, `y` and `z` count only if it is
    `spatial`, and `left` and `right` only if it is `stereo`.
    """

    handle: int
    clip: str | None
    gain: float
    applied: float
    pitch: float
    group: str | None
    key: str | None
    paused: bool
    stopping: bool
    owned: bool
    loop: bool
    spatial: bool
    x: float
    y: float
    z: float
    stereo: bool
    left: float
    right: float


def describe(voice: Voice, voices: Voices, groups: Groups, pool: Pool) -> VoiceInfo:
    clip = voice.entry.clip
    group = voice.group
    paused = voices.is_paused(voice)
    stopping = voices.is_stopping(voice)
    row = pool.inspect(voice.handle)
    gain = min(MAX_GAIN, row.transport.gain.target * row.gain_factor)
    return VoiceInfo(
        handle=voice.handle,
        clip=None if clip.status == "released" else clip.path,
        gain=gain,
        applied=gain * groups.level_at_master(group),
        pitch=max(MIN_PITCH, min(MAX_PITCH, row.transport.pitch.target * row.pitch_factor)),
        group=group.name if group.parent else None,
        key=next(filter(None, keys_of(voice)), None),
        paused=paused,
        stopping=stopping,
        owned=voice.scope.space is not None,
        loop=voice.options.loop,
        spatial=row.placement == POSITIONED,
        x=row.x,
        y=row.y,
        z=row.z,
        stereo=row.placement == STEREO,
        left=row.left,
        right=row.right,
    )
