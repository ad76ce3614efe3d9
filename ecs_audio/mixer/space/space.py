"""Where voices are heard from. Each world has a space of its own, and the mixer has one for games with no world."""

import logging
import math
from collections import deque
from typing import Any

from ecs_audio.mixer.base.pool import Pool
from ecs_audio.mixer.space.geometry import Geometry
from ecs_audio.mixer.space.level import Level, Route
from ecs_audio.mixer.space.listener import Listener, checked_pose
from ecs_audio.mixer.space.walls import Walls
from ecs_audio.mixer.space.worlds import Worlds
from ecs_audio.options import Point
from ecs_audio_backends.engine.control.rows import MAX_LISTENERS, POSITIONED, Hearing, Pose, SpaceRow
from ecs_audio_backends.engine.dialect import new, table

log = logging.getLogger("ecs_audio")

_MOST_MARKERS = 1 << 16
AIR_DECIBELS = 0.16  # What real air takes off 10 kHz in each metre.
Reading = tuple[Any, Any, Any, Any, Any]
"""A listener's x, y, z, forward and up, unchecked."""


class Space:
    """The poses of up to four listeners, which every voice in it refers to."""

    def __init__(self, pool: Pool, geometry: Geometry, most_listeners: int) -> None:
        self._pool = pool
        self._geometry = geometry
        self._most_listeners = most_listeners
        self.row = new(
            SpaceRow,
            poses=table(Pose, MAX_LISTENERS),
            hearings=table(Hearing, MAX_LISTENERS),
            y_up=geometry.axes == "y_up",
        )
        self.level: Level | None = None
        """Made when the space first has walls."""
        self._seen: list[Reading] = []
        self._complained = False
        self.suspended = False
        """Its world has been left: the world's own voices pause, and its loops give way to anything."""
        self.heard_markers: deque[tuple[float, int, str]] = deque(maxlen=_MOST_MARKERS)
        """For its world to announce: the frame of the clock, the entity and the name."""
        self._hear_from([(0.0, 0.0, 0.0, None, None)])

    def set_suspended(self, suspended: bool) -> None:
        if suspended != self.suspended:
            self.suspended = suspended
            self.row.suspended = suspended
            self._pool.rate_all()

    @property
    def last_good(self) -> list[Reading]:
        """The last reading of each listener that had no bad value."""
        return self._seen

    def distance_from(self, earlier: list[Reading]) -> float:
        """The furthest that a listener is from where it was in an earlier `last_good`."""
        if len(earlier) != len(self._seen):
            return math.inf
        return max([math.dist(then[:3], now[:3]) for then, now in zip(earlier, self._seen, strict=True)])

    def pose(self, index: int = 0) -> tuple[Point, Point, Point]:
        """A listener's place, front and up."""
        pose = self.row.poses[index]
        return (pose.x, pose.y, pose.z), (pose.front_x, pose.front_y, pose.front_z), (pose.up_x, pose.up_y, pose.up_z)

    @property
    def walls(self) -> Walls | None:
        return self.level.walls if self.level else None

    @property
    def plane(self) -> str:
        """The two axes that its walls lie along. With no walls, they are those of the ground."""
        return self.level.plane if self.level else self._geometry.ground

    def on_plane(self, place: Point) -> tuple[float, float]:
        return place[0], place[1 if self.plane == "xy" else 2]

    def route(self, handle: int) -> Route | None:
        """From the listener who hears it to a voice, by any corners. None unless it is positioned."""
        row = self._pool.inspect(handle)
        if row.placement != POSITIONED:
            return None
        straight = self.on_plane(self.pose(row.listener)[0]), self.on_plane((row.x, row.y, row.z))
        return (self.level and self.level.route(handle, row.listener)) or straight

    def follow(self, readings: list[Reading], walls: Walls | None) -> None:
        """Takes up where the listeners are now, and which Walls there are."""
        try:
            moved = readings != self._seen
        except ValueError:  # An array does not compare as one value.
            moved = True
        if moved:
            self._hear_from(readings)
        if walls is not None and self.level is None:
            self.level = Level(self._pool, self._geometry, self.row, self._most_listeners)
        if self.level is not None:
            self.level.follow(walls, self._seen[0][:3])

    def _hear_from(self, readings: list[Reading]) -> None:
        """A bad value is logged, and the ears stay where they were."""
        try:
            poses = [checked_pose(*reading) for reading in readings]
        except ValueError as error:
            if not self._complained:
                log.warning("The listener stays where it was: %s", error)
            self._complained = True
            return
        self._complained = False
        seen: list[Reading] = [
            (*place, _copy(forward), _copy(up))  # The game may change its vectors in place.
            for (*_, forward, up), (place, _, _) in zip(readings, poses, strict=True)
        ]
        if seen == self._seen:
            return
        self._pool.rate_places()
        for index, (place, forward, up) in enumerate(poses):
            pose = self.row.poses[index]
            pose.x, pose.y, pose.z = place
            has_turned = index >= len(self._seen) or seen[index][3:] != self._seen[index][3:]
            if has_turned:
                self._turn(pose, forward, up)
        self.row.listeners = len(poses)
        self._seen = seen

    def _turn(self, pose: Pose, forward: Point | None, up: Point | None) -> None:
        right, top, front = self._geometry.head_axes(forward, up)
        pose.right_x, pose.right_y, pose.right_z = right
        pose.up_x, pose.up_y, pose.up_z = top
        pose.front_x, pose.front_y, pose.front_z = front


def _copy(vector: Any) -> tuple[float, ...] | None:
    return None if vector is None else tuple(vector)


class Spaces:
    """Makes spaces, and knows which one is current."""

    def __init__(self, pool: Pool, geometry: Geometry, air: float, split_screen: bool, pan_width: float) -> None:
        self._pool = pool
        self.geometry = geometry
        self.most_listeners = MAX_LISTENERS if split_screen else 1
        pool.row.pan_reach = geometry.pan_reach
        pool.row.pan_width = pan_width
        pool.row.air = air * AIR_DECIBELS / geometry.scale
        self.listener = Listener()
        """For games with no world, and worlds with no Listener."""
        self.walls: Walls | None = None
        """For games with no world, and worlds with no Walls."""
        self.default = self.make()
        self.worlds: Worlds[Space] = Worlds()

    def attach(self, worlds: Worlds[Space]) -> None:
        """For when the mixer is first installed in a world."""
        self.worlds = worlds

    def current(self) -> Space:
        """The current space, with its listeners where they are now."""
        return self.worlds.current_space() or self.follow_default()

    @property
    def pan_width(self) -> float:
        return self._pool.row.pan_width

    @pan_width.setter
    def pan_width(self, width: float) -> None:
        if width != self.pan_width:
            self._pool.rate_places()
            self._pool.row.pan_width = width

    def make(self) -> Space:
        return Space(self._pool, self.geometry, self.most_listeners)

    def reading(self) -> Reading:
        ears = self.listener
        return ears.x, ears.y, ears.z, ears.forward, ears.up

    def follow_default(self) -> Space:
        self.default.follow([self.reading()], self.walls)
        return self.default
