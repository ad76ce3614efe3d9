"""Seeing what is heard, and why the rest is not."""

import esper

from ecs_audio.mixer.audio import Audio
from ecs_audio.mixer.link import Emitter, MixerLink, Observation, Silence, Source, Verdict
from ecs_audio.world import esper_private
from ecs_audio.world.checks import good_values
from ecs_audio.world.components import FINISHED, Sound, holder_types, is_sound, playback_of
from ecs_audio.world.processor import current_world_audio, of
from ecs_audio.world.queries import is_disabled, sounds_on
from ecs_audio.world.world_audio import WorldAudio


def why_silent(
    sound_or_handle: Sound | int | None = None, mixer: Audio | None = None, *, entity: int | None = None
) -> Silence | None:
    """None if a Sound, a voice or any Sound of an entity reaches the output above -60 dB, else why not.

    A handle is looked up in `mixer`, else the current world's, else the newest one. An int that was never a handle
    raises `ValueError`. `observe` has the detail.
    """
    if (sound_or_handle is None) == (entity is None):
        raise TypeError("why_silent takes a Sound, a handle or entity=, and only one of them")
    if entity is not None:
        return _why_entity_is_silent(entity)
    if isinstance(sound_or_handle, Sound) or is_sound(sound_or_handle):
        return _why_sound_is_silent(sound_or_handle, mixer)  # type: ignore[arg-type]
    assert sound_or_handle is not None
    return _why_voice_is_silent(sound_or_handle, mixer)


def _why_voice_is_silent(handle: int, mixer: Audio | None) -> Silence | None:
    link = _link_to(mixer)
    if link is None or link.destroyed:
        return Silence.no_backend
    link.check_thread()
    return Silence.ended if handle == FINISHED else link.run_now(link.reports.why_silent, handle)


def _why_sound_is_silent(sound: Sound, mixer: Audio | None) -> Silence | None:
    if of() is None:
        return Silence.no_backend
    world = _current_world()
    entities = [each.entity for each in playback_of(sound).tracked if world.tracker.find(each.entity, sound) is each]
    if entities:
        return _first_reason([_reason(world, entity, sound) for entity in entities])
    return _why_voice_is_silent(sound.voice, mixer) if sound.voice else Silence.never_started


def _why_entity_is_silent(entity: int) -> Silence | None:
    if of() is None:
        return Silence.no_backend
    world = _current_world()
    return world.link.mixer.run_now(_judge_entity, world, entity)


def _judge_entity(world: WorldAudio, entity: int) -> Silence | None:
    reasons = [_reason(world, entity, sound) for _, _, sound in sounds_on(entity)]
    reasons += map(world.link.mixer.reports.why_silent, world.link.one_shots_at(entity))
    if not reasons and esper_private.identity(entity) is None:
        return Silence.ended
    return _first_reason(reasons)


def _reason(world: WorldAudio, entity: int, sound: Sound) -> Silence | None:
    return world.link.mixer.run_now(_judge, world, entity, sound)[0]


def _first_reason(reasons: list[Silence | None]) -> Silence | None:
    """None if any one is heard."""
    return None if None in reasons else next(iter(reasons), Silence.never_started)


def observe(mixer: Audio | None = None) -> Observation:
    """Reports the listener, each Sound of the current world, and every other voice. It is for debugging, not frames."""
    link = _link_to(mixer)
    if link is None:
        raise RuntimeError("there is no mixer to observe")
    link.check_thread()
    installed = _installed()
    if installed is None or MixerLink.of(installed) != link:
        return link.run_now(link.reports.observe, [], None, 0)
    world = _current_world()
    entities = sorted({entity for kind in holder_types() for entity in esper_private.holders(kind)})
    sounds = [(entity, sound) for entity in entities for _, _, sound in sounds_on(entity)]
    sources = [link.run_now(_report, world, entity, sound) for entity, sound in sounds]
    listeners = world.listeners
    return link.run_now(link.reports.observe, sources, next(iter(listeners.hearing), None), listeners.count)


def _installed() -> Audio | None:
    """A game on an esper that we do not support may still ask about its mixer."""
    return of() if esper_private.is_supported() else None


def _link_to(mixer: Audio | None) -> MixerLink | None:
    mixer = mixer or _installed()
    return MixerLink.of(mixer) if mixer else MixerLink.newest()


def _current_world() -> WorldAudio:
    world = current_world_audio()
    world.link.mixer.run(world.refresh_endings)
    world.link.mixer.run(world.listeners.follow)
    return world


def _judge(world: WorldAudio, entity: int, sound: Sound) -> Verdict:
    reports = world.link.mixer.reports
    tracked = world.tracker.find(entity, sound)
    if tracked and (verdict := reports.judge_voice_of(tracked)):
        return verdict
    if not esper.entity_exists(entity):
        return Silence.ended, "its entity is deleted"
    if is_disabled(entity):
        return Silence.disabled, "its entity has Disabled"
    if tracked and (tracked.problem or tracked.phase != "idle"):
        return reports.judge_without_voice(tracked)
    if sound.voice < 0:
        return Silence.ended, "it has played to its end, or was stopped"
    if not sound.playing:
        return Silence.never_started, "`playing` is off"
    return Silence.never_started, "it has no clip" if sound.clip is None else "no pass has seen it"


def _report(world: WorldAudio, entity: int, sound: Sound) -> Source:
    emitter = world.tracker.find(entity, sound) or Emitter(entity)
    good = good_values(playback_of(sound))
    return world.link.mixer.reports.source_of(
        emitter,
        good.clip,
        good.options.get("group"),
        world.place_of(entity) if emitter.positioned else None,
        _judge(world, entity, sound),
    )
