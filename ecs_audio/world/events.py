"""Dispatching a world's events, and carrying out `on_finish`. A handler may do anything, even switch worlds."""

import logging

import esper

from ecs_audio.mixer.link import WorldLink
from ecs_audio.world import esper_private
from ecs_audio.world.checks import good_values
from ecs_audio.world.components import playback_of
from ecs_audio.world.playback import Tracked
from ecs_audio.world.queries import Found, sounds_on

log = logging.getLogger("ecs_audio")

FINISHED_EVENT = "sound_finished"
MARKER_EVENT = "sound_marker"
BEAT_EVENT = "music_beat"


def where_filed(tracked: Tracked) -> list[Found]:
    """Each component type and name that a Sound has on its entity. It is empty if either has gone."""
    if not esper.entity_exists(tracked.entity):
        return []
    return [found for found in sounds_on(tracked.entity) if playback_of(found[2]) is tracked.playback]


class Events:
    """What is left when a handler switches worlds waits until this world is current again."""

    def __init__(self, link: WorldLink[Tracked]) -> None:
        self._link = link
        self._world = esper.current_world
        self.finished: dict[Tracked, None] = {}
        """The Sounds whose end has yet to be announced, or acted on."""
        self._despawned: list[tuple[int, object]] = []

    def _is_current(self) -> bool:
        return esper.current_world == self._world

    def announce(self) -> None:
        link = self._link
        while self._is_current() and (beat := link.next_beat()):
            _dispatch(BEAT_EVENT, *beat)
        while self._is_current() and (marker := link.next_marker()):
            _dispatch(MARKER_EVENT, *marker)
        for tracked in list(self.finished):
            if self._is_current() and not tracked.announced and where_filed(tracked):
                tracked.announced = True
                _dispatch(FINISHED_EVENT, tracked.entity)
            if not self._is_current():
                return
            if tracked in self.finished:  # A handler may have run another pass.
                self._carry_out_on_finish(tracked)
                del self.finished[tracked]

    def _carry_out_on_finish(self, tracked: Tracked) -> None:
        on_finish = good_values(tracked.playback).on_finish
        if on_finish == "keep" or tracked.restarts or tracked.phase != "ended":
            return
        entity = tracked.entity
        for kind, name, _ in where_filed(tracked):
            if on_finish == "despawn":
                esper_private.forgive_double_deletes()
                esper.delete_entity(entity)
                self._despawned.append((entity, esper_private.identity(entity)))
            elif name is None:
                esper.remove_component(entity, kind)
            else:
                del esper.component_for_entity(entity, kind)[name]

    def finish_despawns(self) -> None:
        """Removes the entities that earlier passes deleted, for a game that never calls `esper.process`."""
        while self._despawned:
            entity, identity = self._despawned.pop()
            if esper_private.identity(entity) is identity:
                esper_private.finish_delete(entity)


def _dispatch(event: str, *arguments: object) -> None:
    try:
        esper.dispatch_event(event, *arguments)
    except Exception:
        log.exception("A handler of %r failed.", event)
