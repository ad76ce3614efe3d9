"""Sound through walls and round them."""

import math

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import Listener, Sound, Walls, observe, why_silent
from tests.support import geometry
from tests.support.rig import RATE, decibels, fit, largest_step, rms, tone
from tests.support.walls import gain_and_side, gain_at, heard, level, listen, stand, two_rooms


def is_contested(routes, through):
    """Whether another way comes within 6 dB of a shortest route that bends."""
    shortest, *others = (gain_at(length, min(1, geometry.bend(points))) for length, points in routes)
    return len(routes[0][1]) > 2 and max(through, *others, 0) > 0.5 * shortest


@pytest.mark.parametrize(("compiled", "seed"), [(False, 0), *((True, seed) for seed in range(1, 13))])
def test_routes_agree_with_an_exact_visibility_graph(make_rig, compiled, seed):
    rng = np.random.default_rng(seed)
    grid = geometry.random_map(rng, 18)
    graph, ears, checked = geometry.Graph(grid), geometry.open_place(rng, grid), 0
    rig = level(lambda **config: make_rig(compiled, **config), grid, ears)
    for _ in range(16):
        place = geometry.open_place(rng, grid)
        routes = list(graph.routes(ears, place))
        through = gain_at(math.dist(ears, place), geometry.thickness(grid, ears, place))
        if not routes or (len(routes) > 1 and routes[1][0] < routes[0][0] + 1e-3):
            continue
        length, points = routes[0]
        around = gain_at(length, min(1, geometry.bend(points)))
        gain, side = listen(rig, *place)
        if is_contested(routes, through):  # A longer route may be the louder, and may have a share.
            voice = rig.dc(x=place[0], y=place[1])
            taken = next(source.route for source in observe(rig.mixer).sources if source.handle == voice)
            rig.mixer.stop(voice)
            own = gain_at(np.hypot(*np.diff(taken, axis=0).T).sum(), min(1, geometry.bend(taken)))
            assert around * 0.999 <= gain <= (own if len(taken) > 2 else through) * 1.001
            assert len(taken) == 2 or graph.is_open(taken)
        elif around >= through:
            checked += 1
            assert gain == pytest.approx(around, rel=1e-3)
            if (leg := math.dist(*points[:2])) > 1:
                assert side == pytest.approx((points[1, 0] - ears[0]) / leg, abs=1e-3)
        else:  # Less only where it passes between two tiles that touch.
            assert around * 0.999 <= gain <= through * 1.001
    assert checked


@pytest.mark.parametrize("seed", range(4))
def test_a_walking_listener_keeps_the_shortest_routes_of_a_crowd(make_rig, seed):
    rng = np.random.default_rng(seed)
    grid = (rng.random((24, 24)) < 0.08).astype(float)
    grid[12] = 0
    graph, rig = geometry.Graph(grid), level(make_rig, grid, (2.3, 12.4))
    places = [geometry.open_place(rng, grid) for _ in range(60)]
    voices = [rig.dc(x=x, y=y, gain=float(index == 0)) for index, (x, y) in enumerate(places)]
    for step in range(100):
        stand(rig, 2.3 + step * 0.1, 12.4)
        rig.render(800)
    for _ in range(30):
        rig.render(800)
    sources = {source.handle: source for source in observe(rig.mixer).sources}
    for voice, place in zip(voices, places, strict=True):
        (shortest, points), source = next(graph.routes((12.2, 12.4), place)), sources[voice]
        if len(source.route) > 2:
            length = np.hypot(*np.diff(source.route, axis=0).T).sum()
            own = gain_at(length, geometry.bend(source.route))
            assert graph.is_open(source.route) and length >= shortest * 0.999
            # A longer route is heard only if it is the louder, and counts for less as it grows.
            least = max(gain_at(shortest, geometry.bend(points)), 0.5 * own if length > shortest * 1.001 else own)
            assert least * 0.99 <= source.gain.distance * source.gain.walls <= own * 1.01
    assert sum(len(source.route) > 2 for source in sources.values()) > 15


@pytest.mark.parametrize("seed", range(6))
def test_mirroring_a_map_swaps_the_channels(make_rig, seed):
    rng = np.random.default_rng(seed)
    grid = geometry.random_map(rng, 18) * rng.choice([0.3, 0.7, 1, 1], (18, 18))
    ears = rng.uniform(0, 18, 2)
    rig, mirror = level(make_rig, grid, ears), level(make_rig, grid[:, ::-1], (18 - ears[0], ears[1]))
    for x, y in rng.uniform(-2, 20, (20, 2)):
        (gain, side), (mirrored_gain, mirrored_side) = listen(rig, x, y), listen(mirror, 18 - x, y)
        assert (mirrored_gain, -mirrored_side) == pytest.approx((gain, side), abs=1e-4)


@pytest.mark.parametrize("config", [{}, {"hrtf": True, "doppler": 1}, {"channels": 6, "air": 1}])
def test_an_open_grid_changes_no_sample(make_rig, config):
    def run(walls):
        rig, rng, parts = make_rig(max_voices=48, **config), np.random.default_rng(0), []
        rig.mixer.walls = walls
        for x, y, z in rng.uniform(-12, 12, (80, 3)):
            rig.mixer.play("sine", loop=True, x=x, y=y, z=z, max_distance=14, distance_model="inverse", occlusion=0.2)
        for step in range(40):
            rig.mixer.listener.x = step * 0.25 - 5
            parts.append(rig.render(400))
        return np.concatenate(parts)

    plain = run(None)
    assert rms(plain) > 0.01 and np.array_equal(plain, run(Walls(np.zeros((40, 40)), tile=0.1, origin=(-2, -2))))


@pytest.mark.parametrize(
    ("thick", "value", "own"), [(1, 1, 0), (3, 1, 0), (1, 0.6, 0), (1, 0.5, 0.3), (1, 1, 0.5), (1, 2, 0), (2, 1.5, 0)]
)
def test_through_a_wall_is_occlusion_by_its_thickness(make, thick, value, own):
    grid = two_rooms(thick=thick)
    grid[10 : 10 + thick, 1:-1] = value
    rig, total = level(make, grid, (5.5, 5.5)), thick * value * 1.25 + own
    assert listen(rig, 13, 15.5, occlusion=own) == pytest.approx((gain_at(12.5, total), 0.6), rel=1e-4)


def test_a_whole_tile_sounds_as_full_occlusion_does(make):
    walled, plain = level(make, two_rooms(), (5.5, 5.5)), make(axes="z_up")
    stand(plain, 5.5, 5.5)
    walled.mixer.play("sine", x=5.5, y=15.5)
    plain.mixer.play("sine", x=5.5, y=15.5, occlusion=1)
    assert walled.render(2000) == pytest.approx(plain.render(2000), abs=1e-6)


def test_a_thin_tile_on_the_route_counts(make_rig):
    grid = two_rooms(10)
    grid[10, 10] = 0.2
    rig = level(make_rig, grid, (4, 6))
    best = next(geometry.Graph(grid).routes((4, 6), (10.5, 18)))
    crossed = sum(geometry.thickness(grid * (grid < 0.5), *leg) for leg in zip(best[1], best[1][1:], strict=False))
    assert crossed > 0.2
    assert listen(rig, 10.5, 18)[0] == pytest.approx(gain_at(best[0], geometry.bend(best[1]) + crossed), rel=1e-3)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("x", [3.5, 17.5])
def test_a_curtain_counts_though_the_route_runs_along_the_jamb(make, x, turned):
    grid, order = two_rooms(10, thick=2), -1 if turned else 1
    grid[10:12, 10] = 0.1, 0.2
    jamb = 10 if x < 10 else 11
    points = np.array([(x, 2.5), (jamb, 10), (jamb, 12), (x, 19.5)])
    rig = level(make, grid.T if turned else grid, points[0][::order])
    length = np.hypot(*np.diff(points, axis=0).T).sum()
    expected = gain_at(length, geometry.bend(points) + 0.3)
    assert listen(rig, *points[-1][::order])[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("place", "occlusion"), [((13.5, 13.5), 0), ((6.5, 6.5), 1)])
def test_a_place_on_the_corner_of_an_open_tile_is_in_that_tile(make_rig, place, occlusion):
    rig = level(make_rig, np.pad(np.eye(18)[::-1], 1, constant_values=1), (10, 10))
    assert listen(rig, *place)[0] == pytest.approx(gain_at(math.dist((10, 10), place), occlusion), rel=1e-3)


def test_a_near_door_that_shuts_in_a_crowd_does_not_wait_for_the_whole_search(make_rig):
    rng = np.random.default_rng(3)
    grid = (rng.random((128, 128)) < 0.1) * 1.0
    grid[60:69, 60:70], grid[60:69, 70:77], grid[62:67, 72:75], grid[64, 70:72] = 0, 1, 0, 0
    rig = level(make_rig, grid, (64.5, 64.5))
    rig.dc(x=73.5, y=64.5)
    for x, y in rng.uniform(30, 98, (60, 2)).tolist():
        rig.dc(x=x, y=y, gain=0.0)
    assert heard(rig)[0] == pytest.approx(gain_at(9, 0), rel=1e-3)
    rig.mixer.walls[64, 70:72] = 1
    gains = [gain_and_side(rig.render(800)[-1])[0] for _ in range(24)]
    assert gains[9:] == pytest.approx([gain_at(9, 2)] * 15, rel=1e-3)


def test_near_a_corner_the_direction_blends_to_the_next_leg(make_rig):
    grid = np.zeros((40, 40))
    grid[10:, :10] = 1
    sides = [listen(level(make_rig, grid, (10 - away, 9.999)), 10.001, 30)[1] for away in (3, 2, 1, 0.04)]
    assert sides == pytest.approx(np.sin(np.radians([90, 60, 30, 1.2])), abs=0.01)


@pytest.mark.parametrize("aside", [0, 1e-9, 0.01, -0.2])
def test_tiles_that_touch_at_a_corner_are_a_wall(make_rig, aside):
    rig = level(make_rig, np.eye(140)[::-1], (65 + aside, 65))
    assert listen(rig, 75 + aside, 75)[0] == pytest.approx(gain_at(200**0.5, 1), rel=1e-4)


def test_a_line_along_a_wall_is_clear_and_one_inside_it_is_not(make_rig):
    grid = np.zeros((9, 30))
    grid[4, 10:20] = 1
    for y in 4, 5:
        assert listen(level(make_rig, grid, (5, y)), 25, y)[0] == pytest.approx(gain_at(20, 0), rel=1e-4)
    assert listen(level(make_rig, two_rooms(), (5, 10)), 5, 15)[0] == pytest.approx(gain_at(5, 1), rel=1e-4)
    assert listen(level(make_rig, two_rooms(), (5, 11)), 5, 6)[0] == pytest.approx(gain_at(5, 1), rel=1e-4)


def test_a_far_line_crosses_a_far_wall(make_rig):
    rig = level(make_rig, np.ones((2, 300)), (150.5, -1e8))
    assert listen(rig, 150.5, 1e8, max_distance=1e9)[0] == pytest.approx(gain_at(2e8, 2, 1e9), rel=1e-4)


def test_shutting_a_door_glides_to_less_level_and_less_treble(make):
    rig = level(make, two_rooms(10), (8.5, 5.5))
    rig.add("two", tone(200, level=0.25) + tone(6000, level=0.25))
    voice = rig.mixer.play("two", loop=True, x=9.5, y=15.5)
    before = rig.left(9600)[4800:]
    rig.mixer.walls[10, 10] = 1
    after = rig.left(9600)[4800:]
    bass, treble = (decibels(fit(after, hertz)[0] / fit(before, hertz)[0]) for hertz in (200, 6000))
    assert bass < -6 and treble < bass - 10

    rig.mixer.stop(voice)
    rig.dc(x=9.5, y=15.5)
    rig.render(2000)
    rig.mixer.walls[10, 10] = 0
    rise = rig.render(9600)[:, 1]
    assert np.interp([0.25, 0.5, 0.99], (rise[:4800] - rise[0]) / (rise[-1] - rise[0]), np.arange(4800) / RATE) == (
        pytest.approx([0.025, 0.05, 0.1], abs=0.005)
    )


def test_walls_that_come_and_go_glide(make_rig):
    rig = make_rig(axes="z_up")
    stand(rig, 5.5, 5.5)
    rig.dc(x=5.5, y=15.5)
    parts = [rig.render(6000)[1000:]]
    for walls, occlusion in (Walls(two_rooms(), 1), 1), (Walls(two_rooms(thick=2), 1), 2), (None, 0):
        rig.mixer.walls = walls
        parts.append(rig.render(6000))
        assert gain_and_side(parts[-1][-1])[0] == pytest.approx(gain_at(10, occlusion), rel=1e-4)
    assert largest_step(*parts) < 0.5 / 4000


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("crowd", [0, 60])
def test_random_walks_never_jump(make_rig, seed, crowd):
    """Through walls too, with a door that swings."""
    rng = np.random.default_rng(seed)
    grid = two_rooms(4, 16) if seed % 2 else geometry.random_map(rng, 21)
    rig, places, headings = level(make_rig, grid, (10, 9)), np.array([10 + 9j, 10 + 13j]), np.array([0.0, 2.0])
    voice = rig.dc(x=10, y=13)
    for x, y in rng.uniform(0, 21, (crowd, 2)):
        rig.dc(x=x, y=y, gain=0)
    parts = [rig.render(800)[600:]]
    for step in range(240):
        headings += rng.normal(0, 0.25, 2)
        places += 0.08 * np.exp(1j * headings)
        stand(rig, places[0].real, places[0].imag)
        rig.mixer.set_position(voice, places[1].real, places[1].imag, 0)
        if step % 40 == 0:
            rig.mixer.walls[10, 4] = step // 40 % 2
        parts.append(rig.render(800))
    # All of the signal's 0.5 in 50 ms.
    assert largest_step(*parts) < 0.5 / 2400 and np.ptp(np.concatenate(parts)) > 0.02


def test_a_walk_along_a_wall_passes_from_one_door_to_the_other(make_rig):
    rig = level(make_rig, two_rooms(4, 16, thick=3), (7, 10))
    rig.dc(x=10.5, y=17)
    parts = [rig.render(800)[600:]]
    for x in np.arange(7, 14.01, 0.05):
        stand(rig, x, 10)
        parts.append(rig.render(800))
    # Each end is 2 m from a door, which is heard from 60 degrees. The far door has a small share.
    assert [gain_and_side(parts[end][-1])[1] for end in (1, -1)] == pytest.approx([-0.8, 0.8], abs=0.05)
    assert largest_step(*parts) < 0.15 / 4000


def test_a_voice_can_be_exempt(make_rig):
    rig = level(make_rig, two_rooms(), (5.5, 5.5))
    assert listen(rig, 5.5, 15.5, walls=False)[0] == pytest.approx(gain_at(10, 0), rel=1e-5)
    rig.dc()
    assert rig.settled() == pytest.approx(0.5)


def test_a_cone_is_judged_along_the_leg_that_leaves_it(make_rig):
    rig, cone = level(make_rig, two_rooms(10, thick=2), (3, 5)), (20, 40, 0.1)
    plain = listen(rig, 3, 18)[0]
    assert listen(rig, 3, 18, cone=cone, direction=(1, -1))[0] == pytest.approx(plain, rel=1e-4)
    assert rig.mixer.play("blip", x=3, y=18, cone=(20, 40, 0), direction=(-1, 1))


def test_doppler_follows_the_true_movement(make_rig):
    """The listener circles the source, and so comes nearer to the door."""
    rig, parts = level(make_rig, two_rooms(16, thick=3), (10, 5), doppler=1), []
    rig.mixer.play("sine", loop=True, x=10, y=15)
    for angle in np.arange(40) * 0.01:
        stand(rig, 10 + 10 * math.sin(angle), 15 - 10 * math.cos(angle))
        parts.append(rig.render(800)[:, 1])
    signs = np.flatnonzero(np.diff(np.concatenate(parts[8:]) > 0))
    assert RATE / 2 / np.diff(signs).mean() == pytest.approx(440, abs=0.5)


@pytest.mark.parametrize(
    ("axes", "plane", "place"),
    [
        ("z_up", None, lambda x, y, up: (x, y, up)),
        ("screen", None, lambda x, y, up: (x, y, up)),
        ("y_up", None, lambda x, y, up: (x, up, y)),
        ("y_up", "xy", lambda x, y, up: (x, y, up)),
    ],
)
@pytest.mark.parametrize("config", [{}, {"hrtf": True}, {"channels": 6}])
def test_it_is_heard_as_an_occluded_voice_beyond_the_doorway(make_rig, axes, plane, place, config):
    def at(x, y, up=0):
        return dict(zip("xyz", place(100 + 3 * x, -50 + 3 * y, 3 * up), strict=True))

    points = np.array([(6, 7), (10, 10), (10, 11), (7, 15)])
    outputs = []
    for walls in Walls(two_rooms(10), tile=3, origin=(100, -50), plane=plane), None:
        rig = make_rig(axes=axes, scale=4, **config)  # On a screen, the route is within the pan's reach.
        rig.mixer.walls = walls
        vars(rig.mixer.listener).update(at(6, 7))
        if walls:
            rig.mixer.play("sine", **at(7, 15, 2))
        else:
            rig.mixer.play("sine", **at(6 + 11 * 0.8, 7 + 11 * 0.6, 2), occlusion=geometry.bend(points))
        outputs.append(rig.render(2000))
    assert rms(outputs[0]) > 0.02 and outputs[0] == pytest.approx(outputs[1], abs=1e-5)


def house(make, grid, **config):
    rig, walls = make(world=True, axes="z_up", **config), Walls(grid, tile=1)
    esper.create_entity(walls)
    esper.create_entity(Listener(5.5, 8.5))
    return rig, walls


def test_virtual_loops_are_ranked_by_what_walls_leave(make):
    rig, walls = house(make, two_rooms(thick=2), max_voices=1)
    near, far = Sound("dc", loop=True, x=5.5, y=12.5), Sound("dc", loop=True, x=18.5, y=8.5, gain=0.3)
    esper.create_entity(near)
    esper.create_entity(far)
    assert gain_and_side(rig.frames(8)[-1]) == pytest.approx((0.3 * gain_at(13, 0), 1), rel=1e-4)
    walls[10:12, 5] = 0
    assert gain_and_side(rig.frames(12)[-1]) == pytest.approx((gain_at(4, 0), 0), abs=1e-4)


def test_what_walls_silence_takes_no_slot_and_says_why(make):
    rig, walls = house(make, two_rooms(thick=7))
    loop = Sound("dc", loop=True, x=5.5, y=18.5)
    esper.create_entity(loop)
    assert not rig.frames(2).any() and why_silent(loop) == "behind_wall"
    assert rig.mixer.play("dc", x=5.5, y=18.5) == 0 and why_silent(0) == "behind_wall"
    assert rig.mixer.play("blip", x=5.5, y=18.5, gain=1000)
    rig.frames(2)
    walls[10:17, 5] = 0
    assert rig.mixer.play("blip", x=5.5, y=18.5, gain=0)
    rise = rig.frames(9)
    assert gain_and_side(rise[-1])[0] == pytest.approx(gain_at(10, 0), rel=1e-4) and largest_step(rise) < 0.3 / 4000
    assert why_silent(loop) is None


def test_a_door_reaches_every_voice_of_a_crowd_while_nothing_moves(make_rig):
    rig, walls = house(make_rig, two_rooms(5), max_voices=512)
    for x, y in np.random.default_rng(0).uniform((1, 11), (20, 20), (400, 2)):
        esper.create_entity(Sound("dc", loop=True, x=x, y=y, gain=0.01))
    opened = rig.frames(4)[-1]
    walls[10, 5] = 1
    assert rig.frames(15)[-1].sum() < 0.5 * opened.sum()
    walls[10, 5] = 0
    assert rig.frames(15)[-1] == pytest.approx(opened, rel=1e-4)


def test_each_world_has_its_own_walls_and_snapshots_leave_them(make_rig):
    rig, walls = house(make_rig, two_rooms())
    esper.create_entity(Sound("dc", loop=True, x=5.5, y=12.5))
    rig.frames(2)
    ecs_audio.restore(ecs_audio.snapshot())
    assert [found for _, found in esper.get_component(Walls)] == [walls] and rig.mixer.walls is walls
    assert gain_and_side(rig.frames(8)[-1])[0] == pytest.approx(gain_at(4, 1), rel=1e-4)
    esper.delete_entity(esper.get_component(Walls)[0][0])
    assert gain_and_side(rig.frames(8)[-1])[0] == pytest.approx(gain_at(4, 0), rel=1e-4)


def test_a_voice_of_a_crowd_that_teleports_is_traced_at_once(make_rig):
    grid = np.zeros((90, 90))
    grid[2::4, 2::4], grid[80, 30:60] = 1, 1
    rig, rng = level(make_rig, grid, (45.5, 45.5)), np.random.default_rng(0)
    for x, y in rng.uniform(40, 50, (60, 2)):
        rig.dc(x=x, y=y, gain=0)
    voice = rig.dc(x=45.5, y=47.5)
    rig.render(800)
    stand(rig, 45.5, 45.6)
    rig.mixer.set_position(voice, 45.5, 81.6, 0)
    assert heard(rig)[0] == pytest.approx(gain_at(36, 1), rel=1e-4)


def test_the_newest_walls_are_heard_whatever_their_class(make_rig, caplog):
    class Dungeon(Walls):
        pass

    rig, _ = house(make_rig, two_rooms())
    esper.create_entity(Sound("dc", loop=True, x=5.5, y=12.5))
    esper.create_entity(Dungeon(two_rooms(thick=2), tile=1))
    assert gain_and_side(rig.frames(3)[-1])[0] == pytest.approx(gain_at(4, 2), rel=1e-4)
    assert caplog.text.count("2 entities have Walls") == 1


def test_each_player_of_a_split_screen_has_routes(make_rig):
    rig, _ = house(make_rig, np.hstack([two_rooms(), np.zeros((21, 79)), two_rooms(10)]), split_screen=True)
    esper.create_entity(Listener(106, 7))
    esper.create_entity(Sound("dc", loop=True, x=107, y=15))
    bend = geometry.bend(np.array([(6, 7), (10, 10), (10, 11), (7, 15)]))
    assert gain_and_side(rig.frames(2)[-1]) == pytest.approx((gain_at(11, bend), 0.8), rel=1e-4)


def test_observe_gives_routes_and_draws_them(make_rig, tmp_path):
    from matplotlib.image import imread

    rig, _ = house(make_rig, two_rooms(10))
    for options in {"x": 7, "y": 15}, {"x": 2, "y": 2}, {}:
        esper.create_entity(Sound("dc", loop=True, **options))
    rig.frames(1)
    routes = [source.route for source in observe().sources]
    assert routes == [((5.5, 8.5), (10, 10), (10, 11), (7, 15)), ((5.5, 8.5), (2, 2)), None]
    observe().plot(tmp_path / "level.png")
    assert (imread(tmp_path / "level.png")[..., :3].max(2) < 0.3).mean() > 0.05


@pytest.mark.parametrize("axes", ["z_up", "y_up"])
def test_a_river_that_runs_through_rock_is_heard_from_where_it_comes_out(make, axes):
    grid = np.ones((21, 21))
    grid[1:4, 1:20] = grid[1:20, 15:20] = 0  # A passage along the top, and one down the right that the river crosses.
    rig, across = make(axes=axes), "y" if axes == "z_up" else "z"
    rig.mixer.walls = Walls(grid, tile=1)
    rig.mixer.listener = Listener(x=10.5, **{across: 2.5})
    rig.dc(x=10.5, extent=(20, 0), **{across: 10.5})
    route = (10.5, 2.5), (15, 4), (15, 10.5)
    length = math.dist(*route[:2]) + math.dist(*route[1:])
    gain, side = heard(rig)
    assert gain == pytest.approx(gain_at(length, geometry.bend(route)), rel=1e-3) and side > 0.9
    np.testing.assert_allclose(observe(rig.mixer).sources[0].route, route, atol=1e-3)


def test_a_walk_past_rock_that_a_river_runs_through_has_no_click_and_no_gap(make_rig):
    grid = np.zeros((21, 31))
    grid[6:15, 8:23] = 1
    rig, parts = level(make_rig, grid, (2, 3)), []
    rig.dc(x=15.5, y=10.5, extent=(30, 0))
    rig.render(4800)
    for x in np.linspace(2, 29, 270):
        stand(rig, x, 3)
        parts.append(rig.render(800))
    assert largest_step(*parts) < 2e-3 and min(gain_and_side(part[-1])[0] for part in parts) > 0.4


def test_an_extent_that_never_leaves_the_rock_is_heard_through_it(make):
    grid = np.zeros((21, 21))
    grid[6:15] = 1
    rig = level(make, grid, (10.5, 3))
    assert listen(rig, 10.5, 8, extent=(6, 0))[0] == pytest.approx(gain_at(5, 2), rel=1e-3)


def test_a_side_scroller_needs_no_plane_and_a_game_with_depth_keeps_the_ground(make_rig):
    def levels(plane, ears):
        rig = make_rig()
        floor = np.zeros((20, 20))
        floor[10] = 1
        rig.mixer.walls = Walls(floor, tile=1, plane=plane)
        heard_at = []
        for x, y, z in ears:
            rig.mixer.listener = Listener(x=x, y=y, z=z)
            voice = rig.dc(x=10, y=15, z=z)
            heard_at.append(rig.settled().tolist())
            rig.mixer.stop(voice)
        return heard_at

    jumps_off_the_map = [(10, 5, 0), (10, -3, 0)]
    assert levels(None, jumps_off_the_map) == levels("xy", jumps_off_the_map) != levels("xz", jumps_off_the_map)
    walks_to_the_edge = [(10, 5, 3), (10, 5, 0)]
    assert levels(None, walks_to_the_edge) == levels("xz", walks_to_the_edge) != levels("xy", walks_to_the_edge)
