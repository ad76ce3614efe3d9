"""Tournament trees, which find the weakest voice in a slot and the strongest one without, whatever their number."""

from ...dialect import logic
from ..rows import IDLE_LOOP, IDLE_ONE_SHOT, LOOP, NONE, ONE_SHOT, WAITING, PoolRow, Tournament, VoiceRow


@logic
def winner(pool: PoolRow, first: int, second: int, sign: float) -> int:
    """The weaker of two rows, by priority and then loudness, or the stronger if `sign` is -1. Ties go to the older."""
    if first == NONE or second == NONE:
        return max(first, second)
    one = pool.rows[first]
    other = pool.rows[second]
    if one.priority != other.priority:
        return first if sign * (one.priority - other.priority) < 0.0 else second
    if one.loudness != other.loudness:
        return first if sign * (one.loudness - other.loudness) < 0.0 else second
    return first if one.handle < other.handle else second


@logic
def play_tournament(pool: PoolRow, tournament: Tournament) -> None:
    nodes = tournament.nodes
    for node in range(tournament.size - 1, 0, -1):
        nodes[node] = winner(pool, nodes[2 * node], nodes[2 * node + 1], tournament.sign)


@logic
def set_leaf(pool: PoolRow, tournament: Tournament, leaf: int, index: int) -> None:
    nodes = tournament.nodes
    node = tournament.size + leaf
    if index == NONE and nodes[node] == NONE:
        return
    nodes[node] = index
    while node > 1:
        node >>= 1
        nodes[node] = winner(pool, nodes[2 * node], nodes[2 * node + 1], tournament.sign)


@logic
def _kind_of(row: VoiceRow) -> int:
    """Within a kind, if any voice gives way to a newcomer then the weakest does."""
    if row.idle:
        return IDLE_LOOP if row.loops else IDLE_ONE_SHOT
    return LOOP if row.loops else ONE_SHOT


@logic
def _entrant(pool: PoolRow, slot: int, kind: int) -> int:
    index = pool.slots[slot].index
    return index if index != NONE and _kind_of(pool.rows[index]) == kind else NONE


@logic
def rank_slot(pool: PoolRow, slot: int) -> None:
    if pool.ranked:
        for kind in range(WAITING):
            set_leaf(pool, pool.tournaments[kind], slot, _entrant(pool, slot, kind))


@logic
def rank_slots(pool: PoolRow) -> None:
    """Brings the tournaments up to date. This waits until the pool is full, which in most games is never."""
    if not pool.ranked:
        pool.ranked = 1
        for kind in range(WAITING):
            tournament = pool.tournaments[kind]
            for slot in range(tournament.size):
                tournament.nodes[tournament.size + slot] = _entrant(pool, slot, kind)
            play_tournament(pool, tournament)
