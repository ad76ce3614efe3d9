"""Pitch from movement."""

from ...dialect import Doubles, copy_row, entry, logic
from ..hearing.motion import REST_SECONDS, Motion, Motions, is_known, last_place, track, velocity
from ..hearing.offsets import nearest_offset
from ..rows import INDEX_MASK, NONE, POSITIONED, PoolRow, SpaceRow, VoiceRow
from ..vectors import clamp, dot, length
from .refresh import command
from .slots import mark_dirty

MAX_MACH = 0.75
UNHEARD_STEP = 0.0005  # Under a cent. A voice that is out of range is spared any smaller change of pitch.
NO_VOICE = 1  # The handle in the motion of a listener, or of an entity.


@entry
def update_doppler(
    pool: PoolRow, space: SpaceRow, listeners: Motions, voices: Motions, dt: float, sound_speed: float
) -> None:
    """Follows the listeners and the voices of one space. Virtual voices are shifted too, so that they keep time."""
    for index in range(space.listeners):
        pose = space.poses[index]
        track(listeners.rows[index], NO_VOICE, (pose.x, pose.y, pose.z), dt)
    for index in range(pool.rows_used):
        voice = pool.rows[index]
        if voice.handle and voice.space is space and not voice.pinned:
            motion = voices.rows[index]
            track(motion, voice.handle if voice.placement == POSITIONED else 0, (voice.x, voice.y, voice.z), dt)
            _shift(pool, voice, motion, listeners, sound_speed)


@entry
def follow_trail(pool: PoolRow, motion: Motion, trail: Doubles) -> None:
    """Works out a motion afresh. `trail` has the x, y, z and dt of each of the last few updates."""
    motion.handle = 0
    for at in range(0, len(trail), 4):
        track(motion, NO_VOICE, (float(trail[at]), float(trail[at + 1]), float(trail[at + 2])), float(trail[at + 3]))


@entry
def inherit_motion(
    pool: PoolRow, listeners: Motions, voices: Motions, handle: int, known: Motion, sound_speed: float
) -> bool:
    """Gives a new voice the motion of its entity. False if that has no velocity yet, or the two are apart."""
    voice = pool.rows[handle & INDEX_MASK]
    if voice.placement != POSITIONED or known.moves_needed:
        return False
    x, y, z = last_place(known)
    if length((voice.x - x, voice.y - y, voice.z - z)) > 2.0 * REST_SECONDS * length(velocity(known)):
        return False
    motion = voices.rows[handle & INDEX_MASK]
    copy_row(motion, known)
    motion.handle = handle
    _shift(pool, voice, motion, listeners, sound_speed)
    return True


@logic
def _shift(pool: PoolRow, voice: VoiceRow, motion: Motion, listeners: Motions, sound_speed: float) -> None:
    listener = min(voice.listener, voice.space.listeners - 1)
    ratio = 1.0
    if is_known(motion, voice.handle) and not voice.keeps_time:
        offset = nearest_offset(voice, voice.space.poses[listener])
        to_mach = voice.doppler_factor / (max(length(offset), 1e-9) * sound_speed)
        approach = clamp(to_mach * dot(velocity(listeners.rows[listener]), offset), MAX_MACH)
        retreat = clamp(to_mach * dot(velocity(motion), offset), MAX_MACH)
        ratio = (1.0 + approach) / (1.0 + retreat)
    is_unheard = voice.slot == NONE and not voice.in_range
    if abs(ratio - voice.doppler) > (UNHEARD_STEP if is_unheard and ratio != 1.0 else 0.0):
        voice.doppler = ratio
        command(voice)
        mark_dirty(pool, voice)
