"""Saving and restoring a world's voices that have no Sound."""

from collections.abc import Callable, Mapping, Sequence, Set

import msgspec

from ecs_audio.clips.content.feed import FeedContent
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.saves.progress import load_start, load_variation, save_start, save_variation
from ecs_audio.mixer.saves.schema import SavedVoice
from ecs_audio.mixer.voices.requests import Request
from ecs_audio.mixer.voices.state import UNTOUCHED, Scheduled
from ecs_audio.mixer.voices.voice import Scope, Start, Voice
from ecs_audio.options import DEFAULTS, MAX_SECONDS, given_options
from ecs_audio.save_format import SavedOptions, blaming, save_options


def save_voices(core: Core, voices: Mapping[Voice, float], following: Set[int]) -> list[SavedVoice]:
    """The arguments are as for `save_mixer`."""
    saved: list[SavedVoice] = []
    indices: dict[Voice, int] = {}
    for voice, fade_out in voices.items():
        start = _start_of(core, voice, fade_out)
        if start is None:
            continue
        one = save_voice(core, voice, start)
        one.follows = voice.handle in following
        one.after = indices.get(voice.leader) if voice.leader else None
        indices[voice] = len(saved)
        saved.append(one)
    return saved


def save_voice(core: Core, voice: Voice, start: Start | None = None) -> SavedVoice:
    """Saves a voice as it is, or as `start` has it."""
    saved = SavedVoice(
        clip=voice.request.name,
        options=_options_of(core, voice),
        draw=save_variation(voice.variation),
        entity=voice.entity,
        name=voice.name,
        superseded=voice.superseded,
    )
    save_start(start or _capture(core, voice), saved)
    return saved


def _capture(core: Core, voice: Voice) -> Start:
    saved_as = msgspec.structs.replace(
        voice.request, options=voice.options, positioned=core.voices.is_positioned(voice)
    )
    return core.admission.capture.start_of(voice, saved_as)


def _start_of(core: Core, voice: Voice, fade_out: float) -> Start | None:
    """None for a voice that could not be taken up again: a feed's, or one that waits for a loop."""
    if type(voice.content) is FeedContent:
        return None
    start = _capture(core, voice)
    state = start.state or UNTOUCHED
    if fade_out:
        state = msgspec.structs.replace(state, stop=Scheduled(0.0, 0.0, fade_out))
    leader = voice.leader
    if leader is not None and (leader.scope is not voice.scope or leader.tag is not None):
        # The leader is not in this list, so save the wait as a time.
        wait = core.admission.capture.seconds_left(leader)
        if wait > MAX_SECONDS:
            return None
        state = msgspec.structs.replace(state, starts_in=max(wait, state.starts_in or 0.0))
    return msgspec.structs.replace(start, state=None if state == UNTOUCHED else state)


def _options_of(core: Core, voice: Voice) -> SavedOptions:
    declared = voice.request.entry.options if voice.request.entry else {}
    values = {name: getattr(voice.options, name) for name in DEFAULTS}
    given = {name: value for name, value in values.items() if value != DEFAULTS[name] or name in declared}
    return save_options(given | {"spatial": core.voices.is_positioned(voice)})


def resolve_voices(core: Core, saved: Sequence[SavedVoice], field: str) -> list[Request]:
    """Checks the saved voices in a field of the snapshot, and changes nothing."""
    requests = []
    names = set[str | None]()
    for index, voice in enumerate(saved):
        with blaming(f"{field}[{index}]"):
            requests.append(core.resolver.resolve(voice.clip, given_options(voice.options), inherited={}))
            if voice.after is not None and voice.after >= index:
                raise ValueError("`after` must be an earlier voice")
            if voice.name is not None and voice.name in names:
                raise ValueError(f"the name {voice.name!r} is there twice")
            names.add(voice.name)
    return requests


def start_voices(
    core: Core,
    scope: Scope,
    saved: Sequence[SavedVoice],
    requests: Sequence[Request],
    present_id: Callable[[int], int | None],
) -> dict[Voice, int]:
    """Returns the voices that should follow an entity, each with that entity."""
    voices = core.voices
    started: dict[int, Voice] = {}
    followers = {}
    # Superseded voices go first, as they count against their keys until they are marked.
    for index in sorted(range(len(saved)), key=lambda index: not saved[index].superseded):
        one = saved[index]
        entity = present_id(one.entity) if one.entity else None
        voice = start_voice(core, scope, one, requests[index], entity)
        if voice is None:
            continue
        started[index] = voice
        if one.superseded:
            voices.supersede(voice, expendable=True)
        if one.after in started and started[one.after].handle in voices.live:
            voices.follow(voice, started[one.after])
        if one.follows and entity is not None:
            followers[voice] = entity
    return followers


def start_voice(core: Core, scope: Scope, saved: SavedVoice, request: Request, entity: int | None) -> Voice | None:
    admission = core.admission
    variation = request.refit(load_variation(saved.draw))
    loaded = admission.fetch(request, variation)
    if loaded is None:
        return None
    start = load_start(saved)
    start = msgspec.structs.replace(start, name=saved.name, persistent=start.persistent or request.options.loop)
    voice = admission.start(scope, request, variation, loaded, start, entity)
    if voice is not None:
        admission.usage_warnings.started(voice.handle)
    return voice
