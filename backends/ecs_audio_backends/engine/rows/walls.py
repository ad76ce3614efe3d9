"""The game thread's memory for walls. Places and lengths are in tiles, with x along columns and y along rows."""

from ..dialect import Doubles, Floats, Ints, Ref, Row, row

UNTRACED, OUT_OF_RANGE, TRACED = range(3)  # The kinds of Way.
THROUGH = -1  # The `side` of a Path that is a straight line.


@row
class Grid(Row):
    """A level's tiles, row after row."""

    tiles: Floats
    rows: int
    columns: int
    stride: int
    version: int  # No other grid, and no other state of this one, has the same.


@row
class Point(Row):
    """A place on the ground."""

    x: float
    y: float


@row
class Wedge(Row):
    """The rays between two slopes, which a sweep has still to follow from a line of the grid."""

    line: int
    low: float
    high: float


@row
class Route(Row):
    """What the ear needs of a route."""

    length: float
    bend: float  # In half turns, at most 1.
    thickness: float
    arrival: Point  # A unit vector from the listener.
    departure: Point  # A unit vector from the source.


@row
class WayTerms(Row):
    """What decides the way by which a voice is heard."""

    x: float
    y: float
    height: float  # Above the listener.
    occlusion: float
    near: float
    far: float
    rolloff: float
    inverse: int


@row
class Path(Row):
    """One line or route by which a voice may be heard."""

    is_straight: int  # It is the line between the listener and the voice, so it follows them between traces.
    offset: Point  # From the listener to where the voice seems to be.
    departure: Point  # The same length, along the leg that leaves the voice.
    occlusion: float  # Past 1, each more is a quarter of the gain again.
    bend: float  # In half turns.
    gain: float
    score: float  # The gain at which it competes. A detour's is less than its true gain.
    share: float  # The shares of a way's paths add up to 1.
    boost: float  # What brings its gain to that of the best path.
    side: int  # Which side of the source the route leads to, or THROUGH.
    corner: int  # The point of the shortest route that it is a detour from, or 0.


@row
class Way(Row):
    """How one listener hears one voice. It is kept until either has moved enough to matter."""

    handle: int
    kind: int
    path_count: int
    first: Path  # The best.
    second: Path
    third: Path
    glide_until: int
    # What it was traced for.
    source: WayTerms
    listener: Point
    serial: int
    frame: float
    waited: int  # Passes in which it was out of date.
    cut_off: int  # The serial of the latest door that has left it going through the walls until its turn.


@row
class Search(Row):
    """The shortest routes from one listener to each vertex of the grid near it.

    Its places are relative to a window, which is a copy of the tiles round the listener.
    """

    left: int
    top: int
    version: int
    tiles: Floats
    masks: Ints  # For each vertex, a bit for each of its four tiles that is solid.
    has_thin_tiles: int

    origins: list[Point]  # Where the listener's sides were when the search began.
    origin_count: int  # 0 until a voice needs the search.
    reach: float
    distances: Doubles
    parents: Ints  # The last corner on the way to each vertex, or -1 - the index of an origin.
    heap: Ints
    heap_size: int
    heap_places: Ints  # From 1; 0 if the vertex is not in the heap.
    wedges: list[Wedge]
    work: int  # In units of about one vertex.
    began: float

    listener: Point  # On the grid, as are its sides.
    sides: list[Point]
    side_count: int
    source_sides: list[Point]
    points: list[Point]  # The latest route, from the listener.
    point_count: int
    route: Route
    shortest: list[Point]  # A copy of the shortest route, while detours from it are sought.
    shortest_count: int
    shortest_length: float
    candidates: list[Path]  # The line through the walls comes first.
    candidate_count: int
    source: WayTerms
    ways: list[Way]  # One for each row of the pool.
    tail_ways: list[Way]  # One for the tail of each reverb.
    scratch: Way

    clock: float  # In seconds.
    frame: float  # Counts passes, or sixtieths of a second if those are more.
    step: float  # What this pass added to `frame`.
    moved: float  # The frame in which the listener last did.
    serial: int  # Goes up whenever a way might change though neither of its ends has moved.
    urgent: int  # A way from before this serial cannot wait.
    voices: int  # How many have asked in this pass.
    counting: int  # This pass is over all of them.
    crowd: int  # How many are in range.
    hurry: int  # For this many passes no old way is worth keeping, as after a teleport.
    earlier_work: int  # What the search had done before this pass.
    trace_work: int
    pending: int  # Some way is out of date, so another pass is needed though nothing moves.


@row
class LevelRow(Row):
    """Where a grid lies in a space."""

    grid: Ref[Grid]
    tile: float
    origin_x: float
    origin_y: float
    on_xz: int  # Its rows run along z, not y.
    searches: list[Search]  # One for each listener.
