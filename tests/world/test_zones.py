"""Zones, and the sends that feed their reverbs."""

import copy
import pickle
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Delay, Disabled, Listener, LowPass, Reverb, Sound, Zone
from ecs_audio_backends.engine.shared.sleep import is_asleep
from tests.support import acoustics
from tests.support.rig import CENTRE, CLICK, RATE, decibels, fit, largest_step, rms, tone

EARLY = 70  # No echo comes back sooner than this many frames.


@dataclass
class Position:
    x: float
    y: float


def room(**fields):
    """A short reverb, which is gone by the end of `tail`."""
    return Zone(**{"radius": None if "size" in fields else 10, "reverb": Reverb(0.2), **fields})


def response(rig, frames, **options):
    esper.process()
    rig.render(1500)
    rig.mixer.play(rig.add("impulse", [1.0]), **options)
    return rig.render(frames).astype(np.float64)


def tail(rig, **options):
    """What the reverbs give back of an impulse at the listener's place."""
    ears = rig.mixer.listener
    return response(rig, 24_000, **{"x": ears.x, "y": ears.y, "z": ears.z, **options})[EARLY:]


def alone(make_rig, reverb, **config):
    """The same for a listener who is deep in one Zone, in a game with no world."""
    rig = make_rig(**config)
    rig.mixer.zones = [Zone(radius=1e6, reverb=reverb)]
    return tail(rig)


def running(rig):
    """How many reverbs the engine is working on."""
    commit = rig.mixer.backend.controller.engine.commit
    return sum(not is_asleep(commit.bank.reverbs[index].effect) for index in range(commit.reverbs))


@pytest.mark.parametrize(("decay", "damping"), [(0.2, 0.3), (0.6, 0), (1.5, 0.3), (3, 0.3), (3, 1), (8, 0.6)])
def test_an_impulse_decays_in_the_time_asked_for(make_rig, decay, damping):
    rig = make_rig(world=True)
    esper.create_entity(room(reverb=Reverb(decay, damping=damping)))
    assert acoustics.decay(response(rig, int(1.5 * decay * RATE), x=1)[1:]) == pytest.approx(decay, rel=0.09)


@pytest.mark.parametrize("config", [{}, {"hrtf": True}, {"channels": 1}, {"channels": 4}, {"channels": 8}], ids=str)
def test_the_tail_has_the_power_of_wet_on_any_speakers_and_dry_is_ignored(make_rig, config):
    out = alone(make_rig, Reverb(0.4, wet=0.5, damping=0), **config)
    assert abs(decibels(np.linalg.norm(out) / 0.5)) < 2
    assert_array_equal(out, alone(make_rig, Reverb(0.4, wet=0.5, damping=0, dry=0), **config))


def test_both_paths_agree_and_the_direct_sound_is_untouched(make_rig):
    outs = []
    for compiled in (True, False):
        rig = make_rig(compiled)
        rig.mixer.zones = [room(reverb=Reverb(dry=0))]
        outs.append(response(rig, 4000, x=0, group="sfx"))
    assert_allclose(*outs, atol=1e-6)
    assert outs[0][0] == pytest.approx([CENTRE] * 2) and not outs[0][1:EARLY].any() and outs[0][EARLY:].any()


@pytest.mark.parametrize("model", ["linear", "inverse"])
def test_far_things_sound_far_and_nothing_gets_louder_as_it_leaves(make_rig, model):
    rig = make_rig(world=True)
    esper.create_entity(room())
    outs = {metres: response(rig, 24_000, z=-metres, distance_model=model) for metres in (1, 1.5, 2, 4, 8, 16, 30, 45)}
    near, far = (decibels(np.linalg.norm(outs[at][0]) / np.linalg.norm(outs[at][1:])) for at in (1, 16))
    assert near - far == pytest.approx(9.5 if model == "linear" else 12, abs=0.1)
    assert (np.diff([np.linalg.norm(out) for out in outs.values()]) < 0).all()


def test_send_scales_it_and_an_unplaced_voice_sends_only_if_told(make_rig):
    rig = make_rig(world=True)
    esper.create_entity(room())
    whole = tail(rig)
    assert_allclose(tail(rig, send=0.3), 0.3 * whole, atol=1e-6)
    assert_allclose(response(rig, 24_000, send=0.5)[EARLY:], 0.5 * whole, atol=1e-6)
    assert np.abs([tail(rig, send=0), response(rig, 24_000)[EARLY:]]).max() < 1e-7
    occluded = tail(rig, occlusion=1, at=rig.mixer.time + 1500 / RATE)
    assert np.linalg.norm(occluded) <= 0.25 * np.linalg.norm(whole) + 1e-6


def test_the_send_obeys_each_gain_above_the_voice_once(make_rig):
    rig = make_rig(world=True)
    mixer = rig.mixer
    esper.create_entity(room())
    whole = tail(rig)
    mixer.group("steps").parent = "sfx"
    mixer.group("steps").gain, mixer.group("sfx").gain, mixer.master_gain = 0.9, 0.8, 0.7
    mixer.volumes.update(steps=0.6, sfx=1.5, master=0.5)
    mixer.group("sfx").duck(0.4, fade=0), mixer.group("master").duck(0.95, fade=0)
    gain = 0.3 * 0.9 * 0.8 * 0.7 * 0.6 * 1.5 * 0.5 * 0.4 * 0.95
    assert_allclose(tail(rig, group="steps", gain=0.3), gain * whole, atol=1e-7)


@pytest.mark.parametrize("hrtf", [False, True])
def test_a_muted_group_leaks_nothing(make_rig, hrtf):
    rig = make_rig(world=True, hrtf=hrtf)
    esper.create_entity(room())
    rig.mixer.group("steps").parent, rig.mixer.group("sfx").muted = "sfx", True
    esper.create_entity(Sound("sine", loop=True, x=1, group="steps"))
    assert not rig.frames(20).any() and running(rig) == 0


def test_a_groups_effects_act_on_what_it_sends(make_rig):
    rig = make_rig(world=True)
    esper.create_entity(room())
    whole = tail(rig)
    rig.mixer.group("fx").effects = [Delay(0.1, feedback=0, wet=0.5)]
    assert_allclose(tail(rig, group="fx")[4800:], whole[4800:] + 0.5 * whole[:-4800], atol=1e-6)
    rig.mixer.group("fx").effects = [LowPass(100)]
    rig.frames(5)
    assert np.linalg.norm(tail(rig, group="fx")[900:]) < 0.1 * np.linalg.norm(whole[900:])


@pytest.mark.parametrize(
    ("axes", "shape", "place", "depth"),
    [
        ("screen", {"size": (20, 10)}, (9.9, -4.9, 0), 1),
        ("screen", {"size": (20, 10)}, (11, 0, 0), 0.75),
        ("screen", {"size": (20, 10)}, (11.2, 6.6, 0), 0.5),
        ("z_up", {"size": (20, 10)}, (0, 8, 70), 0.25),
        ("z_up", {"size": (20, 10, 2)}, (0, 0, 3), 0.5),
        ("y_up", {"size": (20, 10)}, (0, 70, -6), 0.75),
        ("y_up", {"size": (20, 10)}, (0, 0, 9), 0),
        ("y_up", {"size": (20, 2, 10)}, (0, -2, 0), 0.75),
        ("y_up", {"radius": 3}, (3, 0, 4), 0.5),
        ("y_up", {"radius": 3, "fade": 0}, (3.01, 0, 0), 0),
    ],
)
def test_a_zone_fades_outwards_from_its_edge(make_rig, axes, shape, place, depth):
    whole, rig = alone(make_rig, Reverb(0.2)), make_rig(world=True, axes=axes)
    esper.create_entity(room(x=100, y=200, z=300, **{"fade": 4, **shape}))
    esper.create_entity(Listener(*np.add(place, (100, 200, 300))))
    assert_allclose(tail(rig), depth * whole, atol=1e-6)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_that_overlap_the_smaller_wins(make_rig, order):
    large, small = Reverb(0.2, wet=1), Reverb(0.25, damping=1)
    tails, rig = [alone(make_rig, reverb) for reverb in (large, small)], make_rig(world=True)
    for zone in [room(size=(100, 100), reverb=large), room(radius=2, fade=4, reverb=small)][::order]:
        esper.create_entity(zone)
    esper.create_entity(ears := Listener())
    for ears.x, share in [(0, 1), (3, 0.75), (7, 0)]:
        assert_allclose(tail(rig), (1 - share) * tails[0] + share * tails[1], atol=1e-6)
        rig.render(RATE)


@pytest.mark.parametrize("leave", ["delete", "disable"])
def test_a_tail_rings_out_after_its_zone_has_gone_and_then_costs_nothing(make_rig, leave):
    whole, rig = alone(make_rig, Reverb(0.5)), make_rig(world=True)
    entity = esper.create_entity(room(reverb=Reverb(0.5)))
    response(rig, EARLY, x=0)
    if leave == "delete":
        esper.delete_entity(entity)
    else:
        esper.add_component(entity, Disabled())
    assert_allclose(rig.frames(20), whole[:16_000], atol=1e-7)
    rig.render(2 * RATE)
    assert not tail(rig).any() and running(rig) == 0


def test_a_tail_stays_behind_in_the_zone_that_the_listener_has_left(make_rig):
    whole, rig = alone(make_rig, Reverb(1)), make_rig(world=True)
    esper.create_entity(room(reverb=Reverb(1)))
    response(rig, EARLY, x=0)
    rig.mixer.listener.x = 20
    left, right = rig.frames(20)[2400:].T
    assert np.hypot(rms(left), rms(right)) == pytest.approx(2**0.5 * rms(whole[2400:16_000]), rel=0.25)
    assert rms(left) > 2 * rms(right)


def test_a_zone_follows_its_entity_and_its_own_fields(make_rig):
    whole, rig = alone(make_rig, Reverb(0.2)), make_rig(world=True, position=Position, axes="z_up")
    zone, place = room(radius=1, fade=2), Position(50, 0)
    entity = esper.create_entity(zone, place)
    esper.create_entity(room(x=500))
    for change, depth in [
        (lambda: None, 0),
        (lambda: setattr(place, "x", 2), 0.5),
        (lambda: setattr(zone, "size", (3, 3)), 0.75),
        (lambda: setattr(zone.reverb, "wet", 0.5), 1.5),
        (lambda: setattr(place, "x", float("nan")), 0),
        (lambda: esper.remove_component(entity, Position), 2),
        (lambda: setattr(zone, "reverb", Reverb(0.2)), 1),
        (lambda: setattr(zone, "y", 9), 0),
    ]:
        change()
        assert_allclose(tail(rig), depth * whole, atol=1e-6)


def test_an_edit_reaches_the_tail_that_is_ringing(make_rig):
    rig, reverb = make_rig(world=True), Reverb(10)
    esper.create_entity(room(reverb=reverb))
    response(rig, 4800, x=0)
    reverb.decay = 0.5
    assert acoustics.decay(rig.frames(60)[4800:]) == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_running_through_a_thousand_zones_never_clicks_and_runs_only_a_few(make_rig, seed):
    rig, random, parts, most = make_rig(world=True), np.random.default_rng(seed), [], 0
    for index in range(1000):
        reverb = Reverb(random.uniform(0.2, 4), wet=random.uniform(0, 0.3))
        esper.create_entity(room(x=3 * index, radius=random.uniform(0.5, 3), fade=random.choice([0, 5]), reverb=reverb))
    esper.create_entity(ears := Listener())
    rig.mixer.play(rig.add("hum", tone(50, level=0.3)), loop=True, send=1, fade_in=0.1)
    for _ in range(150):
        ears.x += random.choice([0, 0.3, 2, 40])
        parts.append(rig.frame())
        most = max(most, running(rig))
    assert most == 8 and largest_step(*parts) < CLICK and fit(parts[-1][:, 0], 50)[1] > -60
    for _ in range(3):
        rig.frame(4 * RATE)
    assert running(rig) <= 4


def test_in_split_screen_only_the_player_who_is_inside_hears_the_room(make_rig):
    whole, rig = alone(make_rig, Reverb(0.2)), make_rig(world=True, split_screen=True)
    esper.create_entity(Listener(x=-30)), esper.create_entity(Listener(x=30)), esper.create_entity(room(x=30))
    assert not tail(rig, x=-30).any()
    assert_allclose(tail(rig, x=30), whole, atol=1e-6)


def test_each_world_has_its_own_zones(make_rig):
    whole, rig = alone(make_rig, Reverb(0.2)), make_rig(world=True)
    esper.create_entity(room())
    esper.process()
    esper.switch_world("field")
    ecs_audio.install(rig.mixer)
    assert not tail(rig).any() and not tail(rig).any()
    esper.switch_world("default")
    assert_allclose(tail(rig), whole, atol=1e-6)


def test_snapshots_leave_zones_alone(make_rig):
    rig = make_rig(world=True)
    empty = ecs_audio.snapshot()
    zone = room()
    entity = esper.create_entity(zone)
    assert ecs_audio.snapshot() == empty
    esper.add_component(entity, Sound("sine", playing=False))
    saved, whole = ecs_audio.snapshot(), tail(rig)
    for snapshot in (saved, empty):
        ecs_audio.restore(snapshot)
        assert_allclose(tail(rig), whole, atol=1e-6)
        assert esper.get_component(Zone) == [(entity, zone)]


def test_subclasses_and_copies_are_heard(make_rig):
    @dataclass(kw_only=True, eq=False)
    class Cave(Zone):
        name: str = "cave"

    whole, rig = alone(make_rig, Reverb(0.2)), make_rig(world=True)
    for zone in (Cave(radius=1, reverb=Reverb(0.2)), copy.copy(room()), pickle.loads(pickle.dumps(room()))):
        entity = esper.create_entity(zone)
        assert_allclose(tail(rig), whole, atol=1e-6)
        esper.delete_entity(entity)


def test_a_bad_zone_is_refused_and_a_bad_write_changes_nothing(make_rig):
    for fields in [{}, {"radius": 1, "size": (1, 1)}, {"radius": -1}, {"size": (1,)}, {"size": (1, float("nan"))}]:
        with pytest.raises(ValueError, match=r"size|radius"):
            Zone(**fields)
    zone = Zone(size=np.array([1, 2]))
    for name, value in [("size", None), ("fade", -1), ("x", "left"), ("reverb", LowPass(100))]:
        with pytest.raises(ValueError, match=name):
            setattr(zone, name, value)
    with pytest.raises(AttributeError, match="width"):
        zone.width = 3
    with pytest.raises(TypeError, match="Zones"):
        make_rig().mixer.zones = [zone, Reverb()]
    assert repr(zone) == repr(Zone(size=(1, 2)))
