"""The second step in finding rooms: regions merge, across their widest doorways first, unless the space narrows there.

Every rule compares one length with another, so none depends on the size of a tile or on which way the map faces.
A round takes every contact through each of the public functions here in turn.
"""

from ...dialect import copy_row, logic
from .regions import root_of, unite
from .rows import Contact, RoomMap, TileRegion

# A doorway parts two regions if it is narrower than this share of the narrower one's width, as a door is.
_DOOR_SHARE = 0.6
# It also does if it is narrower than this share of the wider one's width, as where a corridor meets a hall.
_CORRIDOR_SHARE = 0.35
# A region that has this share of its perimeter open to a larger one is only an alcove of it.
_ALCOVE_SHARE = 0.16
_MUCH_LARGER = 4.0


@logic
def renew_contact(rooms: RoomMap, index: int) -> None:
    """Brings a contact up to date with the merges. One that is now inside a region is no part of its perimeter."""
    contact = rooms.contacts[index]
    if not contact.length:
        return
    one = root_of(rooms, contact.first)
    other = root_of(rooms, contact.second)
    if one == other:
        rooms.regions[one].perimeter -= 2.0 * contact.length
        return
    contact.first = min(one, other)
    contact.second = max(one, other)
    copy_row(rooms.contacts[rooms.kept_contacts], contact)
    rooms.kept_contacts += 1
    _begin_round(rooms.regions[one])
    _begin_round(rooms.regions[other])


@logic
def _begin_round(region: TileRegion) -> None:
    region.first_contact = -1
    region.last_contact = -1
    region.neighbourhood = 0.0
    region.wider_neighbourhood = 0.0
    region.partner = -1
    region.partner_doorway = 0.0


@logic
def link_contact(rooms: RoomMap, index: int) -> None:
    """Lists a contact with the others that have the same region as their `first`."""
    contact = rooms.contacts[index]
    first = rooms.regions[contact.first]
    second = rooms.regions[contact.second]
    contact.next = first.first_contact
    first.first_contact = index
    first.neighbourhood += second.area * contact.length
    second.neighbourhood += first.area * contact.length


@logic
def sum_contacts(rooms: RoomMap, index: int) -> None:
    """If this contact heads a list, leaves one in it for each neighbour. The others get a length of 0."""
    contacts = rooms.contacts
    if rooms.regions[contacts[index].first].first_contact != index:
        return
    while index >= 0:
        contact = contacts[index]
        region = rooms.regions[contact.first]
        neighbour = rooms.regions[contact.second]
        region.wider_neighbourhood += neighbour.neighbourhood * contact.length
        neighbour.wider_neighbourhood += region.neighbourhood * contact.length
        if neighbour.last_contact >= 0 and contacts[neighbour.last_contact].first == contact.first:
            whole = contacts[neighbour.last_contact]
            whole.length += contact.length
            whole.widest = max(whole.widest, contact.widest)
            whole.widest_mirrored = max(whole.widest_mirrored, contact.widest_mirrored)
            contact.length = 0.0
        else:
            neighbour.last_contact = index
        index = contact.next


@logic
def _measure_width(region: TileRegion) -> None:
    """Three quarters of a square's side, and one and a half times a long corridor's width."""
    region.width = max(region.width, 3.0 * region.area / region.perimeter)


@logic
def offer_partners(rooms: RoomMap, index: int) -> None:
    """Each region ends up with the neighbour that has the widest doorway, of those that it may merge with."""
    contact = rooms.contacts[index]
    if not contact.length:
        return
    first = rooms.regions[contact.first]
    second = rooms.regions[contact.second]
    _measure_width(first)
    _measure_width(second)
    narrower = min(first.width, second.width)
    wider = max(first.width, second.width)
    doorway = min(contact.length, contact.widest)
    mouth = doorway * contact.widest_mirrored / contact.widest
    is_open = doorway >= _DOOR_SHARE * narrower and mouth >= _CORRIDOR_SHARE * wider
    if is_open or (rooms.takes_alcoves and _is_alcove(contact, first, second)):
        _offer(rooms, first, contact.second, doorway, narrower / wider)
        _offer(rooms, second, contact.first, doorway, narrower / wider)


@logic
def _is_alcove(contact: Contact, first: TileRegion, second: TileRegion) -> bool:
    perimeter = first.perimeter if first.area < second.area else second.perimeter
    return contact.length >= _ALCOVE_SHARE * perimeter


@logic
def _offer(rooms: RoomMap, region: TileRegion, partner: int, doorway: float, likeness: float) -> None:
    if doorway != region.partner_doorway:
        is_better = doorway > region.partner_doorway
    elif likeness != region.partner_likeness:
        is_better = likeness > region.partner_likeness
    else:
        is_better = _wins_tie(rooms.regions[partner], rooms.regions[region.partner])
    if is_better:
        region.partner = partner
        region.partner_doorway = doorway
        region.partner_likeness = likeness


@logic
def _wins_tie(one: TileRegion, other: TileRegion) -> bool:
    """Any rule would do that does not depend on which was found first, as that changes when a map is mirrored."""
    if one.area != other.area:
        return one.area > other.area
    if one.neighbourhood != other.neighbourhood:
        return one.neighbourhood > other.neighbourhood
    return one.wider_neighbourhood > other.wider_neighbourhood


@logic
def judge_contact(rooms: RoomMap, index: int) -> None:
    """All are judged before any merges, so that their order does not matter."""
    contact = rooms.contacts[index]
    first = rooms.regions[contact.first]
    second = rooms.regions[contact.second]
    first_joins = first.partner == contact.second and _may_join(first, second)
    second_joins = second.partner == contact.first and _may_join(second, first)
    contact.merges = first_joins or second_joins
    rooms.will_merge |= contact.merges


@logic
def _may_join(region: TileRegion, partner: TileRegion) -> bool:
    """The smaller joins the larger, so a doorway never joins the rooms on both of its sides.

    It waits while the larger has a wider doorway to merge across, since that may be only a strip of a wide room.
    """
    if partner.area >= _MUCH_LARGER * region.area:
        return True
    return partner.area >= region.area and partner.partner_doorway <= region.partner_doorway


@logic
def merge_across(rooms: RoomMap, index: int) -> None:
    contact = rooms.contacts[index]
    if contact.merges:
        unite(rooms, contact.first, contact.second)


@logic
def count_opening(rooms: RoomMap, index: int) -> None:
    """After the last round, each contact that is left is an opening of both of its rooms."""
    contact = rooms.contacts[index]
    rooms.regions[contact.first].open_sides += contact.length
    rooms.regions[contact.second].open_sides += contact.length
