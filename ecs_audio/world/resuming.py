"""What a game writes to a Sound overrides what it did to the voice, also if a save comes between the two."""

from typing import Any

from ecs_audio.mixer.voices.capture import without
from ecs_audio.mixer.voices.voice import Start
from ecs_audio.options import plain
from ecs_audio.world.components import Resume, Sound, given_of
from ecs_audio.world.positions import Positions
from ecs_audio.world.requests import component_at

_OVERRIDES = {
    **{name: (name,) for name in ("gain", "pitch", "low_pass", "loop", "occlusion")},
    **dict.fromkeys(("spatial", "stereo", "left", "right"), ("positioned", "stereo", "left", "right")),
    **dict.fromkeys("xyz", ("place",)),
    "paused": ("paused", "resumes_in"),
}
"""The fields of a `VoiceState` that a write to each field of a Sound replaces."""


def written_to(entity: int, sound: Sound, positions: Positions | None) -> dict[str, Any]:
    """What the next pass will read from a Sound."""
    written = given_of(sound) | {"paused": bool(sound.paused)}
    if positions and (component := component_at(entity, positions)) is not None:
        written.update(zip("xyz", positions.read(component), strict=True))
    return written


def start_after_writes(resume: Resume, entity: int, sound: Sound, positions: Positions | None) -> Start:
    if resume.written is None:
        return resume.start
    before = resume.written
    now = written_to(entity, sound, positions)
    changed = [name for name in _OVERRIDES if name in now and (name not in before or plain(now[name]) != before[name])]
    fields = {field for name in changed for field in _OVERRIDES[name]}
    if "place" in fields and resume.positioned:
        fields.add("positioned")
    return without(resume.start, fields)
