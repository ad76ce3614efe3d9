"""The one interface through which worlds use a mixer. It knows nothing of esper, or of components.

- `MixerLink` stands for a mixer, and `WorldLink` for one world's share of it.
- A world gives its `Emitters` an `Emitter` for each Sound, and says what each should play.
- `Worlds` is what the mixer asks in return.

The other names are the data that these take and give.
"""

from ecs_audio.mixer.base.reasons import Silence
from ecs_audio.mixer.config import AudioKeywords
from ecs_audio.mixer.link.emitter import Emitter, EmitterProgress
from ecs_audio.mixer.link.emitters import Emitters
from ecs_audio.mixer.link.mixer_link import MixerLink
from ecs_audio.mixer.link.observation import Observation, Source
from ecs_audio.mixer.link.saving import SavedEmitter
from ecs_audio.mixer.link.world_link import WorldLink
from ecs_audio.mixer.monitor.audibility import Verdict
from ecs_audio.mixer.saves.schema import SavedMixer
from ecs_audio.mixer.space.space import Reading
from ecs_audio.mixer.space.worlds import Worlds
from ecs_audio.mixer.voices.requests import ClipLike

__all__ = [
    "AudioKeywords",
    "ClipLike",
    "Emitter",
    "EmitterProgress",
    "Emitters",
    "MixerLink",
    "Observation",
    "Reading",
    "SavedEmitter",
    "SavedMixer",
    "Silence",
    "Source",
    "Verdict",
    "WorldLink",
    "Worlds",
]
