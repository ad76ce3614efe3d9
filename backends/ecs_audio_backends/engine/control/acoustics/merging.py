"""The second step in finding rooms: regions merge, across their widest doorways first, unless the space narrows there.

Every rule compares one length with another, so none depends on the size of a tile or on which way the map faces.
"""

from ...dialect import logic
from .regions import root_of, unite
from .rows import Contact, RoomMap, TileRegion

# A doorway parts two regions if it is narrower than this share of the narrower one's width, as a door is.
_DOOR_SHARE = 0.6
# It also does if it is narrower than this share of the wider one's width, as where a corridor meets a hall.
_CORRIDOR_SHARE = 0.35
# A region that has this share of its perimeter open to a larger one is only an alcove of it.
_ALCOVE_SHARE = 0.16
_MUCH_LARGER = 4.0
_MAX_ROUNDS = 24


@logic
def merge_regions(rooms: RoomMap) -> None:
    """Alcoves come last, or a hall would swallow a winding corridor piece by piece."""
    _sum_contacts(rooms)
    for takes_alcoves in range(2):
        for _ in range(_MAX_ROUNDS):
            _choose_partners(rooms, takes_alcoves)
            if not _merge_partners(rooms):
                break
            _sum_contacts(rooms)
    for index in range(rooms.contact_count):
        contact = rooms.contacts[index]
        rooms.regions[contact.first].open_sides += contact.length
        rooms.regions[contact.second].open_sides += contact.length


@logic
def _sum_contacts(rooms: RoomMap) -> None:
    """Leaves one contact for each pair of regions that touch. Any others between them get a length of 0."""
    _drop_inner_contacts(rooms)
    contacts = rooms.contacts
    for index in range(rooms.contact_count):
        region = rooms.regions[contacts[index].first]
        contacts[index].next = region.first_contact
        region.first_contact = index
    for index in range(rooms.contact_count):
        if rooms.regions[contacts[index].first].first_contact == index:
            _sum_list(rooms, index)


@logic
def _drop_inner_contacts(rooms: RoomMap) -> None:
    """Brings each contact up to date with the merges. One that is now inside a region is no part of its perimeter."""
    count = 0
    for index in range(rooms.contact_count):
        contact = rooms.contacts[index]
        length = contact.length
        if not length:
            continue
        one = root_of(rooms, contact.first)
        other = root_of(rooms, contact.second)
        if one == other:
            rooms.regions[one].perimeter -= 2.0 * length
            continue
        kept = rooms.contacts[count]
        count += 1
        kept.first = min(one, other)
        kept.second = max(one, other)
        kept.length = length
        kept.widest = contact.widest
        kept.widest_mirrored = contact.widest_mirrored
        _begin_round(rooms.regions[one])
        _begin_round(rooms.regions[other])
    rooms.contact_count = count


@logic
def _begin_round(region: TileRegion) -> None:
    region.first_contact = -1
    region.last_contact = -1
    region.partner = -1
    region.partner_doorway = 0.0


@logic
def _sum_list(rooms: RoomMap, index: int) -> None:
    """For the contacts that have one region as their `first`."""
    contacts = rooms.contacts
    while index >= 0:
        contact = contacts[index]
        neighbour = rooms.regions[contact.second]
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
def _choose_partners(rooms: RoomMap, takes_alcoves: int) -> None:
    """Gives each region the neighbour with which it has the widest doorway, of those that it may merge with."""
    for index in range(rooms.contact_count):
        contact = rooms.contacts[index]
        if not contact.length:
            continue
        first = rooms.regions[contact.first]
        second = rooms.regions[contact.second]
        _measure_width(first)
        _measure_width(second)
        narrower = min(first.width, second.width)
        wider = max(first.width, second.width)
        doorway = min(contact.length, contact.widest)
        mouth = doorway * contact.widest_mirrored / contact.widest
        is_open = doorway >= _DOOR_SHARE * narrower and mouth >= _CORRIDOR_SHARE * wider
        if is_open or (takes_alcoves and _is_alcove(contact, first, second)):
            _offer(first, contact.second, doorway, narrower / wider)
            _offer(second, contact.first, doorway, narrower / wider)


@logic
def _is_alcove(contact: Contact, first: TileRegion, second: TileRegion) -> bool:
    perimeter = first.perimeter if first.area < second.area else second.perimeter
    return contact.length >= _ALCOVE_SHARE * perimeter


@logic
def _offer(region: TileRegion, partner: int, doorway: float, likeness: float) -> None:
    if doorway > region.partner_doorway or (doorway == region.partner_doorway and likeness > region.partner_likeness):
        region.partner = partner
        region.partner_doorway = doorway
        region.partner_likeness = likeness


@logic
def _merge_partners(rooms: RoomMap) -> bool:
    """Returns whether any merged. All are judged before any merges, so that their order does not matter."""
    regions = rooms.regions
    for index in range(rooms.contact_count):
        contact = rooms.contacts[index]
        first = regions[contact.first]
        second = regions[contact.second]
        first_joins = first.partner == contact.second and _may_join(first, second)
        second_joins = second.partner == contact.first and _may_join(second, first)
        contact.merges = first_joins or second_joins
    merged = False
    for index in range(rooms.contact_count):
        contact = rooms.contacts[index]
        if contact.merges:
            unite(rooms, contact.first, contact.second)
            merged = True
    return merged


@logic
def _may_join(region: TileRegion, partner: TileRegion) -> bool:
    """The smaller joins the larger, so a doorway never joins the rooms on both of its sides.

    It waits while the larger has a wider doorway to merge across, since that may be only a strip of a wide room.
    """
    if partner.area >= _MUCH_LARGER * region.area:
        return True
    return partner.area >= region.area and partner.partner_doorway <= region.partner_doorway
