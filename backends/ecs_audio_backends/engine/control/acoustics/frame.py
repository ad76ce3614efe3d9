"""What a flush does for rooms and Zones, in the order of these entries."""

from ...dialect import copy_row, entry, logic
from ...rows.common import NEVER
from ...rows.engine import Commit
from ...rows.reverbs import ReverbMix
from ...shared.sleep import is_asleep
from ..rows import NONE, PoolRow
from .bank import claim_reverbs, release, reverb_of
from .listeners import follow_listener, reverb_power
from .maps import keep_map
from .rows import AcousticsRow, PlaceReverb
from .sends import farthest_distance, newest_serial, place_voices, route_voices
from .tails import age_tail, find_mix, follow_loudest
from .zones import list_nearby_zones


@entry
def find_nearby_zones(pool: PoolRow, acoustics: AcousticsRow, reaches_voices: bool) -> int:
    """Before each of the next two. Lists the Zones that the listeners are in, or any voice may be, and counts them."""
    list_nearby_zones(acoustics, farthest_distance(pool, acoustics) if reaches_voices else 0.0)
    return acoustics.nearby_count


@entry
def follow_listeners(pool: PoolRow, acoustics: AcousticsRow, step: float) -> None:
    """Before the voices are rated. `step` is the seconds since the last call."""
    space = acoustics.space
    acoustics.step = step
    acoustics.round += 1
    for listener in range(space.listeners):
        if acoustics.has_rooms:
            keep_map(acoustics, listener)
        follow_listener(acoustics, listener)
        power = reverb_power(acoustics.surroundings[listener])
        pool.stale |= power != space.poses[listener].reverb_power
        space.poses[listener].reverb_power = power


@entry
def follow_voices(pool: PoolRow, acoustics: AcousticsRow) -> bool:
    """Once the voices have their slots. Returns whether some reverb has to be made or tuned."""
    if acoustics.is_stopped:
        if newest_serial(pool, acoustics) <= acoustics.stopped_serial:
            return False
        _release_stopped(acoustics)
    place_voices(pool, acoustics)
    claim_reverbs(acoustics)
    route_voices(pool, acoustics)
    needs_tuning = False
    for index in range(len(acoustics.reverbs)):
        reverb = acoustics.reverbs[index]
        needs_tuning |= reverb.needs_tuning != 0
        if reverb.is_made:
            age_tail(acoustics, reverb)
    for index in range(acoustics.sounding_count):
        found = reverb_of(acoustics, acoustics.sounding[index].place.key)
        if found != NONE:
            follow_loudest(pool, acoustics, acoustics.reverbs[found], acoustics.sounding[index])
    return needs_tuning


@logic
def _release_stopped(acoustics: AcousticsRow) -> None:
    """A sound that starts after all were stopped rings in fresh reverbs, while the old ones finish their fade."""
    acoustics.is_stopped = 0
    for index in range(len(acoustics.reverbs)):
        if acoustics.reverbs[index].ends_at != NEVER:
            release(acoustics.reverbs[index])


@entry
def find_mixes(pool: PoolRow, acoustics: AcousticsRow) -> bool:
    """Once every reverb that is needed has been made. Returns whether any is awake."""
    is_any_awake = False
    for index in range(len(acoustics.reverbs)):
        reverb = acoustics.reverbs[index]
        if not reverb.is_made or reverb.is_closed:
            continue
        is_any_awake |= not is_asleep(reverb.effect)
        if _is_in_use(acoustics, reverb):
            find_mix(pool, acoustics, reverb, acoustics.next_mix)
            acoustics.has_new_mixes |= _differ(acoustics.next_mix, reverb.mix)
            copy_row(reverb.mix, acoustics.next_mix)
    return is_any_awake


@logic
def _is_in_use(acoustics: AcousticsRow, reverb: PlaceReverb) -> bool:
    if reverb.wanted_in == acoustics.round or not is_asleep(reverb.effect):
        return True
    reverb.plane = NONE
    is_fed = False
    for plane in range(len(reverb.mix.feeds)):
        is_fed |= reverb.mix.feeds[plane] != 0.0
    return is_fed


@logic
def _differ(one: ReverbMix, other: ReverbMix) -> bool:
    differs = one.diffuse != other.diffuse or one.ends_at != other.ends_at or one.log_scale != other.log_scale
    differs |= one.panning.left != other.panning.left or one.panning.coefficient != other.panning.coefficient
    differs |= one.panning.side != other.panning.side or one.panning.front != other.panning.front
    differs |= one.panning.up != other.panning.up
    for plane in range(len(one.feeds)):
        differs |= one.feeds[plane] != other.feeds[plane]
    return differs


@entry
def end_tails(pool: PoolRow, acoustics: AcousticsRow, frames: int, closes: bool) -> None:
    """Fades out every reverb. `closes` is for when their space is no longer heard."""
    acoustics.is_stopped = 1
    acoustics.stopped_serial = 0 if closes else pool.serial
    for index in range(len(acoustics.reverbs)):
        reverb = acoustics.reverbs[index]
        if reverb.is_made:
            reverb.ends_at = min(reverb.ends_at, pool.engine.clock + frames)
            reverb.mix.ends_at = reverb.ends_at
            acoustics.has_new_mixes = 1
        if closes:
            release(reverb)
            reverb.is_closed = 1
            for plane in range(len(reverb.mix.feeds)):
                reverb.mix.feeds[plane] = 0.0


@entry
def post_mixes(pool: PoolRow, acoustics: AcousticsRow, draft: Commit, number: int) -> None:
    """Writes the mixes for the commit that will have this number."""
    count = len(acoustics.reverbs)
    first = number % len(pool.engine.commits) * count
    made = 0
    while made < count and acoustics.reverbs[made].is_made:
        copy_row(acoustics.bank.mixes[first + made], acoustics.reverbs[made].mix)
        made += 1
    draft.bank = acoustics.bank
    draft.mixes_from = number
    draft.reverbs = made
    acoustics.has_new_mixes = 0
