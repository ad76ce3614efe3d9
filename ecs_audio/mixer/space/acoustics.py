"""Runs the engine's rules for rooms and Zones, for the one space whose reverbs are heard."""

import math
from collections.abc import Container

from ecs_audio.mixer.base.guard import Guard
from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.space.ceiling import RoomSettings
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.reverb_bank import ReverbTuner
from ecs_audio.mixer.space.rooms import Room, has_ceiling, prepare_map
from ecs_audio.mixer.space.space import Space
from ecs_audio.mixer.space.walls import Walls, grid_of, room_settings_of
from ecs_audio.mixer.space.zones import Zones, ZoneTable
from ecs_audio_backends.controller import Controller
from ecs_audio_backends.engine.control.acoustics import frame
from ecs_audio_backends.engine.control.acoustics.places import prominence
from ecs_audio_backends.engine.control.acoustics.rows import (
    MAX_ROOMS_BLENDED,
    MAX_ZONES_BLENDED,
    AcousticsRow,
    Place,
    RoomMap,
    SoundingPlace,
    Surroundings,
    VoicePlace,
)
from ecs_audio_backends.engine.dialect import doubles, ints, table
from ecs_audio_backends.engine.rows.walls import Grid
from ecs_audio_backends.reverb_tuning import size_in_effect

SWITCH_FADE_SECONDS = 0.2
"""The tails of a space fade out over this long when another's are to be heard."""
LEFT_FADE_SECONDS = 0.02
"""They fade out over this long when their world is found to have been left or deleted."""


class Acoustics:
    """Follows the current space if it has a ceiling or Zones, and otherwise the last one that had."""

    def __init__(self, controller: Controller, guard: Guard, pool: Pool, geometry: Geometry, zones: Zones) -> None:
        self._controller = controller
        self._pool = pool
        self._zones = zones
        self._row = _empty_row(controller, geometry)
        self._tuner = ReverbTuner(controller, self._row)
        self._follow_listeners = pool.bind(frame.follow_listeners)
        self._find_nearby_zones = pool.bind(frame.find_nearby_zones)
        self._follow_voices = pool.bind(frame.follow_voices)
        self._find_mixes = pool.bind(frame.find_mixes)
        self._post_mixes = pool.bind(frame.post_mixes)
        self._end_tails = pool.bind(frame.end_tails)
        self._space: Space | None = None
        # What the row refers to.
        self._table: ZoneTable | None = None
        self._grid: Grid | None = None
        self._settings: RoomSettings | None = None
        self._step = 0.0
        self._clock = 0
        self.state_depths: dict[str, float] = {}
        """For each state that a Zone names, how far the deepest listener is in such a Zone."""
        guard.add_repair(self.repair)

    @property
    def is_active(self) -> bool:
        """A flush has work to do for it."""
        return self._space is not None or bool(self._row.has_new_mixes)

    def repair(self) -> None:
        self._row.zone_count = 0
        self._table = None
        self._row.has_rooms = 0
        self._grid = None
        self._pool.rate_places()

    def update(self, dt: float, current: Space, active: Container[Space]) -> None:
        """Once a frame. A turn-based game may pass a short `dt` after a long wait, so the mix's clock counts too."""
        clock = self._controller.clock()
        self._step = max(dt, (clock - self._clock) / self._controller.format.frequency)
        self._clock = clock
        if self._row.has_rooms:
            self._tuner.make_spare()
        if self._space is None or self._space is current:
            return
        if self._space not in active:
            self._let_go(LEFT_FADE_SECONDS)
        elif self._has_places(current):
            self._let_go(SWITCH_FADE_SECONDS)

    def _has_places(self, space: Space) -> bool:
        return space in self._zones.tables or has_ceiling(space.walls)

    def _let_go(self, fade: float) -> None:
        if self._space is not None:
            self._end_tails(self._row, round(fade * self._controller.format.frequency), True)
            self._set_sending(self._space, False)
        self.state_depths = {}
        self._space = None

    def end_tails(self, frames: int) -> None:
        self._end_tails(self._row, frames, False)

    def _set_sending(self, space: Space, is_sending: bool) -> None:
        if space.row.has_reverbs != is_sending:
            self._pool.rate_all()
            space.row.has_reverbs = is_sending

    def before_rating(self, current: Space) -> None:
        """Finds the places that the listeners are in."""
        if self._space is None:
            if not self._has_places(current):
                return
            self._row.space = current.row
            for around in self._row.surroundings:
                around.room_count = 0
            self._space = current
        self._follow_table(self._zones.tables.get(self._space))
        self._follow_walls(self._space.walls)
        self._set_sending(self._space, self._has_places(self._space))
        self.state_depths = self._depths_of_states(self._nearby_zones(reaches_voices=False))
        self._follow_listeners(self._row, self._step)
        self._step = 0.0

    def _follow_table(self, zones: ZoneTable | None) -> None:
        row = self._row
        if zones is not None:
            zones.rows()
        if zones is self._table:
            return
        row.zone_count = 0
        row.nearby_count = 0
        if zones is not None:
            row.zones = zones.shapes
            row.zone_places = zones.places
            row.nearby = ints(len(zones.shapes))
            row.nearby_depths = doubles(len(zones.shapes))
            row.zone_count = len(zones.zones)
        self._table = zones

    def _follow_walls(self, walls: Walls | None) -> None:
        row = self._row
        if walls is None or not has_ceiling(walls):
            row.has_rooms = 0
            self._grid = None
            return
        grid = grid_of(walls)
        settings = room_settings_of(walls)
        if grid is self._grid and settings is self._settings:
            return
        for room_map in row.maps:
            if grid is not self._grid:
                prepare_map(room_map, walls, row.metre)
            room_map.ceiling = settings.row
        row.has_rooms = 1
        self._settings = settings
        self._grid = grid

    def _nearby_zones(self, reaches_voices: bool) -> list[int]:
        """Has the engine list the Zones round the listeners, or as far as their voices, and describes those."""
        if self._table is None:
            return []
        count = self._find_nearby_zones(self._row, reaches_voices)
        indices: list[int] = self._row.nearby[:count].tolist()
        self._table.describe(indices)
        return indices

    def _depths_of_states(self, nearby: list[int]) -> dict[str, float]:
        depths: dict[str, float] = {}
        for position, index in enumerate(nearby):
            state = self._table and self._table.zones[index].state
            if state and self._row.nearby_depths[position]:
                depths[state] = max(depths.get(state, 0.0), self._row.nearby_depths[position])
        return depths

    def before_commit(self) -> None:
        """Once the voices have their slots, shares out the reverbs, and adds their mixes to the next commit."""
        row = self._row
        controller = self._controller
        if self._space is not None:
            self._nearby_zones(reaches_voices=True)
            if self._follow_voices(row):
                self._tuner.tune()
            is_ringing = self._find_mixes(row)
            if not (is_ringing or self._has_places(self._space)):
                self._let_go(0.0)
        if row.has_new_mixes:
            controller.changed = True
            self._post_mixes(row, controller.draft, controller.sent + 1)

    def room_of(self, space: Space) -> Room | None:
        """As of the last flush, for a space's first listener."""
        around = self._row.surroundings[0]
        if space is not self._space or not around.place_count:
            return None
        places = around.places[: around.place_count]
        weights = [place.share * prominence(place) for place in places]
        decay = _geometric_mean([place.decay for place in places], weights)
        size = _geometric_mean([size_in_effect(place.decay, place.size or None) for place in places], weights)
        return Room(decay, size, sum(place.share * place.wet for place in places))


def _geometric_mean(values: list[float], weights: list[float]) -> float:
    logs = [weight * math.log(value) for value, weight in zip(values, weights, strict=True)]
    return math.exp(sum(logs) / sum(weights))


def _empty_row(controller: Controller, geometry: Geometry) -> AcousticsRow:
    format = controller.format
    row = AcousticsRow(metre=geometry.scale, y_up=geometry.axes == "y_up")
    row.maps = table(RoomMap, 2 * format.listeners)
    row.surroundings = table(Surroundings, format.listeners)
    for around in row.surroundings:
        around.rooms = table(Place, MAX_ROOMS_BLENDED)
        around.places = table(Place, MAX_ZONES_BLENDED + MAX_ROOMS_BLENDED)
    row.scratch = table(Place, MAX_ZONES_BLENDED)
    row.sounding = table(SoundingPlace, format.voices, stable=False, lazy=True)
    row.voice_places = table(VoicePlace, format.voices, stable=False, lazy=True)
    return row
