"""Every way in which a world changes under the mixer."""

from dataclasses import dataclass
from types import SimpleNamespace

import esper
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import AudioProcessor, Disabled, Listener, OfflineBackend, Sound, audience
from ecs_audio.world import esper_private
from tests.support.rig import RATE, TEN_MS, Rig, at_sides, ramp


def delete_the_world(entity):
    esper.switch_world("next")
    esper.delete_world("default")


def replace_the_world(entity):
    delete_the_world(entity)
    esper.switch_world("default")


REMOVALS = {
    "deferred": esper.delete_entity,
    "immediate": lambda entity: esper.delete_entity(entity, immediate=True),
    "component": lambda entity: esper.remove_component(entity, Sound),
    "replaced": lambda entity: esper.add_component(entity, Sound("dc", playing=False)),
    "cleared": lambda entity: esper.clear_database(),
    "id reused": lambda entity: (esper.clear_database(), esper.create_entity(Sound("dc", gain=0))),
    "disabled": lambda entity: esper.add_component(entity, Disabled()),
    "processor": lambda entity: esper.remove_processor(AudioProcessor),
    "world": delete_the_world,
    "world replaced": replace_the_world,
}


@pytest.mark.parametrize("pass_runs", [True, False])
@pytest.mark.parametrize("removal", REMOVALS)
def test_a_voice_never_outlives_its_entity(world, removal, pass_runs):
    sound = Sound("dc", loop=True)
    entity = esper.create_entity(sound)
    world.frame()
    handle, kept = sound.voice, esper.get_processor(AudioProcessor)
    REMOVALS[removal](entity)
    if pass_runs:
        ecs_audio.run_pass()
    assert not world.render(800)[TEN_MS:].any() and not world.mixer.playing(handle) and kept


def test_a_processor_that_is_added_again_works_again(world):
    esper.create_entity(Sound("dc", loop=True))
    processor = esper.get_processor(AudioProcessor)
    esper.remove_processor(AudioProcessor)
    assert not world.frame().any()
    esper.add_processor(processor)
    assert (world.frame() == 0.5).all()


def test_a_sound_added_to_an_entity_that_has_gone_harms_no_other(world):
    esper.create_entity(Sound("dc", loop=True))
    with pytest.raises(KeyError):
        esper.add_component(99, Sound("dc"))
    assert (world.frame() == 0.5).all()


def test_a_paused_world_sounds_on(world):
    esper.create_entity(Sound("dc", loop=True))
    world.frame()
    assert all((world.render(4800) == 0.5).all() for _ in range(6))


def test_a_world_that_is_left_is_held_while_music_carries_on(world):
    sound = Sound("ramp", stereo=True, right=0)
    esper.create_entity(sound)
    world.mixer.music.play("dc", fade=0, stereo=True, left=0)
    world.frame()
    esper.switch_world("menu")
    ecs_audio.install(world.mixer)
    esper.create_entity(Sound("dc", loop=True, stereo=True, left=0, gain=0.5))
    out = world.frames(30)
    assert out[10_000, 0] > 0 and not out[12_000 + TEN_MS :, 0].any() and (out[:, 1] == 0.75).all()
    held_at = round(world.mixer.tell(sound.voice) * RATE)
    esper.switch_world("default")
    out = world.frames(30)
    assert_array_equal(out[TEN_MS:, 0], ramp(RATE)[held_at + TEN_MS : held_at + 24_000])
    assert out[-1, 1] == 0.5


def test_a_switch_inside_process_leaves_both_worlds_alone(world):
    class Switcher(esper.Processor):
        def process(self, dt):
            esper.switch_world("other")

    sound = Sound("dc", loop=True)
    esper.create_entity(sound)
    world.frame()
    esper.switch_world("other")
    stranger = Sound("dc", loop=True)
    esper.create_entity(stranger)
    esper.switch_world("default")
    esper.add_processor(Switcher())
    assert (world.frame() == 0.5).all() and sound.voice > 0 == stranger.voice


def test_esper_still_keeps_what_we_peek_at():
    entity = esper.create_entity("component")
    identity, epoch = esper_private.identity(entity), esper_private.epoch()
    assert esper_private.components(esper_private.holders(str), str) == ["component"] and esper_private.epoch() is epoch
    esper.delete_entity(entity)
    assert esper_private.dying() == {entity} and esper_private.identity(entity) is identity is not None
    esper.clear_database()
    assert esper.create_entity() == entity and esper_private.identity(entity) is not identity
    assert esper_private.epoch() is not epoch and not esper_private.holders(str)


@dataclass
class Position:
    x: float
    y: float


@dataclass
class Renderable:
    rect: SimpleNamespace


def move_position(component, x):
    component.x = x


def move_rect(component, x):
    component.rect.center = (x, 0)


@pytest.mark.parametrize(
    ("spec", "at", "move"),
    [
        (Position, lambda x: Position(x, 0), move_position),
        ((Renderable, "rect.center"), lambda x: Renderable(SimpleNamespace(center=(x, 0))), move_rect),
    ],
)
def test_sounds_and_the_listener_follow_the_games_component(make, caplog, spec, at, move):
    world = make(world=True, position=spec)
    source, ears, broken = at(100), at(74.5), at(0)
    move(broken, None)
    entity = esper.create_entity(Sound("dc", loop=True), source)
    esper.create_entity(Listener(x=-999), ears)
    esper.create_entity(Sound("dc", loop=True), broken)
    assert_allclose(world.frame()[0], at_sides(0, 0.25), atol=1e-6)
    move(ears, 101)
    assert_allclose(world.frames(2)[-1], at_sides(0.5, 0), atol=1e-6)
    move(source, 102)
    esper.create_entity(Sound("dc", loop=True, x=100, gain=0.5))
    assert_allclose(world.frames(3)[-1], at_sides(0.25, 0.5), atol=1e-6)
    esper.add_component(entity, at(126.5))
    assert_allclose(world.frames(4)[-1], at_sides(0.25, 0.25), atol=1e-6)
    assert len(caplog.records) == 1 and "entity 3" in caplog.text


def test_with_no_listener_the_ears_are_at_the_origin(make):
    world = make(world=True, position=Position)
    esper.create_entity(Sound("dc"), Position(1, 0))
    assert_allclose(world.frames(3)[-1], at_sides(0, 0.5), atol=1e-6)


def test_among_several_listeners_a_stable_one_wins(world, caplog):
    esper.create_entity(Sound("dc", loop=True, spatial=True))
    late, first = Listener(x=-1, active=False), Listener(x=1)
    entities = [esper.create_entity(ears) for ears in (late, first)]
    world.frame()
    late.active = True
    assert_allclose(world.frames(5)[-1], at_sides(0.5, 0), atol=1e-6)
    esper.delete_entity(entities[1])
    assert_allclose(world.frames(5)[-1], at_sides(0, 0.5), atol=1e-6)
    esper.add_component(entities[0], Disabled())
    assert_allclose(world.frames(5)[-1], at_sides(0, 0.5), atol=1e-6)
    assert len(caplog.records) == 1


@pytest.mark.parametrize("installed", [False, True])
def test_audience(make_rig, installed):
    if installed:
        make_rig(world=True)
    far, near, elsewhere, _deaf, gone = (
        esper.create_entity(ears)
        for ears in (
            Listener(x=9, bucket=1),
            Listener(y=2, bucket=1),
            Listener(bucket="cave"),
            Listener(active=False),
            Listener(),
        )
    )
    esper.delete_entity(gone)
    assert audience((0, 0), 9) == [elsewhere, near, far] and audience(np.zeros(3), 5, bucket=1) == [near]
    assert audience(far, 20) == [far, near] and audience(far, 20, bucket=False) == [far, elsewhere, near]
    assert audience(far, 20, False, limit=1, include_self=False) == [elsewhere] and audience(far, 20, bucket=0) == []
    with pytest.raises(ValueError, match="limit"):
        audience(far, 20, limit=-1)
    assert audience(99, 20) == []
    for arguments in [((0, 0), float("nan")), ((0,), 1), (esper.create_entity(), 1)]:
        with pytest.raises(ValueError):
            audience(*arguments)


class WorldsAgainstAModel(RuleBasedStateMachine):
    """Each Sound is a DC loop with a gain of its own, so the output shows exactly which ones sound."""

    def __init__(self):
        super().__init__()
        self.rig = Rig(ecs_audio.install(backend=OfflineBackend(), limiter=False, max_voices=256))
        self.worlds = {"default": {}}  # World -> entity -> its Sound, or None, and whether it is disabled.
        self.made = []

    @property
    def entities(self):
        return self.worlds[esper.current_world]

    def pick(self, data):
        return data.draw(st.sampled_from(sorted(self.entities)))

    def new_sound(self, data):
        if self.made and data.draw(st.integers(0, 4)) == 0:
            return data.draw(st.sampled_from(self.made))
        self.made.append(Sound("dc", loop=True, gain=len(self.made) + 1))
        return self.made[-1]

    @rule(data=st.data())
    def spawn(self, data):
        sound = self.new_sound(data)
        self.entities[esper.create_entity(sound)] = SimpleNamespace(sound=sound, disabled=False)

    @precondition(lambda self: self.entities)
    @rule(data=st.data(), immediate=st.booleans())
    def delete(self, data, immediate):
        entity = self.pick(data)
        esper.delete_entity(entity, immediate)
        del self.entities[entity]

    @precondition(lambda self: self.entities)
    @rule(data=st.data(), action=st.sampled_from(["replace", "remove", "toggle disabled", "toggle playing", "replay"]))
    def change(self, data, action):
        entity = self.pick(data)
        state = self.entities[entity]
        if action == "replace":
            state.sound = self.new_sound(data)
            esper.add_component(entity, state.sound)
        elif action == "toggle disabled":
            state.disabled = not state.disabled
            esper.add_component(entity, Disabled()) if state.disabled else esper.remove_component(entity, Disabled)
        elif state.sound and action == "remove":
            state.sound = esper.remove_component(entity, Sound) and None
        elif state.sound and action == "replay":
            state.sound.voice = 0
        elif state.sound:
            state.sound.playing = not state.sound.playing

    @rule()
    def clear(self):
        esper.clear_database()
        self.entities.clear()

    @rule(name=st.sampled_from(["default", "cave", "menu"]), deletes=st.booleans())
    def switch(self, name, deletes):
        left = esper.current_world
        esper.switch_world(name)
        if name not in self.worlds:
            self.worlds[name] = {}
            ecs_audio.install(self.rig.mixer)
        if deletes and left != name:
            esper.delete_world(left)
            del self.worlds[left]

    @rule(index=st.integers(0, 3))
    def run_part_of_a_frame(self, index):
        [ecs_audio.run_pass, esper.process, lambda: self.rig.render(100), self.rig.mixer.stop_all][index]()

    @rule()
    def save_and_load(self):
        saved = ecs_audio.snapshot(positions=True)
        assert all(old == new for old, new in ecs_audio.restore(saved).items())
        for entity, state in self.entities.items():
            state.sound = esper.try_component(entity, Sound)

    @rule()
    def listen(self):
        self.rig.frame(RATE // 3)
        states = self.entities.values()
        expected = sorted(s.sound.gain for s in states if s.sound and s.sound.playing and not s.disabled)
        assert self.rig.frame()[-1, 0] == sum(expected) / 2
        assert sorted(voice.gain for voice in self.rig.mixer.voice_list() if not voice.paused) == expected

    def teardown(self):
        try:
            self.listen()
            esper.switch_world("last")
            for name in self.worlds:
                esper.delete_world(name)
            assert self.rig.mixer.update(0) == 0 and all(sound.voice == 0 for sound in self.made)
        finally:
            self.rig.mixer.destroy()
            esper.switch_world("default")
            esper.clear_database()


TestWorlds = WorldsAgainstAModel.TestCase
TestWorlds.settings = settings(max_examples=120, stateful_step_count=40, deadline=None, derandomize=True, database=None)


def test_each_world_is_heard_from_its_own_ears(world):
    esper.create_entity(Listener(x=25.5))
    esper.create_entity(Sound("dc", loop=True, spatial=True))
    world.frame()
    esper.switch_world("menu")
    ecs_audio.install(world.mixer)
    esper.create_entity(Listener(x=-1))
    esper.create_entity(Sound("dc", loop=True, spatial=True))
    out = world.frames(30)
    assert_allclose(out[:9000], np.tile(at_sides(0.25, 0.5), (9000, 1)), atol=1e-6)
    esper.switch_world("default")
    assert_allclose(world.render(1000)[TEN_MS:, 0], at_sides(0.25, 0.5)[0], atol=1e-6)


def test_a_hud_world_that_runs_in_turn_leaves_the_ears_alone(world):
    esper.create_entity(Listener(x=25.5))
    world.frame()
    world.dc(spatial=True)
    esper.switch_world("hud")
    ecs_audio.install(world.mixer)
    for _ in range(30):
        esper.switch_world("default")
        esper.process()
        esper.switch_world("hud")
        assert_allclose(world.frame(), np.tile(at_sides(0.25, 0), (800, 1)), atol=1e-6)


def test_a_world_that_was_left_gives_up_its_slots_and_comes_back_in_step(make):
    world = make(world=True, max_voices=2)
    sounds = [Sound("ramp", loop=True, x=x) for x in (1, 2)]
    for sound in sounds:
        esper.create_entity(sound)
    world.frame()
    esper.switch_world("menu")
    ecs_audio.install(world.mixer)
    world.frames(20)
    held_at, click = world.mixer.tell(sounds[0].voice), world.dc()
    assert (world.frames(9) == 0.5).all()
    world.mixer.stop(click)
    esper.switch_world("default")
    world.render(800)
    assert [world.mixer.tell(sound.voice) for sound in sounds] == pytest.approx([held_at + 1 / 60] * 2)


def test_a_voice_with_a_stop_to_come_goes_with_its_world(world):
    world.mixer.stop(ecs_audio.play_one_shot(esper.create_entity(), "dc"), at=8)
    delete_the_world(None)
    assert not world.render(800).any()


def test_stereo_wins_over_a_followed_place_and_each_vector_has_its_own_length(make):
    world = make(world=True, position=(Renderable, "rect"))
    esper.create_entity(Listener())
    esper.create_entity(Sound("dc", stereo=True, right=0), Renderable((10, 0)))
    esper.create_entity(Sound("dc"), Renderable((0, 0, 25.5)))
    assert_allclose(world.frame()[0], np.array([0.5, 0]) + 0.25 * 0.5**0.5, atol=1e-6)
