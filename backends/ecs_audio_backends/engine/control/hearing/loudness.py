"""The one place that works out how loud a voice is, and from where it is heard."""

from ...dialect import entry, logic
from ...rows.voices import AT_POINT, OVER_EXTENT
from ..attenuation import occlusion_gain
from ..rows import AUDIBLE, INDEX_MASK, POSITIONED, STEREO, PoolRow, VoiceRow
from ..walls.level import leave_range, start_glide, trace_route
from .listener import hear, occlusion_coefficient
from .offsets import has_extent, heard_offset, is_within_range, measure_distance
from .split_screen import hear_by_loudest


@logic
def rate_voice(pool: PoolRow, row: VoiceRow) -> None:
    """Sets a voice's distance, panning and loudness."""
    was_walled = row.walled
    row.walled = 0
    if row.pinned:
        row.walled = was_walled
    elif row.placement == POSITIONED:
        _rate_positioned(pool, row)
    else:
        _rate_unplaced(pool, row)
    if row.walled != was_walled and row.flushed:
        start_glide(pool, row)
    panning = row.panning
    panning.glide = row.glide_until - pool.now
    panning.stereo_side = pool.pan_width * panning.side
    panning.positioned = 0 if row.placement != POSITIONED else OVER_EXTENT if has_extent(row) else AT_POINT
    row.loudness = row.peak_gain * max(panning.left, panning.right) * row.group.gain


@logic
def _rate_positioned(pool: PoolRow, row: VoiceRow) -> None:
    was_in_range = is_within_range(row)
    row.in_range = measure_distance(row)
    if not row.in_range:
        row.distance_gain = 0.0
        row.panning.left = 0.0
        row.panning.right = 0.0
        row.panning.send = 0.0
        if was_in_range and row.space.has_walls:
            leave_range(row)
        return
    if row.space.listeners == 1:
        hear(pool, row, 0)
    else:
        hear_by_loudest(pool, row)
    if row.walled and _is_silenced_by_walls(row):
        row.in_range = 0


@logic
def _is_silenced_by_walls(row: VoiceRow) -> bool:
    """A voice may yet be turned up or turned round, so neither a low gain nor a silent cone counts against it."""
    if not (row.gain_factor and row.distance_gain):
        return False
    return row.panning.left * max(1.0 / row.gain_factor, row.peak_gain * row.group.gain) < AUDIBLE


@logic
def _rate_unplaced(pool: PoolRow, row: VoiceRow) -> None:
    panning = row.panning
    gain = row.gain_factor * occlusion_gain(row.occlusion)
    panning.left = gain * row.left if row.placement == STEREO else gain
    panning.right = gain * row.right if row.placement == STEREO else gain
    panning.coefficient = occlusion_coefficient(pool, row.occlusion)
    panning.send = gain * max(0.0, row.send) * row.space.has_reverbs
    row.in_range = 1
    row.distance_gain = 1.0


@logic
def stays_out_of_range(row: VoiceRow) -> bool:
    """Whether a voice was too far away when it was last rated, and still is. If so, it need not be rated again."""
    return not (row.in_range or is_within_range(row) or measure_distance(row))


@entry
def find_route(pool: PoolRow, handle: int, listener: int) -> bool:
    """Leaves the route to a positioned voice in a listener's search. False if walls do not apply to the voice."""
    row = pool.rows[handle & INDEX_MASK]
    if not (row.walls and row.space.has_walls):
        return False
    trace_route(row, listener, heard_offset(row, row.space.poses[listener]))
    return True
