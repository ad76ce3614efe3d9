"""When to work out again how a voice is heard, through walls and round them.

A few voices on a small map are traced in every pass. As the work grows, a search or a way is kept for longer, and the
change is heard as a glide. With a crowd of voices, the work of a door is also spread over several passes, nearest
first. Once nothing moves, all are brought up to date.
"""

from ...dialect import copy_row, logic
from ...rows.walls import OUT_OF_RANGE, TRACED, UNTRACED, Grid, Tracer, VoiceTerms, Way
from .grid import length_of
from .heap import nearest_distance
from .listener import TELEPORT_METRES, drop_search, place_listener
from .paths import mean_of
from .search import SETTLED_LEAD, distance_to, drift
from .tracing import search_towards_voice, trace_way
from .window import vertex_at

_FRAMES_A_SECOND = 60.0
_CROWD = 32  # Voices in range. With fewer, no way waits for a search.
# Work in a frame, in units of about one vertex. The listener's movement restarts a search only as the mean allows.
_MEAN_WORK = 1200
_MEAN_WORK_FOR_FEW = 8000
# The most, with a crowd and tiles of a metre. A search is urgent after a door, and once the listener has stopped.
_SEARCH_WORK = 2000
_URGENT_SEARCH_WORK = 5000
_OVERDUE_SEARCH_WORK = 18000
_TRACE_WORK = 3000
_CATCH_UP_TRACE_WORK = 4500
_REST_FRAMES = 3.0
_MAX_KEPT_FRAMES = 30  # The longest that a way is kept because little has moved.
_OVERDUE_PASSES = 45
_MAX_WAITED_PASSES = 240
# For each voice in range, the share of a voice's distance that it or the listener may move before it is traced again.
_TOLERANCE = 1 / 3000
_SMOOTH_CHANGE = 0.03  # A way that changes by more in one pass glides.


@logic
def begin_pass(tracer: Tracer, grid: Grid, x: float, y: float, clock: float) -> None:
    """Starts a pass over a listener's voices. `clock` is the output's, in seconds."""
    tracer.pass_frames = max(1.0, min(1e6, (clock - tracer.clock) * _FRAMES_A_SECOND))
    tracer.frame += tracer.pass_frames
    tracer.clock = clock
    tracer.asked = 0
    tracer.is_behind = 0
    tracer.hurried_passes = max(0, tracer.hurried_passes - 1)
    tracer.trace_work = 0
    place_listener(tracer, grid, x, y)
    mean_work = _MEAN_WORK_FOR_FEW if tracer.voices_in_range < _CROWD else _MEAN_WORK
    for index in range(len(tracer.searches)):
        search = tracer.searches[index]
        search.work_in_pass = 0
        if search.is_taken and search.is_begun and drift(search) > 0.0:
            tracer.is_behind = 1
            is_paid_for = (tracer.frame - search.began) * mean_work >= search.work * tracer.listener_side_count
            if is_paid_for or _is_at_rest(tracer):
                drop_search(tracer, search)


@logic
def _is_at_rest(tracer: Tracer) -> bool:
    return tracer.frame - tracer.moved_in >= _REST_FRAMES


@logic
def follow_way(tracer: Tracer, grid: Grid, way: Way) -> bool:
    """Traces the way to `tracer.voice` if it is due. True if it has changed by so much that it must glide."""
    tracer.asked += 1
    voice = tracer.voice
    voice_moved = abs(voice.x - way.voice.x) + abs(voice.y - way.voice.y) + abs(voice.height - way.voice.height)
    moved = voice_moved + abs(tracer.listener.x - way.listener.x) + abs(tracer.listener.y - way.listener.y)
    if way.state == TRACED and moved == 0.0 and way.serial == tracer.serial and _carries_alike(voice, way.voice):
        return False
    if way.state == UNTRACED:
        tracer.voices_in_range += 1
        return _trace_now(tracer, grid, way)
    has_teleported = way.state == TRACED and voice_moved > TELEPORT_METRES * tracer.fineness
    if has_teleported or tracer.hurried_passes or not _can_wait(tracer, grid, way, moved):
        return _trace_now(tracer, grid, way)
    return _wait(tracer, grid, way)


@logic
def _carries_alike(one: VoiceTerms, other: VoiceTerms) -> bool:
    has_same_range = one.near == other.near and one.far == other.far
    has_same_fall = one.rolloff == other.rolloff and one.inverse == other.inverse
    return has_same_range and has_same_fall and one.occlusion == other.occlusion


@logic
def _trace_now(tracer: Tracer, grid: Grid, way: Way) -> bool:
    was_traced = way.state == TRACED
    change = _trace_and_compare(tracer, grid, way)
    needs_glide = was_traced and change > (0.0 if way.waited else _SMOOTH_CHANGE)
    copy_row(way.voice, tracer.voice)
    copy_row(way.listener, tracer.listener)
    way.serial = tracer.serial
    way.frame = tracer.frame
    way.waited = 0
    return needs_glide


@logic
def _trace_and_compare(tracer: Tracer, grid: Grid, way: Way) -> float:
    """Returns how much the way has changed: in its occlusion, or in its place as a part of its distance."""
    was_straight = way.path_count == 1 and way.first.is_straight
    old_occlusion, old_x, old_y = mean_of(way)
    trace_way(tracer, grid, way, True)
    occlusion, x, y = mean_of(way)
    stays_straight = was_straight and way.path_count == 1 and way.first.is_straight
    shift = 0.0 if stays_straight else length_of(x - old_x, y - old_y)
    return max(abs(occlusion - old_occlusion), shift / max(tracer.fineness, length_of(old_x, old_y)))


@logic
def _wait(tracer: Tracer, grid: Grid, way: Way) -> bool:
    """Leaves a way for a later pass. One that is plainly wrong goes through the walls until then, and may glide."""
    tracer.is_behind = 1
    way.waited += 1
    if way.state == OUT_OF_RANGE:
        trace_way(tracer, grid, way, False)
        copy_row(way.voice, tracer.voice)
        way.serial = tracer.serial - 1
        way.frame = -_MAX_KEPT_FRAMES
    elif _is_cut_off(tracer, way):  # To show that there is no other route may take the whole search.
        trace_way(tracer, grid, way, False)
        way.cut_off_serial = tracer.edit_serial
        return True
    return False


@logic
def _is_cut_off(tracer: Tracer, way: Way) -> bool:
    """Whether the search since an edit has gone past the length of a way, and not come to its voice."""
    if max(way.serial, way.cut_off_serial) >= tracer.edit_serial or tracer.listener_side_count != 1:
        return False
    search = tracer.searches[tracer.listener_sides[0].search]
    if not (search.is_begun and search.heap_size) or tracer.trace_work >= _allowance(tracer, _TRACE_WORK):
        return False
    passed = nearest_distance(search)
    if passed < length_of(way.first.offset.x, way.first.offset.y) + SETTLED_LEAD:
        return False
    window = tracer.window
    x = tracer.voice.x - window.left
    y = tracer.voice.y - window.top
    is_in_window = 0.0 <= x < window.columns - 1.0 and 0.0 <= y < window.rows - 1.0
    return is_in_window and distance_to(search, vertex_at(window, x, y)) > passed


@logic
def _can_wait(tracer: Tracer, grid: Grid, way: Way, moved: float) -> bool:
    """Whether a way is still nearly right, or this pass has no work left for it."""
    is_urgent = way.state == TRACED and way.serial < tracer.edit_serial
    if way.state == TRACED and not is_urgent and _is_nearly_right(tracer, way, moved):
        return True
    if tracer.voices_in_range < _CROWD or way.waited > _MAX_WAITED_PASSES:
        return False
    trace_work = _CATCH_UP_TRACE_WORK if _is_at_rest(tracer) else _TRACE_WORK
    search_work = _URGENT_SEARCH_WORK if is_urgent or _is_at_rest(tracer) else _SEARCH_WORK
    if way.waited > _OVERDUE_PASSES:  # Other voices, or a listener who keeps spoiling the search, have held it up.
        trace_work = _CATCH_UP_TRACE_WORK
        search_work = _OVERDUE_SEARCH_WORK
    if tracer.trace_work >= _allowance(tracer, trace_work):
        return True
    return not search_towards_voice(tracer, grid, _allowance(tracer, search_work))


@logic
def _is_nearly_right(tracer: Tracer, way: Way, moved: float) -> bool:
    """The more voices there are, the older a way may be, and the more its ends may have moved."""
    kept_frames = min(_MAX_KEPT_FRAMES, 12 + tracer.voices_in_range // 12)
    distance = length_of(tracer.voice.x - tracer.listener.x, tracer.voice.y - tracer.listener.y)
    return tracer.frame - way.frame < kept_frames and moved < distance * tracer.voices_in_range * _TOLERANCE


@logic
def _allowance(tracer: Tracer, work: int) -> int:
    """For this pass, given the work for one frame with tiles of a metre."""
    return int(work * tracer.pass_frames * tracer.fineness)
