"""Seeing what is heard, and why the rest is not."""

import math
import os
from dataclasses import dataclass, field

import esper

from ecs_audio.mixer.audio import Audio, core_of
from ecs_audio.mixer.base.reasons import Refusal, Silence
from ecs_audio.mixer.core import Core, newest_core
from ecs_audio.mixer.monitor.audibility import Gains, Verdict
from ecs_audio.mixer.monitor.monitor import Levels, read_meter
from ecs_audio.mixer.space.level import Route
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.world import esper_private
from ecs_audio.world.components import FINISHED, Disabled, Sound, serials_of
from ecs_audio.world.emitter import Emitter
from ecs_audio.world.plot import Area, Map, Mark, save_map
from ecs_audio.world.processor import current_world_audio, of
from ecs_audio.world.tracker import list_sounds
from ecs_audio.world.world_audio import WorldAudio, sounds_on


@dataclass(frozen=True)
class Source:
    """A Sound, or a voice that has none.

    `silence` is None if it is audible, and `detail` says more. `position` and `duration` are in seconds, `bytes` is
    what its clip and its stream hold, and `distance` is None unless it is positioned. `route` is the way by which a
    positioned voice is heard, as points on the plane of the Walls: the listener, each corner, and the voice.
    """

    entity: int | None
    handle: int
    clip: str | None
    group: str | None
    position: float | None
    duration: float | None
    bytes: int
    distance: float | None
    gain: Gains | None
    silence: Silence | None
    detail: str
    route: Route | None = None

    @property
    def audible(self) -> bool:
        """Whether it reaches the output above -60 dB."""
        return self.silence is None


@dataclass(frozen=True)
class ListenerReport:
    """Where the ears are, the entity that has them if any, and how many Listeners are active."""

    x: float
    y: float
    z: float
    forward: tuple[float, float, float]
    up: tuple[float, float, float]
    entity: int | None
    count: int


@dataclass(frozen=True)
class Observation:
    """From `observe()`. It prints as a table."""

    listener: ListenerReport
    sources: list[Source]
    levels: Levels
    _map: Map | None = field(default=None, repr=False, compare=False)
    states: dict[str, float] = field(default_factory=dict)
    """The present weight of each state that is above 0."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Saves a picture of the walls, the listeners, the zones and each route. It needs the `plot` extra."""
        if self._map is None:
            raise ValueError("only an Observation from observe() can be drawn")
        marks = [
            Mark(_cell(source.clip) + (f": {source.silence}" if source.silence else ""), source.route, source.audible)
            for source in self.sources
            if source.route
        ]
        save_map(self._map, marks, path)

    def __str__(self) -> str:
        ears = self.listener
        rows = [("entity", "clip", "group", "at", "voice", "distance", "groups", "master", "state")]
        for source in self.sources:
            gain = source.gain
            stages = (gain.voice, gain.distance * gain.walls, gain.groups, gain.master) if gain else (None,) * 4
            state = f"{source.silence}: {source.detail}" if source.silence else "audible"
            cells = (source.entity, source.clip, source.group, source.position, *stages, state)
            rows.append(tuple(map(_cell, cells)))  # type: ignore[arg-type]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        heard = sum(source.audible for source in self.sources)
        title = f"{heard} of {len(self.sources)} sources audible; ears at ({ears.x:g}, {ears.y:g}, {ears.z:g})"
        if self.states:
            title += "; states: " + ", ".join(f"{_cell(name)} {weight:.2g}" for name, weight in self.states.items())
        return "\n".join([title, *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def _cell(value: object) -> str:
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)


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
    assert sound_or_handle is not None
    if isinstance(sound_or_handle, Sound):
        if of() is None:
            return Silence.no_backend
        world = current_world_audio()
        world.take_endings()
        emitters = world.tracker.emitters_of(sound_or_handle)
        if verdicts := [_judge_sound(world, emitter.entity, emitter.sound)[0] for emitter in emitters]:
            return None if None in verdicts else verdicts[0]
        sound_or_handle = sound_or_handle.voice
        if not sound_or_handle:
            return Silence.never_started
    core = _core(mixer)
    if core is None or core.destroyed:
        return Silence.no_backend
    voice = core.voices.get(sound_or_handle)
    if voice is not None:
        core.follow_listeners()
        return core.audibility.judge(voice)[0]
    if sound_or_handle == FINISHED or core.pool.has_issued(sound_or_handle):
        return Silence.ended
    if sound_or_handle:
        raise ValueError(f"{sound_or_handle!r} was never a handle: for an entity, call why_silent(entity=...)")
    return _REFUSALS.get(core.admission.last_refusal, Silence.refused)


def _why_entity_is_silent(entity: int) -> Silence | None:
    if esper_private.identity(entity) is None:
        raise ValueError(f"there is no entity {entity!r}")
    if of() is None:
        return Silence.no_backend
    world = current_world_audio()
    world.take_endings()
    verdicts = [_judge_sound(world, entity, sound)[0] for _, _, sound in sounds_on(entity)]
    one_shots = [voice for voice in world.scope.voices.values() if voice.entity == entity and voice.tag is None]
    verdicts += [world.core.audibility.judge(voice)[0] for voice in one_shots]
    return None if None in verdicts else next(iter(verdicts), Silence.never_started)


def observe(mixer: Audio | None = None) -> Observation:
    """Reports the listener, each Sound of the current world, and every other voice. It is for debugging, not frames."""
    core = _core(mixer)
    if core is None:
        raise RuntimeError("there is no mixer to observe")
    core.guard.check()
    installed = of()
    world = current_world_audio() if installed and core_of(installed) is core else None
    space = core.spaces.current()
    sources = []
    if world:
        world.take_endings()
        entities, sounds = list_sounds()
        for entity, _, sound in sorted(zip(entities, serials_of(sounds), sounds, strict=True)):
            sources.append(_report_sound(world, entity, sound))
    listed = {source.handle for source in sources}
    for voice in core.voices.live.values():
        if voice.handle not in listed:
            sources.append(_report_voice(core, voice, voice.tag.entity if isinstance(voice.tag, Emitter) else None))
    place, forward, up = space.pose()
    hearer, count = (next(iter(world.listeners.entities), None), world.listeners.count) if world else (None, 0)
    listener = ListenerReport(*place, forward, up, hearer, count)
    levels = read_meter(core.controller, core.controller.engine.master.meter)
    return Observation(listener, sources, levels, _map_of(core, space), states=core.states.in_force())


def _map_of(core: Core, space: Space) -> Map:
    listeners = [space.on_plane(space.pose(index)[0]) for index in range(space.row.listeners)]
    rows_run_down = space.plane == "xz" or core.spaces.geometry.axes == "screen"
    table = core.zones.tables.get(space)
    areas = []
    for x, y, z, half_x, half_y, half_z, radius, fade in table.rows().tolist() if table else ():
        areas.append(Area(space.on_plane((x, y, z)), space.on_plane((half_x, half_y, half_z)), radius, fade))
    return Map(space.plane, rows_run_down, space.walls, listeners, areas)


_REFUSALS: dict[Refusal | None, Silence] = {
    Refusal.no_device: Silence.no_device,
    Refusal.clip_unavailable: Silence.not_resident,
    Refusal.out_of_range: Silence.out_of_range,
    Refusal.behind_wall: Silence.behind_wall,
}


def _core(mixer: Audio | None) -> Core | None:
    mixer = mixer or of()
    return core_of(mixer) if mixer else newest_core()


def _judge_sound(world: WorldAudio, entity: int, sound: Sound) -> Verdict:
    core = world.core
    emitter = world.tracker.find(entity, sound)
    if emitter and (voice := core.voices.live.get(emitter.last_handle)):
        verdict = core.audibility.judge(voice)
        if voice is emitter.voice or verdict[0] is None:  # It may still be fading out.
            return verdict
    if not esper.entity_exists(entity):
        return Silence.ended, "its entity is deleted"
    if esper.has_component(entity, Disabled):
        return Silence.disabled, "its entity has Disabled"
    if emitter and emitter.problem:
        return Silence.invalid, emitter.problem
    if emitter is None and sound.voice < 0:
        return Silence.ended, "it has played to its end, or was stopped"
    if emitter is None or emitter.phase == "idle":
        return Silence.never_started, _why_idle(sound)
    if emitter.loading or emitter.refusal is Refusal.clip_unavailable:
        entry = core.library.entries.get(emitter.variation.path) if emitter.variation else None
        return Silence.not_resident, (entry and entry.clip.error) or "its clip is loading"
    if emitter.refusal is None:
        return Silence.ended, "it has played to its end, or was stopped"
    return _REFUSALS.get(emitter.refusal, Silence.refused), str(emitter.refusal)


def _why_idle(sound: Sound) -> str:
    if not sound.playing:
        return "`playing` is off"
    return "it has no clip" if sound.clip is None else "no pass has seen it"


def _report_sound(world: WorldAudio, entity: int, sound: Sound) -> Source:
    emitter = world.tracker.find(entity, sound)
    if emitter and emitter.voice:
        return _report_voice(world.core, emitter.voice, entity)
    request, variation = (emitter.request, emitter.variation) if emitter else (None, None)
    entry = world.core.library.entries.get(variation.path) if variation else None
    place = world.place_of(entity) if emitter and emitter.positioned else None
    return Source(
        entity,
        0,
        variation.path if variation else sound.clip,
        request.options.group if request else sound.group,
        None,
        entry.clip.duration if entry else None,
        entry.content.nbytes if entry and entry.content else 0,
        math.dist(world.space.pose()[0], place) if place else None,
        None,
        *_judge_sound(world, entity, sound),
    )


def _report_voice(core: Core, voice: Voice, entity: int | None) -> Source:
    content = voice.content
    return Source(
        entity,
        voice.handle,
        voice.entry.clip.path,
        voice.group.name if voice.group.parent else None,
        core.voices.playheads.position(voice) / core.voices.frequency,
        content.frames / content.frequency,
        content.nbytes + sum(map(voice.source_maker.own_bytes, voice.sources)),
        core.audibility.distance(voice),
        None if voice.is_virtual else core.audibility.gains(voice),
        *core.audibility.judge(voice),
        voice.space.route(voice.handle),
    )
