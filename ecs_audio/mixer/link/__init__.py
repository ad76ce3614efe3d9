"""The one interface through which worlds use a mixer. It knows nothing of esper, or of components.

`MixerLink` stands for a mixer, and `WorldLink` for one world's share of it. A world gives its `Emitters` an `Emitter`
for each Sound, and says what each should play. The other names are the types that cross the interface.
"""

from ecs_audio.mixer.base.reasons import Silence
from ecs_audio.mixer.config import AudioKeywords
from ecs_audio.mixer.link.emitter import Emitter, EmitterProgress
from ecs_audio.mixer.link.emitters import Emitters
from ecs_audio.mixer.link.mixer_link import MixerLink
from ecs_audio.mixer.link.observation import Observation, Source
from ecs_audio.mixer.link.saving import SavedEmitter, load_progress, save_progress
from ecs_audio.mixer.link.world_link import WorldLink
from ecs_audio.mixer.monitor.audibility import Verdict
from ecs_audio.mixer.saves.blame import BAD_DATA, blaming
from ecs_audio.mixer.saves.progress import save_options
from ecs_audio.mixer.saves.schema import EntityId, Saved, SavedMixer, SavedOptions
from ecs_audio.mixer.space.geometry import Point
from ecs_audio.mixer.space.space import Reading
from ecs_audio.mixer.space.worlds import Worlds
from ecs_audio.mixer.voices.requests import ClipLike

__all__ = [
    "BAD_DATA",
    "AudioKeywords",
    "ClipLike",
    "Emitter",
    "EmitterProgress",
    "Emitters",
    "EntityId",
    "MixerLink",
    "Observation",
    "Point",
    "Reading",
    "Saved",
    "SavedEmitter",
    "SavedMixer",
    "SavedOptions",
    "Silence",
    "Source",
    "Verdict",
    "WorldLink",
    "Worlds",
    "blaming",
    "load_progress",
    "save_options",
    "save_progress",
]
