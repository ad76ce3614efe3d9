"""What is saved of a Sound or a Listener that has a bad value: the last good one."""

from typing import Any

from ecs_audio.mixer.space.listener import Listener
from ecs_audio.options import DEFAULTS, Coordinate, Vector, first_good, parse_options
from ecs_audio.world.components import FIELD_TYPES, POLLED_NUMBERS, Sound, fields_of, playback_of
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.saves.schema import Bucket, SavedListener
from ecs_audio.world.world_audio import WorldAudio

_RELATED = (("cone",), ("ref_distance", "max_distance"))
_Direction = Vector | None


def good_fields(world: WorldAudio, sound: Sound, emitter: Emitter | None) -> dict[str, Any]:
    """The fields of a Sound that were given or written. One that has never been good is left out."""
    heard: dict[str, float] = {}
    if emitter is not None:
        numbers = zip(POLLED_NUMBERS, world.poller.values(emitter.row), strict=True)
        # Before a first voice, a default may only mean that no good value has been read.
        heard = {name: value for name, value in numbers if emitter.last_handle or value != DEFAULTS[name]}
    request = emitter and emitter.request
    earlier = playback_of(sound).last_good
    fields = {}
    for name, value in fields_of(sound).items():
        candidates = [value, *(source[name] for source in (heard, earlier) if name in source)]
        if request and hasattr(request.options, name):  # The game may have changed a vector in place.
            candidates.append(getattr(request.options, name))
        for good in first_good(FIELD_TYPES.get(name, Any), *candidates):
            fields[name] = good
    for names in _RELATED:
        try:
            parse_options({name: fields[name] for name in names if name in fields})
        except ValueError:  # They are bad only together.
            for name in fields.keys() & names:
                del fields[name]
                if request:
                    fields[name] = getattr(request.options, name)
    return fields


def save_listener(world: WorldAudio, entity: int, ears: Listener) -> SavedListener:
    hearing = world.listeners.entities
    last = world.space.last_good
    heard = last[hearing.index(entity)] if entity in hearing[: len(last)] else (0.0, 0.0, 0.0, None, None)
    kinds = {"x": Coordinate, "y": Coordinate, "z": Coordinate, "forward": _Direction, "up": _Direction}
    saved = {
        name: first_good(kind, getattr(ears, name), before)[0]
        for (name, kind), before in zip(kinds.items(), heard, strict=True)
    }
    saved = {name: list(value) if type(value) is tuple else value for name, value in saved.items()}
    return SavedListener(**saved, active=bool(ears.active), bucket=first_good(Bucket, ears.bucket, None)[0])
