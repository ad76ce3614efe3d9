"""How much of a voice reaches a reverb, by its distance."""

import esper
import numpy as np
import pytest

from ecs_audio import Listener, Reverb, Zone


def response(rig, **options):
    rig.render(3000)
    rig.mixer.play(rig.add("impulse", [1.0]), **options)
    return rig.render(15_000).astype(float)


@pytest.mark.parametrize(
    ("wet", "options"),
    [(1, {}), (0.25, {"send": 4}), (0.25, {"rolloff": 0.2}), (0.6, {"max_distance": 500}), (0.25, {"rolloff": 0})],
    ids=str,
)
def test_no_sound_gets_louder_as_it_leaves(make_rig, wet, options):
    rig = make_rig()
    rig.mixer.zones = [Zone(radius=100, reverb=Reverb(0.2, wet=wet))]
    levels = [np.linalg.norm(response(rig, z=-metres, **options)) for metres in (1, 1.5, 2, 4, 8, 16, 32)]
    assert (np.diff(levels) < 1e-3 * levels[0]).all()


def test_two_players_who_share_a_voice_share_its_send(make_rig):
    rig = make_rig(world=True, split_screen=True)
    esper.create_entity(Zone(radius=100, reverb=Reverb(0.2)))
    near, far = Listener(x=-3), Listener(x=10)
    esper.create_entity(near), esper.create_entity(far)
    tails = []
    for near.active, far.active in (True, False), (False, True), (True, True):
        esper.process()
        # The cone faces the far player, and makes the two hear it equally loud.
        tails.append(np.linalg.norm(response(rig, x=0, cone=(90, 90, 40 / 47), direction=(1, 0))[1:]))
    assert tails[1] > 1.2 * tails[0] and tails[2] == pytest.approx((tails[0] + tails[1]) / 2, rel=0.02)
