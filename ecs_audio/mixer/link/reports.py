"""What `observe` and `why_silent` need to know of a mixer."""

import dataclasses
import math

from ecs_audio.mixer.base.reasons import Refusal, Silence
from ecs_audio.mixer.core import Core
from ecs_audio.mixer.link.emitter import Emitter, Repeat
from ecs_audio.mixer.link.observation import ListenerReport, Observation, Source
from ecs_audio.mixer.link.plot import Area, Map
from ecs_audio.mixer.monitor.audibility import Verdict
from ecs_audio.mixer.monitor.monitor import read_meter
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.voices.voice import Voice
from ecs_audio.options import Point

_SILENCE_OF: dict[Refusal | None, Silence] = {
    Refusal.no_device: Silence.no_device,
    Refusal.clip_unavailable: Silence.not_resident,
    Refusal.out_of_range: Silence.out_of_range,
    Refusal.behind_wall: Silence.behind_wall,
}


class Reports:
    """Judges voices and emitters, and describes them. It changes nothing that can be heard."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def why_silent(self, handle: int) -> Silence | None:
        """For the handle 0, it is why the last request was refused."""
        core = self._core
        if (voice := core.voices.get(handle)) is not None:
            core.follow_listeners()
            return core.audibility.judge(voice)[0]
        if core.pool.has_issued(handle):
            return Silence.ended
        if handle:
            raise ValueError(f"{handle!r} was never a handle: for an entity, call why_silent(entity=...)")
        return _SILENCE_OF.get(core.admission.last_refusal, Silence.refused)

    def judge_voice_of(self, emitter: Emitter) -> Verdict | None:
        """None if it has no voice, and its last one is not still heard fading out."""
        if (voice := self._core.voices.live.get(emitter.last_handle)) is None:
            return None
        verdict = self._core.audibility.judge(voice)
        if emitter.repeat is not None and verdict[0] is Silence.refused:  # A timekeeper never has a slot.
            return self._judge_repeats(emitter.repeat, emitter.refusal)
        return verdict if voice is emitter.voice or verdict[0] is None else None

    def _judge_repeats(self, repeat: Repeat, refusal: Refusal | None) -> Verdict:
        live = self._core.voices.live
        verdicts = [self._core.audibility.judge(shot) for shot in repeat.shots if shot.handle in live]
        if any(silence is None for silence, _ in verdicts):
            return None, ""
        if refusal is not None and not verdicts:
            return _SILENCE_OF.get(refusal, Silence.refused), f"its last repeat was refused: {refusal}"
        return verdicts[0] if verdicts else (Silence.never_started, "it waits for its next repeat")

    def judge_without_voice(self, emitter: Emitter) -> Verdict:
        if emitter.problem:
            return Silence.invalid, emitter.problem
        if emitter.refusal is Refusal.clip_unavailable:
            entry = self._core.library.entries.get(emitter.variation.path) if emitter.variation else None
            return Silence.not_resident, (entry and entry.clip.error) or "its clip could not be loaded"
        if emitter.refusal is not None:
            return _SILENCE_OF.get(emitter.refusal, Silence.refused), str(emitter.refusal)
        if emitter.phase == "ended":
            return Silence.ended, "it has played to its end, or was stopped"
        if emitter.on_feed:
            return Silence.not_resident, "its feed is closed, or another voice has it"
        if emitter.variation is None or emitter.last_handle or emitter.start:
            return Silence.never_started, "it waits for the next pass"
        return Silence.not_resident, "its clip waits for a later pass to load it"

    def source_of(
        self, emitter: Emitter, clip: str | None, group: str | None, place: Point | None, verdict: Verdict
    ) -> Source:
        """The other arguments describe it while it has no voice."""
        if emitter.voice is not None:
            source = self._source_of_voice(emitter.voice, emitter.entity)
            if emitter.repeat is None:
                return source
            # Its timekeeper ignores walls. Each repeat is listed too, with the route by which it is heard.
            silence, detail = verdict
            return dataclasses.replace(source, clip=clip, position=None, silence=silence, detail=detail, route=None)
        entry = self._core.library.entries.get(emitter.variation.path) if emitter.variation else None
        return Source(
            entity=emitter.entity,
            handle=0,
            clip=emitter.variation.path if emitter.variation else clip,
            group=emitter.request.options.group if emitter.request else group,
            position=None,
            duration=entry.clip.duration if entry else None,
            bytes=entry.content.nbytes if entry and entry.content else 0,
            distance=math.dist(self._core.spaces.current().pose()[0], place) if place else None,
            gain=None,
            silence=verdict[0],
            detail=verdict[1],
        )

    def _source_of_voice(self, voice: Voice, entity: int | None) -> Source:
        core = self._core
        content = voice.content
        silence, detail = core.audibility.judge(voice)
        return Source(
            entity=entity,
            handle=voice.handle,
            clip=voice.entry.clip.path,
            group=voice.group.name if voice.group.parent else None,
            position=core.voices.playheads.position(voice) / core.voices.frequency,
            duration=content.frames / content.frequency,
            bytes=content.nbytes + sum(map(voice.source_maker.own_bytes, voice.sources)),
            distance=core.audibility.distance(voice),
            gain=None if voice.is_virtual else core.audibility.gains(voice),
            silence=silence,
            detail=detail,
            route=voice.space.route(voice.handle),
        )

    def observe(self, sounds: list[Source], hearer: int | None, listeners: int) -> Observation:
        """Adds every other voice to the current world's Sounds. `hearer` is the entity that has the ears."""
        core = self._core
        space = core.spaces.current()
        listed = {source.handle for source in sounds}
        others = [
            self._source_of_voice(voice, voice.tag.entity if isinstance(voice.tag, Emitter) else None)
            for voice in core.voices.live.values()
            if voice.handle not in listed
        ]
        place, forward, up = space.pose()
        return Observation(
            listener=ListenerReport(*place, forward, up, hearer, listeners),
            sources=sounds + others,
            levels=read_meter(core.controller, core.controller.engine.master.meter),
            _map=self._map_of(space),
            states=core.states.in_force(),
            room=core.acoustics.room_of(space),
        )

    def _map_of(self, space: Space) -> Map:
        listeners = [space.on_plane(space.pose(index)[0]) for index in range(space.row.listeners)]
        rows_run_down = space.plane == "xz" or self._core.geometry.axes == "screen"
        table = self._core.zones.tables.get(space)
        areas = []
        for x, y, z, half_x, half_y, half_z, radius, fade in table.rows().tolist() if table else ():
            areas.append(Area(space.on_plane((x, y, z)), space.on_plane((half_x, half_y, half_z)), radius, fade))
        return Map(space.plane, rows_run_down, space.walls, listeners, areas, self._core.geometry.scale)
