"""Game audio for the esper ECS: put a `Sound` on an entity, and it plays, follows the entity and stops with it."""

from ecs_audio.clips.catalogue import Catalogue
from ecs_audio.clips.clip import Clip
from ecs_audio.clips.feed import Feed
from ecs_audio.clips.files import FileInfo, decode, encode
from ecs_audio.clips.seams import Seam
from ecs_audio.effects import Compressor, Delay, HighPass, LowPass, Reverb
from ecs_audio.errors import CatalogueError, CueError, LoadError, SnapshotError
from ecs_audio.mixer.audio import Audio
from ecs_audio.mixer.base.reasons import Refusal, Silence
from ecs_audio.mixer.bulk import Bulk
from ecs_audio.mixer.buses.lease import Lease
from ecs_audio.mixer.cues import Cue
from ecs_audio.mixer.group import Group, Volumes
from ecs_audio.mixer.inspection import info, loop_seam
from ecs_audio.mixer.link.observation import ListenerReport, Observation, Source
from ecs_audio.mixer.monitor.audibility import Gains
from ecs_audio.mixer.monitor.monitor import Levels, Monitor, Profile, VoiceAccounting
from ecs_audio.mixer.monitor.recording import Recording
from ecs_audio.mixer.monitor.reports import VoiceInfo
from ecs_audio.mixer.music.music import Music
from ecs_audio.mixer.output import Output
from ecs_audio.mixer.owner import Owner
from ecs_audio.mixer.space import Listener
from ecs_audio.mixer.space.rooms import Room
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.mixer.space.zone import Zone
from ecs_audio.mixer.states import States
from ecs_audio.mixer.voices.captions import Caption
from ecs_audio.names import clip_id, clip_path, group_id, group_name
from ecs_audio.options import Limit, PlayOptions
from ecs_audio.timing import Timing
from ecs_audio.world.components import Disabled, Sound, Sounds
from ecs_audio.world.entities import audience, play_one_shot
from ecs_audio.world.observe import observe, why_silent
from ecs_audio.world.processor import AudioProcessor, install, of, run_pass
from ecs_audio.world.saves import restore, snapshot
from ecs_audio_backends.contract import DeviceError, OutputStatus
from ecs_audio_backends.device.listing import Device, playback_devices, recording_devices
from ecs_audio_backends.device.microphone import Microphone, Peak, open_microphone
from ecs_audio_backends.null import NullBackend
from ecs_audio_backends.offline import OfflineBackend
from ecs_audio_backends.portaudio import PortAudioBackend

__all__ = [
    "Audio",
    "AudioProcessor",
    "Bulk",
    "Caption",
    "Catalogue",
    "CatalogueError",
    "Clip",
    "Compressor",
    "Cue",
    "CueError",
    "Delay",
    "Device",
    "DeviceError",
    "Disabled",
    "Feed",
    "FileInfo",
    "Gains",
    "Group",
    "HighPass",
    "Lease",
    "Levels",
    "Limit",
    "Listener",
    "ListenerReport",
    "LoadError",
    "LowPass",
    "Microphone",
    "Monitor",
    "Music",
    "NullBackend",
    "Observation",
    "OfflineBackend",
    "Output",
    "OutputStatus",
    "Owner",
    "Peak",
    "PlayOptions",
    "PortAudioBackend",
    "Profile",
    "Recording",
    "Refusal",
    "Reverb",
    "Room",
    "Seam",
    "Silence",
    "SnapshotError",
    "Sound",
    "Sounds",
    "Source",
    "States",
    "Timing",
    "VoiceAccounting",
    "VoiceInfo",
    "Volumes",
    "Walls",
    "Zone",
    "audience",
    "clip_id",
    "clip_path",
    "decode",
    "encode",
    "group_id",
    "group_name",
    "info",
    "install",
    "loop_seam",
    "observe",
    "of",
    "open_microphone",
    "play_one_shot",
    "playback_devices",
    "recording_devices",
    "restore",
    "run_pass",
    "snapshot",
    "why_silent",
]
