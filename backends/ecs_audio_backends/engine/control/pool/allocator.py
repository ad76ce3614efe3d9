"""Who gets a slot, and who gives way. New voices and returning virtual ones go through the same rules."""

from ...dialect import entry, logic
from ...rows.common import NEVER
from ..rows import (
    ADMITTED,
    ADMITTED_VIRTUAL,
    AUDIBLE,
    BEHIND_WALL,
    COOLDOWN,
    ENDED,
    GAINED_SLOT,
    IDLE_ONE_SHOT,
    INDEX_MASK,
    KEY_LIMIT,
    LOST_SLOT,
    NONE,
    OUT_OF_RANGE,
    REPLACE_NONE,
    REPLACE_OLDEST,
    STOLEN,
    VOICE_LIMIT,
    WAITING,
    KeyRow,
    PoolRow,
    VoiceRow,
)
from .ranking import play_tournament, rank_slots, set_leaf, winner
from .refresh import refresh, refresh_row, set_wake
from .slots import add_event, free_row, free_slot, holder_of, index_of, mark_contender, mark_pending, take_slot
from .virtual import advance_row, next_wake

_REFUSED = -2  # In place of a victim.
_ROUNDING = 1e-9  # Five steps of 0.01 must serve a cooldown of 0.05.


@logic
def gives_way(holder: VoiceRow, newcomer: VoiceRow) -> bool:
    """Whether a voice in a full pool may lose its slot to another."""
    if holder.priority != newcomer.priority:
        return holder.priority < newcomer.priority
    if _is_twice(newcomer.loudness, holder.loudness):
        return True
    if newcomer.loudness < AUDIBLE:
        return False
    if holder.idle:  # One-shots that are played into a paused group must not pile up as virtual voices.
        return holder.loops != 0 or not newcomer.idle
    return holder.loops != 0 and not newcomer.loops and newcomer.loudness >= holder.loudness


@logic
def _is_twice(loudness: float, other: float) -> bool:
    return loudness >= AUDIBLE and loudness >= 2.0 * other


@logic
def _pool_victim(pool: PoolRow, row: VoiceRow) -> int:
    """The voice that must make room in a full pool, or _REFUSED."""
    rank_slots(pool)
    victim = _weakest_to_give_way(pool, row, 0)
    if victim != NONE and not pool.rows[victim].idle:
        # A voice that is heard is spared if an idle one would give way to it in turn.
        idle = _weakest_to_give_way(pool, pool.rows[victim], IDLE_ONE_SHOT)
        if idle != NONE and gives_way(pool.rows[idle], row):
            victim = idle
    if victim != NONE and not _may_take(row, pool.rows[victim]):
        victim = _weakest_for_owner(pool, row)
    return _REFUSED if victim == NONE else victim


@logic
def _weakest_to_give_way(pool: PoolRow, row: VoiceRow, first_kind: int) -> int:
    """Looks among the kinds of voice from `first_kind` on. Returns NONE if no voice gives way."""
    victim = NONE
    for kind in range(first_kind, WAITING):
        index = pool.tournaments[kind].nodes[1]
        if index != NONE and gives_way(pool.rows[index], row):
            victim = winner(pool, victim, index, 1.0)
    return victim


@logic
def _weakest_for_owner(pool: PoolRow, row: VoiceRow) -> int:
    """The tournaments know nothing of owners, so this looks at every slot."""
    victim = NONE
    for slot in range(len(pool.slots)):
        index = pool.slots[slot].index
        if _may_take(row, pool.rows[index]) and gives_way(pool.rows[index], row):
            victim = winner(pool, victim, index, 1.0)
    return victim


@logic
def _may_take(row: VoiceRow, holder: VoiceRow) -> bool:
    """An owner never takes from another owner."""
    return row.owner == 0 or holder.owner == 0 or holder.owner == row.owner


@logic
def _has_key(pool: PoolRow, index: int, key: KeyRow) -> bool:
    """Whether a row, which may be NONE, counts against a key."""
    if index < 0:
        return False
    row = pool.rows[index]
    return row.slot != NONE and (row.key is key or row.second_key is key)


@logic
def _key_victim(pool: PoolRow, row: VoiceRow, key: KeyRow, leaving: int, also_leaving: int) -> int:
    """The voice that must make room under a key, NONE if there is room, or _REFUSED."""
    if not key.voices or key.count - _has_key(pool, leaving, key) - _has_key(pool, also_leaving, key) < key.voices:
        return NONE
    oldest = key.replace == REPLACE_OLDEST
    # Loops that stopped each other in turn would never settle.
    if key.replace == REPLACE_NONE or (oldest and not row.is_new):
        return _REFUSED
    # Nothing changes during a round, so many virtual loops can share one search.
    is_shared = pool.round != 0 and also_leaving == NONE
    if not (is_shared and key.searched_in == pool.round and key.searched_for == row.priority):
        key.searched_in = pool.round if is_shared else 0
        key.searched_for = row.priority
        key.found = _first_to_go(pool, key, row.priority, leaving, also_leaving)
    if key.found != NONE and (oldest or _is_twice(row.loudness, pool.rows[key.found].loudness)):
        return key.found
    return _REFUSED


@logic
def _first_to_go(pool: PoolRow, key: KeyRow, priority: float, leaving: int, also_leaving: int) -> int:
    """Of a key's voices that have no higher priority, the oldest or the quietest."""
    found = NONE
    link = key.first
    while link != NONE:
        index = holder_of(pool, link)
        link = pool.links[link].next
        holder = pool.rows[index]
        if index != leaving and index != also_leaving and holder.priority <= priority:
            if key.replace == REPLACE_OLDEST:
                return index
            if found == NONE or holder.loudness < pool.rows[found].loudness:
                found = index
    return found


@logic
def _is_cooling(pool: PoolRow, row: VoiceRow, key: KeyRow) -> bool:
    if not key.cooldown or not row.is_new or pool.game_time - key.started_at >= key.cooldown - _ROUNDING:
        return False
    return key.replace == REPLACE_NONE or not _is_twice(row.loudness, key.started_loudness)


@logic
def _begin_cooldown(pool: PoolRow, row: VoiceRow, key: KeyRow) -> None:
    key.started_at = pool.game_time
    key.started_loudness = row.loudness


@logic
def make_virtual(pool: PoolRow, row: VoiceRow) -> None:
    advance_row(pool, row)
    add_event(pool, LOST_SLOT, row, row.slot)
    free_slot(pool, row)
    mark_contender(pool, row)


@logic
def _displace(pool: PoolRow, index: int, by_key: bool) -> None:
    """A loop goes virtual, and so does a one-shot that only stood idle in a full pool. Any other voice ends."""
    if index != NONE:
        row = pool.rows[index]
        if row.loops or (row.idle and not by_key):
            make_virtual(pool, row)
        else:
            add_event(pool, STOLEN, row, NEVER)
            free_row(pool, row)


@logic
def _judge(pool: PoolRow, row: VoiceRow, replaced: int) -> tuple[int, int, int, int]:
    """ADMITTED, or why a voice can have no slot. Then who must make room: for each of its keys, and in the pool."""
    first = _key_victim(pool, row, row.key, replaced, NONE)
    second = _REFUSED if first == _REFUSED else _key_victim(pool, row, row.second_key, replaced, first)
    if second == _REFUSED:
        return KEY_LIMIT, NONE, NONE, NONE
    if _is_cooling(pool, row, row.key) or _is_cooling(pool, row, row.second_key):
        return COOLDOWN, NONE, NONE, NONE
    frees_one = first != NONE or second != NONE or (replaced != NONE and pool.rows[replaced].slot != NONE)
    third = NONE if frees_one or pool.free_slot_count else _pool_victim(pool, row)
    return VOICE_LIMIT if third == _REFUSED else ADMITTED, first, second, third


@logic
def _find_slot(pool: PoolRow, row: VoiceRow, replaced: int) -> int:
    """Gives a voice a slot, or returns why not and changes nothing. An idle voice may be admitted without one."""
    refusal, first, second, third = _judge(pool, row, replaced)
    if refusal != ADMITTED:
        return refusal
    if replaced != NONE:
        add_event(pool, ENDED, pool.rows[replaced], NEVER)
        free_row(pool, pool.rows[replaced])
    displaces_equal = _is_equal(pool, first, row) or _is_equal(pool, second, row) or _is_equal(pool, third, row)
    if row.idle and displaces_equal and (row.loops or not row.is_new):
        return ADMITTED_VIRTUAL  # It would give way again at once, so it waits.
    _displace(pool, first, True)
    _displace(pool, second, True)
    _displace(pool, third, False)
    if row.is_new:
        _begin_cooldown(pool, row, row.key)
        _begin_cooldown(pool, row, row.second_key)
    row.is_new = 0
    take_slot(pool, row)
    return ADMITTED


@logic
def _is_equal(pool: PoolRow, index: int, row: VoiceRow) -> bool:
    """Whether a row, which may be NONE, has the same priority as this voice."""
    return index != NONE and pool.rows[index].priority == row.priority


@logic
def reap(pool: PoolRow) -> None:
    """Frees the voices that the audio thread has played to their end."""
    engine = pool.engine
    endings = engine.endings
    if endings != pool.endings:
        pool.endings = endings
        pool.now = engine.clock
        for slot in range(pool.slots_used):
            index = pool.slots[slot].index
            report = engine.reports[slot]
            if index != NONE and report.ended == pool.rows[index].handle:
                add_event(pool, ENDED, pool.rows[index], report.ended_at)
                free_row(pool, pool.rows[index])


@entry
def admit(pool: PoolRow, handle: int, replaced: int) -> int:
    """Judges a new voice, which takes the place of the handle `replaced`. A refusal frees its row."""
    row = pool.rows[handle & INDEX_MASK]
    if not pool.free_slot_count or row.key.voices or row.second_key.voices:
        reap(pool)
        refresh(pool)
    row.admitted = 1
    refresh_row(pool, row)
    mark_pending(pool, row)
    pool.unbalanced = 1
    if row.frees_slot:  # It competes at the flush, so the order of a frame's spawns does not matter.
        return ADMITTED_VIRTUAL
    refusal = BEHIND_WALL if row.walled else OUT_OF_RANGE
    if row.in_range or row.loops:
        refusal = _find_slot(pool, row, index_of(pool, replaced))
    if refusal > ADMITTED_VIRTUAL:
        free_row(pool, row)
    return refusal


@logic
def _has_other_claim(row: VoiceRow) -> bool:
    """Whether a voice may get a slot though a stronger loop was refused: under a key, or by being a one-shot."""
    return row.key.voices != 0 or row.second_key.voices != 0 or not row.loops


@logic
def _note_refusal(pool: PoolRow, row: VoiceRow, refusal: int) -> None:
    row.refusal = refusal
    if refusal == COOLDOWN:  # Nothing else would tell when it is over.
        pool.unbalanced = 1


@logic
def _list_candidates(pool: PoolRow) -> int:
    """Enters the virtual voices that may get a slot in their tournament, and counts their other claims."""
    waiting = pool.tournaments[WAITING]
    count = 0
    other_claims = 0
    nodes = waiting.nodes
    kept = 0
    pool.rounds += 1
    pool.round = pool.rounds
    for position in range(pool.contender_count):
        index = pool.contenders[position]
        row = pool.rows[index]
        # A row stays listed when it is used again, so it may now be a timekeeper's.
        if row.handle == 0 or row.slot != NONE or row.keeps_time or (not row.in_range and row.frees_slot):
            row.contending = 0
            row.is_new = 0
            continue
        pool.contenders[kept] = index
        kept += 1
        if not (row.in_world and row.space.suspended):
            refusal = _judge(pool, row, NONE)[0]
            _note_refusal(pool, row, VOICE_LIMIT if refusal == ADMITTED else refusal)
            if refusal == ADMITTED:
                other_claims += _has_other_claim(row)
                nodes[count] = index
                count += 1
    pool.contender_count = kept
    pool.round = 0
    for leaf in range(count):
        nodes[count + leaf] = nodes[leaf]
    waiting.size = count
    play_tournament(pool, waiting)
    return other_claims


@logic
def _leaf_of_winner(pool: PoolRow) -> int:
    waiting = pool.tournaments[WAITING]
    node = 1
    while node < waiting.size:
        node = 2 * node + (waiting.nodes[2 * node] != waiting.nodes[1])
    return node - waiting.size


@logic
def rebalance(pool: PoolRow) -> None:
    """Offers slots to the virtual voices, the strongest first."""
    pool.unbalanced = 0
    if pool.live == len(pool.slots) - pool.free_slot_count:
        return
    waiting = pool.tournaments[WAITING]
    other_claims = _list_candidates(pool)
    for _ in range(waiting.size):
        row = pool.rows[waiting.nodes[1]]
        set_leaf(pool, waiting, _leaf_of_winner(pool), NONE)
        other_claims -= _has_other_claim(row)
        refusal = _find_slot(pool, row, NONE)
        if row.slot != NONE:
            advance_row(pool, row)
            set_wake(pool, row, next_wake(pool, row))
            add_event(pool, GAINED_SLOT, row, row.slot)
        elif refusal != ADMITTED_VIRTUAL:
            _note_refusal(pool, row, refusal)
            if refusal == VOICE_LIMIT and not other_claims and not row.owner and not row.idle:
                break  # The rest would be refused too.
