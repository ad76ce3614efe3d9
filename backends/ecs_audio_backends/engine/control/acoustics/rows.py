"""The game thread's memory for rooms, Zones and their reverbs."""

from ...dialect import Doubles, Floats, Ints, Ref, Row, Shorts, row
from ...rows.effects import EffectState
from ...rows.reverbs import ReverbBank, ReverbMix
from ...rows.walls import Grid
from ..rows import SpaceRow, VoiceRow

# A room's key is the index of one of its tiles on the grid. A Zone's key is below these two.
NOWHERE = -1
OUTDOORS = -2  # All that lies outside the grid.

# The kinds of tile in a room map.
SOLID_TILE, BEYOND_WINDOW, OFF_GRID, ROOFED, OPEN_SKY = range(5)

MAX_ZONES_BLENDED = 4
MAX_ROOMS_BLENDED = 5


@row
class Place(Row):
    """A room or a Zone, with the settings of its reverb."""

    key: int
    decay: float
    size: float  # 0: the usual one for its decay.
    damping: float
    wet: float
    share: float  # In a list of places, how much this one counts.
    feed: float  # In a listener's list, the gain at which it is fed.


@row
class ZoneShape(Row):
    """A box with a margin of `radius`, so that a box of no size is a sphere."""

    x: float
    y: float
    z: float
    half_x: float
    half_y: float
    half_z: float
    radius: float
    fade: float


@row
class Ceiling(Row):
    """What a level's Walls say of its rooms."""

    heights: Floats  # In metres.
    row_step: int  # Both steps are 0 if one height serves every tile.
    column_step: int
    absorption: float
    damping: float
    wet: float
    heights_version: int
    version: int  # Of all of the above.


@row
class TileRegion(Row):
    """Some open tiles of one kind. Regions merge until each is a room. Lengths and areas are in tiles."""

    parent: int  # Its own index, until it is merged into another.
    key: int
    kind: int
    area: float
    volume: float  # In tiles times metres.
    perimeter: float
    width: float  # The greatest that it or any of its parts has had, so that a room is not narrowed by its alcoves.
    open_sides: float  # The part of the perimeter that leads into other rooms, or outdoors.
    unseen_sides: float  # The part that is only the edge of the window.
    # For one round of merging.
    first_contact: int
    last_contact: int  # The latest that had this region as its `second`.
    neighbourhood: float  # The areas of its neighbours, times the lengths of their borders with it.
    wider_neighbourhood: float  # The same sum, of their neighbourhoods.
    partner: int
    partner_doorway: float
    partner_likeness: float


@row
class Contact(Row):
    """A stretch of open border between two regions."""

    first: int
    second: int
    length: float
    widest: float  # Of the doorways in it. Several narrow doors do not make a wide one.
    widest_mirrored: float  # The same, if each that lies against a wall counts together with its image in that wall.
    next: int  # Of the contacts with the same `first`.
    merges: int


@row
class RoomMap(Row):
    """The rooms in a window on the grid. Its arrays have a border of one tile."""

    grid: Ref[Grid]
    ceiling: Ref[Ceiling]
    tile_metres: float
    reach: int  # Tiles from the window's centre to its edge, where the grid is large enough.
    left: int
    top: int
    columns: int
    rows: int
    kinds: Shorts
    # The width of the possible doorway that a tile's left or upper edge is a part of, or 0. It is negative for one
    # that lies against a wall, as the arm of an L does.
    left_doorways: Shorts
    upper_doorways: Shorts
    labels: Ints
    regions: list[TileRegion]
    region_count: int
    contacts: list[Contact]
    contact_count: int
    grid_version: int  # 0 until it is first made.
    heights_version: int
    # How far its making has got.
    stage: int
    cursor: int
    rounds: int
    takes_alcoves: int
    kept_contacts: int
    will_merge: int


@row
class Surroundings(Row):
    """The places that one listener is in."""

    rooms: list[Place]  # The room underfoot, and those that it has just left. Their shares add up to 1.
    room_count: int
    places: list[Place]  # Its Zones, and then those rooms.
    place_count: int
    x: float  # Where it was on the last frame.
    y: float
    z: float
    ceiling_version: int
    map_in_use: int  # Which of its two.
    wait: float  # Seconds until work on the other begins.


@row
class SoundingPlace(Row):
    """A place that has voices in it."""

    place: Place
    loudest: int  # The index of a voice's row.
    loudness: float  # That voice's send.
    need: float  # How loud the place would ring on top of what its listener's places give.
    reverb: int  # The index of its reverb, if it is among the loudest. Else NONE.


@row
class VoicePlace(Row):
    """Where the voice in a slot is."""

    sounding: int  # The index of a SoundingPlace, or NONE.
    share: float  # The part of its send that goes there.


@row
class PlaceReverb(Row):
    """The game's side of one of the bank's reverbs."""

    place: Place
    effect: Ref[EffectState]
    is_made: int
    needs_tuning: int
    plane: int  # The send plane of the voices that are in its place, or NONE.
    plane_used_in: int
    wanted_in: int  # The last round in which a listener or a voice needed it.
    is_closed: int  # Its space is no longer heard, so its mix stays as it is.
    ends_at: int
    mix: ReverbMix
    # From outside its place, a tail is heard as a voice would be at the `anchor`: where its loudest sound was made.
    anchor: VoiceRow
    anchor_voice: int
    anchored_in: int  # The last round in which that voice sounded.
    anchor_loudness: float  # It falls as the tail does.
    anchor_gain: float  # What distance and walls left of the anchor in the last round. 0 if it was not measured.
    fed_coefficient: float  # The low-pass that walls put on the anchor while the tail was fed.
    exposure: float  # Multiplies the output and divides the input, so a change acts only on what is already ringing.
    wanted_exposure: float
    most_exposure: float
    log_scale: float  # As in its mix.


@row
class AcousticsRow(Row):
    """The rooms and Zones of the space that is heard, and the reverbs that they share."""

    space: Ref[SpaceRow]
    metre: float  # In game units.
    y_up: int
    step: float  # Seconds since the last round.
    round: int

    zones: list[ZoneShape]
    zone_places: list[Place]  # A Zone with no reverb has the key NOWHERE.
    zone_count: int
    nearby: Ints  # The Zones near the listeners, and how deep the deepest listener is in each.
    nearby_depths: Doubles
    nearby_count: int

    has_rooms: int
    maps: list[RoomMap]  # Two for each listener.
    surroundings: list[Surroundings]  # One for each.
    scratch: list[Place]

    sounding: list[SoundingPlace]
    sounding_count: int
    voice_places: list[VoicePlace]

    bank: Ref[ReverbBank]
    reverbs: list[PlaceReverb]
    default_anchor: VoiceRow  # Has the range of an anchor that no voice has set.
    next_mix: ReverbMix
    has_new_mixes: int
    # Once tails have been ended, the last of the old voices must not ring anew. So no reverb is given out until a
    # voice sounds whose serial is above this.
    stopped_serial: int
    is_stopped: int
