"""Making a Sound's emitter match its fields."""

import dataclasses

from ecs_audio.mixer.link import Emitters
from ecs_audio.options import DEFAULTS, Point
from ecs_audio.world.checks import check, good_number, good_values, number_problem
from ecs_audio.world.components import Sound, playback_of
from ecs_audio.world.playback import NUMBERS, Tracked
from ecs_audio.world.positions import Positions


def sync(tracked: Tracked, emitters: Emitters[Tracked], positions: Positions) -> None:
    """Starts nothing and draws nothing at random: an emitter that needs a voice only joins the queue for one."""
    playback = tracked.playback
    problem = check(playback) if playback.unchecked else None
    if emitters.has_bad_number(tracked):
        _keep_heard_numbers(tracked, emitters)
        problem = problem or _number_problem(tracked, positions)
    good = playback.last_good
    if tracked.restarts or tracked.phase == "ended" or playback.resume is not None:
        _restart_or_end(tracked, emitters)
    if tracked.phase == "ended":
        return
    if tracked.absent or not good.playing or playback.fields.get("clip") is None:
        emitters.stop(tracked, good.fade_out)
        return
    tracked.problem = None
    if problem is not None:
        emitters.reject(tracked, good.clip, good.options, problem)
    if good.clip is None or (problem is not None and not tracked.handle):
        return
    if not (tracked.follows or playback.placed):
        playback.placed = any(emitters.numbers(tracked)[:3]) or _take_place_of_entry(tracked, emitters, good.clip)
    if emitters.play(tracked, good.clip, good.options, good.paused, tracked.follows, playback.placed, playback.resume):
        playback.resume = None


def _restart_or_end(tracked: Tracked, emitters: Emitters[Tracked]) -> None:
    playback = tracked.playback
    begins_repeating = tracked.phase == "ended" and playback.last_good.options.get("every") is not None
    if tracked.restarts or begins_repeating:
        emitters.restart(tracked, playback.last_good.fade_out, playback.fields.get("clip"))
        playback.finished = False
        tracked.restarts = False
    if playback.resume is not None and playback.resume.over:
        emitters.finish(tracked)
        playback.resume = None


def _keep_heard_numbers(tracked: Tracked, emitters: Emitters[Tracked]) -> None:
    """When a number turns bad, the last good ones are those that its voice was sent."""
    if tracked.last_handle:
        heard = dict(zip(NUMBERS, emitters.numbers(tracked), strict=True))
        tracked.playback.last_good = dataclasses.replace(tracked.playback.last_good, numbers=heard)


def _number_problem(tracked: Tracked, positions: Positions) -> str | None:
    if not tracked.follows:
        return number_problem(tracked.sound)
    try:
        positions.read(positions.component_of(tracked.entity))
    except ValueError as error:
        return str(error)
    return number_problem(tracked.sound, NUMBERS[3:])


def _take_place_of_entry(tracked: Tracked, emitters: Emitters[Tracked], clip: str) -> bool:
    """Gives a Sound that has no place that of its catalogue entry. Returns whether there is one."""
    place = emitters.place_of_entry(clip) if tracked.phase == "idle" else None
    if place is None:
        return False
    for axis, value in zip("xyz", place, strict=True):
        if value != DEFAULTS[axis]:
            setattr(tracked.sound, axis, value)
    emitters.set_place(tracked, place)
    return True


def own_place(sound: Sound) -> Point | None:
    """The last good place in a Sound's own fields, if it has one."""
    playback = playback_of(sound)
    options = good_values(playback).options
    x, y, z = (good_number(sound, playback, axis) for axis in "xyz")
    has_place = options.get("spatial")
    if has_place is None:
        has_place = playback.placed or any((x, y, z)) or options.get("extent") is not None
    return (x, y, z) if has_place else None
