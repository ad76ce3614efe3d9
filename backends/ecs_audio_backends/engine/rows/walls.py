"""The game thread's memory for walls. Places and lengths are in tiles, with x along columns and y along rows."""

from ..dialect import Doubles, Floats, Ints, Ref, Row, Shorts, row

UNTRACED, OUT_OF_RANGE, TRACED = range(3)  # The states of a Way.
THROUGH = -1  # The `listener_side` of a Path that is a straight line.
ORIGIN = -1  # The parent of a vertex that can be seen from a search's origin.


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
class Side(Row):
    """A place at which a voice or a listener counts as being. One that has sunk into a wall has several."""

    x: float
    y: float
    depth: float  # How far this is from the true place.
    occlusion: float  # Of the wall between the two.
    search: int  # For a listener's side, which of its tracer's searches starts here.


@row
class Window(Row):
    """The part of the grid that routes to one listener can cross. Its vertices are numbered row after row."""

    left: int
    top: int
    columns: int
    rows: int
    reach: float  # The length of the longest route that it must hold.
    margin: int  # How far past the grid's edges it must go, for voices and a listener that are outside them.
    version: int  # That of the grid, when it was read.
    masks: Shorts  # For each vertex, a bit for each of its four tiles that is solid.
    has_thin_tiles: int  # Some tile is neither open nor solid.


@row
class Wedge(Row):
    """The rays between two slopes, which a sweep has still to follow from a line of the grid."""

    line: int
    low: float
    high: float


@row
class Sweep(Row):
    """The axes of one sweep. Lines of the grid are counted *along* one axis, and each line's vertices *across* it."""

    root: int  # The vertex that the rays leave, or ORIGIN.
    root_distance: float
    base: int  # The vertex at or behind the root, from which both are counted.
    root_along: float
    root_across: float
    line_step: int
    vertex_step: int
    last_line: int
    last_vertex: int
    tile_bit: int  # In a vertex's mask, the tile that lies before its line and on the way to the line's next vertex.


@row
class Search(Row):
    """The shortest routes from one side of a listener to each vertex of a window."""

    window: Ref[Window]
    listener: Point  # Where that side is now, on the grid.
    origin: Point  # Where it was when the search began, in the window.
    is_begun: int  # 0 until a voice needs the search, and again once it is out of date.
    is_taken: int  # One of the listener's present sides has it.
    distances: Doubles  # The window's reach, for a vertex that has not been reached.
    parents: Ints  # The last corner on the way to each vertex, or ORIGIN.
    stale_from: int  # The range of the distances that must be reset before the search begins again.
    stale_to: int
    heap: Ints  # The corners that have been reached but not swept.
    heap_size: int
    heap_places: Ints
    sweep: Sweep
    wedges: list[Wedge]
    wedge_count: int
    began: float  # The frame.
    work: int  # Since it began, in units of about one vertex.
    work_in_pass: int


@row
class Route(Row):
    """A line that bends at corners, from the listener to a voice. Its points are in the window."""

    points: list[Point]
    point_count: int
    length: float
    bend: float  # In half turns, at most 1.
    thickness: float
    arrival: Point  # A unit vector from the listener.
    departure: Point  # A unit vector from the voice.


@row
class VoiceTerms(Row):
    """All that decides the way by which a voice is heard, on the voice's part."""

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
    gain: float  # What its length and its occlusion leave.
    score: float  # The gain at which it competes and is heard. It is less where the path fades out.
    share: float  # The shares of a way's paths add up to 1.
    boost: float  # What brings its gain to the score of the best path.
    listener_side: int  # Which side of the listener the route leads from, or THROUGH.
    voice_side: int
    corner: int  # The point of the shortest route that it is a detour from, or 0.


@row
class Way(Row):
    """How one listener hears one voice. It is kept until either has moved enough to matter."""

    handle: int
    state: int
    path_count: int
    first: Path  # The best.
    second: Path
    third: Path
    glide_until: int
    # What it was traced for.
    voice: VoiceTerms
    listener: Point
    serial: int
    frame: float
    waited: int  # Passes in which it was out of date.
    cut_off_serial: int  # That of the latest edit that has left it going through the walls until its turn.


@row
class Tracer(Row):
    """Finds and keeps the ways from every voice to one listener."""

    fineness: float  # Tiles in a metre, within limits. Lengths that are meant in metres are multiplied by it.
    listener: Point
    listener_sides: list[Side]
    listener_side_count: int
    window: Ref[Window]
    searches: list[Search]
    ways: list[Way]  # One for each row of the pool.
    tail_ways: list[Way]  # One for the tail of each reverb.

    # For the voice that is being traced.
    voice: VoiceTerms
    voice_sides: list[Side]
    route: Ref[Route]  # The latest.
    shortest: Ref[Route]  # A copy of the shortest, while detours from it are sought.
    candidates: list[Path]  # The line through the walls comes first.
    candidate_count: int
    observed_way: Way

    # For sharing the work out among frames.
    clock: float  # In seconds.
    frame: float  # Counts passes, or sixtieths of a second if those are more.
    pass_frames: float  # What this pass added to `frame`.
    moved_in: float  # The frame in which the listener last moved.
    serial: int  # Goes up whenever a way might change though neither of its ends has moved.
    edit_serial: int  # The serial at the latest edit of the tiles. An older way is urgent.
    asked: int  # How many voices have asked in this pass.
    asks_all: int  # This pass is over all of them.
    voices_in_range: int
    hurried_passes: int  # For this many passes no old way is worth keeping, as after a teleport.
    moves_since_far_voice: int  # How often the listener has moved since a voice needed most of the window's reach.
    trace_work: int  # In this pass, apart from that of the searches.
    is_behind: int  # Some way is out of date, so another pass is needed though nothing moves.


@row
class LevelRow(Row):
    """Where a grid lies in a space."""

    grid: Ref[Grid]
    tile: float
    origin_x: float
    origin_y: float
    on_xz: int  # Its rows run along z, not y.
    tracers: list[Tracer]  # One for each listener.
