"""Which Sounds a world has, and what their numbers are. esper has no hooks, so both are found by comparing."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from ecs_audio.mixer.link import Emitters
from ecs_audio.world import esper_private
from ecs_audio.world.checks import good_values
from ecs_audio.world.components import (
    Sound,
    Sounds,
    count_edits,
    edited_since,
    holder_types,
    is_sound,
    playback_of,
    with_subclasses,
)
from ecs_audio.world.playback import Playback, Tracked
from ecs_audio.world.positions import Columns, Positions
from ecs_audio.world.queries import absent_entities, sounds_on
from ecs_audio.world.sound_storage import read_properties
from ecs_audio.world.stand_ins import MisfiledWarnings, works_as
from ecs_audio.world.subclasses import adopt_later_overrides

_RECENT_PASSES = 2  # A Sound may be found just before one pass, and its replacement in the next.


class Tracker:
    """Keeps a `Tracked` for each Sound on each entity. The emitters are the truth, and the rest is derived."""

    def __init__(self, emitters: Emitters[Tracked], positions: Positions, misfiled: MisfiledWarnings) -> None:
        self._emitters = emitters
        self._positions = positions
        self.due: dict[Tracked, None] = {}
        """The Sounds whose fields the next pass must read."""
        self.passes = 0
        """How many its world has begun."""
        self._misfiled = misfiled
        self.rebuild()

    def rebuild(self) -> None:
        """Forgets all that it has seen of the world, so that the next `refresh` looks at everything."""
        self._by_entity: dict[int, dict[Playback, Tracked]] = {}
        self._computed: dict[Tracked, None] = {}
        self._subclasses: set[type] = set()
        for tracked in self._emitters:
            self._index(tracked)
        self._changes = esper_private.Changes()
        self._edits = -1
        self._components: dict[type, dict[int, Any]] = {}
        """By type and entity, as of the last look."""
        self.unsettled = set(self._by_entity)
        """Entities to look at, whether or not they seem to have changed."""
        self._absent = {tracked.entity for tracked in self._emitters if tracked.absent}
        # What is polled, in the order of the emitters: first those that follow a component, and then the others.
        self._is_ordered = False
        self._followed: list[Any] = []
        self._placed: list[Sound] = []
        self._sounds: list[Sound] = []

    def find(self, entity: int, sound: Sound) -> Tracked | None:
        return self._by_entity.get(entity, {}).get(playback_of(sound))

    def on_entities(self, entities: set[int]) -> list[Tracked]:
        return [tracked for entity in sorted(entities) for tracked in self._by_entity.get(entity, {}).values()]

    def refresh(self, stop: Callable[[Tracked], None] | None) -> list[Tracked]:
        """Returns the Sounds that are new. Calls `stop` for each that has gone, or whose entity is newly absent.

        With no `stop`, those are left for the next call, as the game may yet put them back.
        """
        edits = count_edits()
        if not self._changes.happened() and edits == self._edits:
            return []
        changed = self.unsettled | self._changed_entities()
        if edits != self._edits:
            for kind in with_subclasses(Sounds):
                changed.update(edited_since(self._components.get(kind, {}), self._edits))
        self.unsettled = set()
        self._edits = edits
        added: list[Tracked] = []
        for entity in sorted(changed):
            self._match(entity, stop, added)
        for tracked in added if self._absent else ():
            tracked.absent = tracked.entity in self._absent
        if stop is None:
            self.unsettled = changed
            self._changes = esper_private.Changes()
        else:
            self._note_absences(stop)
        self._order()
        return added

    def _changed_entities(self) -> set[int]:
        """Those that have gained, lost or replaced a Sound or a `Sounds`."""
        changed: set[int] = set()
        for kind in holder_types():
            known = self._components.setdefault(kind, {})
            holders = esper_private.holders(kind)
            if known or holders:
                now = esper_private.components(known, kind)
                differing = [*itertools.compress(known, map(operator.is_not, now, known.values()))]
                if differing or len(holders) != len(known):
                    differing += holders - known.keys()
                    self._take_components(kind, differing)
                    changed.update(differing)
        return changed

    def _take_components(self, kind: type, entities: list[int]) -> None:
        known = self._components[kind]
        for entity, component in zip(entities, esper_private.components(entities, kind), strict=True):
            if component is None:
                known.pop(entity, None)
                continue
            known[entity] = component
            if not works_as(kind, component):
                self._misfiled.warn(entity, kind, component)

    def _match(self, entity: int, stop: Callable[[Tracked], None] | None, added: list[Tracked]) -> None:
        present = {}
        for _, _, sound in sounds_on(entity):
            present[playback_of(sound)] = sound  # One Sound may be there under two names.
        identity = esper_private.identity(entity)
        known = self._by_entity.get(entity)
        gone = [each for each in known.values() if present.pop(each.playback, None) is None] if known else ()
        for tracked in gone:
            is_recent = tracked.identity is identity and self.passes - tracked.found_in <= _RECENT_PASSES
            if is_recent and (twin := _twin_of(tracked, present)):
                self._hand_over(tracked, present.pop(twin))
            elif stop is not None:
                stop(tracked)
                self.remove(tracked)
        for playback, sound in present.items():
            tracked = Tracked(entity, sound=sound, playback=playback, due=self.due, identity=identity)
            tracked.found_in = self.passes
            self._emitters.add(tracked)
            self._index(tracked)
            added.append(tracked)

    def _index(self, tracked: Tracked) -> None:
        self._is_ordered = False
        self._by_entity.setdefault(tracked.entity, {})[tracked.playback] = tracked
        tracked.playback.tracked[tracked] = None
        self.due[tracked] = None
        if tracked.playback.properties:
            self._computed[tracked] = None
        if (kind := type(tracked.sound)) is not Sound and issubclass(kind, Sound):
            self._subclasses.add(kind)

    def _hand_over(self, tracked: Tracked, sound: Sound) -> None:
        """A game may put a new Sound on an entity on every frame. The new one goes on with the old one's voice."""
        playback = playback_of(sound)
        self._unindex(tracked)
        tracked.sound, tracked.playback = sound, playback  # In one statement, so that no interruption parts them.
        tracked.found_in = self.passes
        self._index(tracked)

    def remove(self, tracked: Tracked) -> None:
        self._unindex(tracked)
        self._emitters.remove(tracked)

    def _unindex(self, tracked: Tracked) -> None:
        tracked.playback.tracked.pop(tracked, None)
        self.due.pop(tracked, None)
        self._computed.pop(tracked, None)
        on_entity = self._by_entity[tracked.entity]
        del on_entity[tracked.playback]
        if not on_entity:
            del self._by_entity[tracked.entity]
        self._is_ordered = False

    def _note_absences(self, stop: Callable[[Tracked], None]) -> None:
        absent = absent_entities()
        for tracked in self.on_entities(absent ^ self._absent):
            tracked.absent = tracked.entity in absent
            self.due[tracked] = None
            if tracked.absent:
                stop(tracked)
        self._absent = absent

    def _order(self) -> None:
        """Finds the component that each Sound follows, and lists what is to be polled."""
        positions = self._positions
        if self._is_ordered and not self._followed and not esper_private.holders(positions.kind):
            return
        everyone = list(self._emitters)
        followers: list[Tracked] = []
        if self._followed or not self._sounds or esper_private.holders(positions.kind):
            followers = self._find_followers(everyone)
        others = [tracked for tracked in everyone if not tracked.follows] if followers else everyone
        if not self._is_ordered:
            self._placed = [tracked.sound for tracked in others]
            self._sounds = [tracked.sound for tracked in followers] + self._placed
            self._emitters.set_order(followers + others)
            self._is_ordered = True

    def _find_followers(self, everyone: list[Tracked]) -> list[Tracked]:
        components = esper_private.components([tracked.entity for tracked in everyone], self._positions.kind)
        follows = [component is not None for component in components]
        if follows != [tracked.follows for tracked in everyone]:
            self._is_ordered = False
            for tracked, now in zip(everyone, follows, strict=True):
                if tracked.follows != now:
                    tracked.follows = now
                    self.due[tracked] = None
        self._followed = list(itertools.compress(components, follows))
        return list(itertools.compress(everyone, follows))

    def poll(self) -> None:
        """Sends places, gains and pitches to the voices. The Sounds that need more than that become due."""
        for kind in self._subclasses:
            adopt_later_overrides(kind)
        for tracked in self._computed:
            if is_sound(tracked.sound):
                read_properties(tracked.sound)
        if self._sounds:
            for tracked in self._emitters.poll([*self._places(), *_gains_and_pitches(self._sounds)]):
                self.due[tracked] = None

    def _places(self) -> Columns:
        if not self._followed:
            return _own_places(self._placed)
        columns = self._positions.read_all(self._followed)
        for column, own in zip(columns, _own_places(self._placed), strict=True):
            column += own
        return columns


def _twin_of(tracked: Tracked, candidates: Iterable[Playback]) -> Playback | None:
    """The first that has the same clip and options as a Sound that loops or repeats, but for its polled numbers."""
    if tracked.phase != "wanted" or not tracked.lasts:
        return None
    old = tracked.playback.last_good
    for playback in candidates:
        new = good_values(playback)
        if new.clip == old.clip and new.options == old.options:
            return playback
    return None


# Comprehensions are the quickest way to read an attribute of many objects.


def _own_places(sounds: list[Sound]) -> Columns:
    try:
        return [[sound.x for sound in sounds], [sound.y for sound in sounds], [sound.z for sound in sounds]]
    except Exception:
        return _read_each(sounds, "x", "y", "z")


def _gains_and_pitches(sounds: list[Sound]) -> Columns:
    try:
        return [[sound.gain for sound in sounds], [sound.pitch for sound in sounds]]
    except Exception:
        return _read_each(sounds, "gain", "pitch")


def _read_each(sounds: list[Sound], *names: str) -> Columns:
    """With NaN for a field that was deleted, or whose property raises."""

    def read(sound: Sound, name: str) -> Any:
        try:
            return getattr(sound, name)
        except Exception:
            return math.nan

    return [[read(sound, name) for sound in sounds] for name in names]
