"""Making a Sound's emitter match its fields."""

from ecs_audio.mixer.link import Emitters, Point
from ecs_audio.options import DEFAULTS
from ecs_audio.world.checks import check, good_control, good_number, good_options, number_problem
from ecs_audio.world.components import Sound, playback_of
from ecs_audio.world.playback import Tracked
from ecs_audio.world.positions import Positions
from ecs_audio.world.sound_fields import NUMBERS


def sync(tracked: Tracked, emitters: Emitters[Tracked], positions: Positions) -> None:
    """Starts nothing and draws nothing at random: an emitter that needs a voice only joins the queue for one."""
    playback = tracked.playback
    problem = check(playback)
    if emitters.has_bad_number(tracked):
        if tracked.last_handle:
            playback.last_good.update(zip(NUMBERS, emitters.numbers(tracked), strict=True))
        problem = problem or _number_problem(tracked, positions)
    clip = good_control(playback, "clip")
    if tracked.restarts:
        emitters.restart(tracked, good_control(playback, "fade_out"), playback.fields.get("clip"))
        tracked.restarts = False
    if playback.resume is not None and playback.resume.over:
        emitters.finish(tracked)
        playback.resume = None
    if tracked.phase == "ended":
        return
    if tracked.absent or playback.fields.get("clip") is None or not good_control(playback, "playing"):
        emitters.stop(tracked, good_control(playback, "fade_out"))
        return
    options = good_options(playback)
    if problem is None:
        tracked.problem = None
    else:
        emitters.reject(tracked, clip, options, problem)
        if not tracked.handle:
            return
    if not (tracked.follows or playback.placed):
        playback.placed = any(emitters.numbers(tracked)[:3]) or _take_place_of_entry(tracked, emitters, clip)
    paused = good_control(playback, "paused")
    if emitters.play(tracked, clip, options, paused, tracked.follows, playback.placed, playback.resume):
        playback.resume = None


def _number_problem(tracked: Tracked, positions: Positions) -> str | None:
    if not tracked.follows:
        return number_problem(tracked.sound, NUMBERS)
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
    check(playback)
    x, y, z = (good_number(sound, playback, axis) for axis in "xyz")
    has_place = playback.last_good.get("spatial")
    if has_place is None:
        has_place = playback.placed or any((x, y, z)) or playback.last_good.get("extent") is not None
    return (x, y, z) if has_place else None
