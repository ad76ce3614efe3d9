"""Finding the rooms in a window, in small steps, so that the work can be spread over many frames."""

from ...dialect import entry, logic
from ..walls.grid import floor
from .merging import (
    count_opening,
    judge_contact,
    link_contact,
    merge_across,
    offer_partners,
    renew_contact,
    sum_contacts,
)
from .regions import label_row, mark_left_doorways, mark_upper_doorways, read_row
from .rows import RoomMap

# The stages. Those from _RENEW on make one round of merging, and are repeated.
DONE, _READ, _MARK_COLUMNS, _MARK_ROWS, _LABEL, _RENEW, _LINK, _SUM, _CHOOSE, _JUDGE, _MERGE, _OPEN = range(12)
_MAX_ROUNDS = 24
# Work is counted in units of about one look at a tile.
_CONTACT_WORK = 3
_ADDING_WORK = 8  # For each region or contact.
_ALL_WORK = 1 << 60


@entry
def find_rooms(rooms: RoomMap, x: float, y: float) -> None:
    """Makes the whole map at once."""
    begin_survey(rooms, x, y)
    continue_survey(rooms, _ALL_WORK)


@logic
def begin_survey(rooms: RoomMap, x: float, y: float) -> None:
    """Centres the window on this place on the grid. The map cannot be read until its stage is DONE."""
    grid = rooms.grid
    rooms.left = floor(max(0.0, min(x - rooms.reach, float(grid.columns - rooms.columns))))
    rooms.top = floor(max(0.0, min(y - rooms.reach, float(grid.rows - rooms.rows))))
    rooms.grid_version = grid.version
    rooms.heights_version = rooms.ceiling.heights_version
    rooms.region_count = 0
    rooms.contact_count = 0
    rooms.takes_alcoves = 0
    rooms.rounds = 0
    rooms.stage = _READ
    rooms.cursor = 0


@logic
def continue_survey(rooms: RoomMap, work: int) -> None:
    while work > 0 and rooms.stage != DONE:
        work -= _take_line(rooms) if rooms.stage <= _LABEL else _take_contacts(rooms, work)


@logic
def _take_line(rooms: RoomMap) -> int:
    """Takes one row or column through the present stage, and returns the work that this was."""
    line = rooms.cursor
    made = rooms.region_count + rooms.contact_count
    if rooms.stage == _READ:
        read_row(rooms, line)
    elif rooms.stage == _MARK_COLUMNS:
        mark_left_doorways(rooms, line)
    elif rooms.stage == _MARK_ROWS:
        mark_upper_doorways(rooms, line)
    else:
        label_row(rooms, line)
    lines, length = (rooms.columns, rooms.rows) if rooms.stage == _MARK_COLUMNS else (rooms.rows, rooms.columns)
    work = 2 * length if rooms.stage == _LABEL else length
    rooms.cursor += 1
    if rooms.cursor == lines:
        _end_stage(rooms)
    return work + _ADDING_WORK * (rooms.region_count + rooms.contact_count - made)


@logic
def _take_contacts(rooms: RoomMap, work: int) -> int:
    """Takes as many contacts through the present stage as this work allows, and returns the work that they were."""
    stage = rooms.stage
    first = rooms.cursor
    end = min(rooms.contact_count, first + 1 + work // _CONTACT_WORK)
    for index in range(first, end):
        if stage == _RENEW:
            renew_contact(rooms, index)
        elif stage == _LINK:
            link_contact(rooms, index)
        elif stage == _SUM:
            sum_contacts(rooms, index)
        elif stage == _CHOOSE:
            offer_partners(rooms, index)
        elif stage == _JUDGE:
            judge_contact(rooms, index)
        elif stage == _MERGE:
            merge_across(rooms, index)
        else:
            count_opening(rooms, index)
    rooms.cursor = end
    if end == rooms.contact_count:
        _end_stage(rooms)
    return _CONTACT_WORK * (end - first)


@logic
def _end_stage(rooms: RoomMap) -> None:
    stage = rooms.stage
    if stage == _RENEW:
        rooms.contact_count = rooms.kept_contacts
    elif stage == _JUDGE:
        rooms.rounds += 1
    if stage == _JUDGE and (not rooms.will_merge or rooms.rounds > _MAX_ROUNDS):
        # Alcoves come last, or a hall would swallow a winding corridor piece by piece.
        rooms.stage = _OPEN if rooms.takes_alcoves else _RENEW
        rooms.takes_alcoves = 1
        rooms.rounds = 0
    elif stage == _MERGE:
        rooms.stage = _RENEW
    else:
        rooms.stage = DONE if stage == _OPEN else stage + 1
    rooms.cursor = 0
    rooms.kept_contacts = 0
    rooms.will_merge = 0
