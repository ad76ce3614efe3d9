"""Who is heard when the pool is full, or a key is at its limit."""

import gc
import random
import weakref
from dataclasses import dataclass

import esper
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ecs_audio
from ecs_audio import Audio, Limit, Listener, OfflineBackend, Sound, observe, why_silent
from tests.support.rig import CENTRE, FAR_EAR, NEAR_EAR, RATE, TEN_MS, at_sides, ramp, tone


def spawn(clip="dc", **options):
    sound = Sound(clip, **options)
    esper.create_entity(sound)
    return sound


def has_slot(mixer, handle):
    return mixer.playing(handle) and not mixer.virtual(handle)


@dataclass
class Model:
    """A voice, with its loudness worked out here."""

    handle: int
    loop: bool
    priority: int
    gain: float
    x: float
    group: str
    paused: bool = False

    def loudness(self, ears, gains):
        return self.gain * gains[self.group] * min(1, max(0, 1 - (abs(self.x - ears) - 1) / 49))


@pytest.mark.parametrize(("seed", "compiled"), [*((seed, True) for seed in range(150)), (150, False)])
def test_nothing_waits_while_a_voice_that_should_give_way_is_sounding_and_nothing_flaps(make_rig, seed, compiled):
    chance = random.Random(seed)
    rig = make_rig(compiled, max_voices=chance.randrange(1, 9))
    mixer, voices, gains, muted = rig.mixer, [], {"a": 1.0, "b": 1.0}, set()
    rig.add("long", np.full(10 * RATE, 0.1))

    def loudness(voice):
        return voice.loudness(mixer.listener.x, gains)

    def is_idle(voice):
        return voice.paused or voice.group in muted

    def gives_way(holder, newcomer):
        if holder.priority != newcomer.priority:
            return holder.priority < newcomer.priority
        as_loud = holder.loop and not newcomer.loop and loudness(newcomer) >= loudness(holder)
        stands_idle = is_idle(holder) and (holder.loop or not is_idle(newcomer))
        return loudness(newcomer) >= 1e-3 and (loudness(newcomer) >= 2 * loudness(holder) or as_loud or stands_idle)

    def holders():
        return [voice for voice in voices if has_slot(mixer, voice.handle)]

    for _ in range(120):
        voices[:] = [voice for voice in voices if mixer.playing(voice.handle)]
        action, group = chance.random(), chance.choice("ab")
        if action < 0.5 or not voices:
            new = Model(0, chance.random() < 0.6, chance.choice([0, 0, 1]), 10 ** chance.uniform(-3, 0), 0, group)
            new.x, before = mixer.listener.x + chance.uniform(-49, 49), holders()
            may_go = [voice for voice in before if gives_way(voice, new)]
            new.handle = mixer.play("long", loop=new.loop, priority=new.priority, gain=new.gain, x=new.x, group=group)
            assert bool(new.handle) == (len(before) < mixer.max_voices or bool(may_go))
            if len(before) == mixer.max_voices and has_slot(mixer, new.handle):
                victim = min(may_go, key=lambda voice: (voice.priority, loudness(voice)))
                idle = [voice for voice in before if is_idle(voice) and gives_way(voice, victim)]
                if not is_idle(victim) and idle and min(idle, key=loudness) in may_go:
                    victim = min(idle, key=loudness)
                assert not has_slot(mixer, victim.handle)
                assert mixer.playing(victim.handle) == (victim.loop or is_idle(victim))
            voices.append(new)
        else:
            voice = chance.choice(voices)
            if action < 0.6:
                mixer.stop(voice.handle)
            elif action < 0.7:
                voice.gain = 10 ** chance.uniform(-3, 0)
                mixer.set_gain(voice.handle, voice.gain)
            elif action < 0.8:
                voice.paused = not voice.paused
                (mixer.pause if voice.paused else mixer.resume)(voice.handle)
            elif action < 0.9:
                mixer.listener.x = chance.uniform(-30, 30)
            elif action < 0.95:
                gains[group] = chance.uniform(0.05, 2)
                mixer.set_group_gain(group, gains[group])
            else:
                muted ^= {group}
                mixer.set_group_muted(group, group in muted)
        rig.render(64)
        heard = holders()
        for voice in voices:
            if mixer.virtual(voice.handle):
                assert len(heard) == mixer.max_voices
                rivals = [other for other in heard if not is_idle(voice) or other.priority != voice.priority]
                assert not any(gives_way(other, voice) for other in rivals)
        rig.render(64), rig.render(64)
        assert holders() == heard


def test_a_loop_that_is_heard_does_not_dip_while_a_paused_one_can_give_way(make):
    rig = make(max_voices=2)
    quiet, paused = rig.dc(gain=0.1), rig.dc()
    rig.mixer.pause(paused)
    rig.render(TEN_MS)
    assert rig.mixer.play("dc")
    assert_allclose(rig.render(TEN_MS), 0.55, atol=1e-6)
    assert (rig.mixer.virtual(quiet), rig.mixer.virtual(paused)) == (False, True)


@pytest.mark.parametrize("way", ["hold", "group", "world"])
def test_a_click_is_heard_when_paused_one_shots_have_every_slot_and_they_all_go_on_later(make, way):
    world = make(world=True, max_voices=3)
    mixer = world.mixer
    shots = [spawn("ramp", group="sfx", gain=0.25) for _ in range(3)]
    world.frames(6)
    hold = mixer.hold() if way == "hold" else None
    if way == "group":
        mixer.pause_group("sfx")
    if way == "world":
        esper.switch_world("menu")
    world.frames(20)
    at = mixer.tell(shots[0].voice)

    assert mixer.play("blip", group="ui")
    assert (world.frame()[:100] == 0.5).all()
    world.frames(3)
    esper.switch_world("default")
    mixer.resume_group("sfx")
    if hold:
        hold.release()
    assert_allclose(world.frames(6)[-1], 3 * 0.25 * (at + 0.1), atol=1e-3)


def test_a_paused_one_shot_that_its_key_replaces_has_ended(rig):
    rig.mixer.set_limit("k", Limit(voices=1, replace=True))
    old = rig.mixer.play("dc", key="k")
    rig.mixer.pause(old)
    assert rig.mixer.play("dc", key="k") and not rig.mixer.playing(old)


def test_one_shots_that_are_played_into_a_paused_group_do_not_pile_up(make):
    rig = make(max_voices=3)
    rig.mixer.pause_group("sfx")
    assert sum(bool(rig.mixer.play("dc", group="sfx")) for _ in range(20)) == 3


def test_near_shots_and_a_click_under_a_hold_are_heard_over_faint_loops(make_rig):
    world = make_rig(world=True)
    loops = [spawn(loop=True, x=45.0) for _ in range(300)]
    world.frame()
    assert all(world.mixer.play("sine", x=2.0) for _ in range(48))
    with world.mixer.hold():
        assert world.mixer.play("dc", group="ui", gain=0.05)
        assert_allclose(world.frame()[-1], [0.025, 0.025])
    assert all(world.mixer.playing(loop.voice) for loop in loops)


def test_a_faint_loop_gives_way_before_an_older_loud_one(make):
    world = make(world=True, max_voices=3)
    rain = world.dc()
    faint = [spawn(loop=True, x=x) for x in (45, 44)]
    world.frame()
    assert world.mixer.play("blip", priority=1)
    assert [has_slot(world.mixer, handle) for handle in (rain, faint[0].voice, faint[1].voice)] == [True, False, True]


@pytest.mark.parametrize(("replace", "heard"), [(None, 20), (True, 20), (False, 0)])
def test_a_far_enemys_steps_do_not_use_up_the_players_cooldown(rig, replace, heard):
    rig.mixer.set_limit("step", Limit(cooldown=0.1, replace=replace))
    steps = 0
    for _ in range(20):
        assert rig.mixer.play("blip", key="step", x=48)
        steps += bool(rig.mixer.play("blip", key="step", x=1))
        assert not rig.mixer.play("blip", key="step", x=1)
        rig.render(RATE // 8)
    assert steps == heard


def test_a_near_torch_takes_its_keys_place_from_a_far_one(make):
    world = make(world=True, catalogue={"torch": {"path": "dc", "loop": True, "max_concurrent": 2}})
    far = [spawn("torch", x=-44.0) for _ in range(2)]
    world.frame()
    near = spawn("torch", x=1.0)
    assert_allclose(world.frames(2)[-1], at_sides(0.5 * 6 / 49, 0.5), atol=1e-6)
    near.playing = False
    assert_allclose(world.frames(5)[-1], at_sides(6 / 49, 0), atol=1e-6)
    assert all(why_silent(torch) is None for torch in far)


def test_a_gun_that_replaces_fires_every_shot_but_spares_a_higher_priority(make):
    rig = make(catalogue={"gun": {"path": "dc", "max_concurrent": 4, "replace": True}})
    shots = [rig.mixer.play("gun", priority=1)]
    for _ in range(10):
        shots.append(rig.mixer.play("gun"))
        rig.render(RATE // 12)
    assert all(shots) and [voice.handle for voice in rig.mixer.voice_list()] == [shots[0], *shots[-3:]]


def test_a_voice_with_two_keys_needs_room_under_both(make_rig):
    rig = make_rig(catalogue={"gun": {"path": "dc", "max_concurrent": 1, "replace": True}})
    rig.mixer.set_limit("weapons", Limit(1))
    gun, sword = rig.mixer.play("gun"), rig.mixer.play("dc", key="weapons")
    assert not rig.mixer.play("gun", key="weapons") and rig.mixer.playing(gun)
    assert rig.mixer.play("gun", key="weapons", gain=2) and not (rig.mixer.playing(gun) or rig.mixer.playing(sword))


def test_a_limit_counts_the_voices_that_were_playing_before_it(rig):
    rig.dc(key="k")
    rig.mixer.set_limit("k", Limit(1))
    assert not rig.dc(key="k") and rig.mixer.last_refusal == "key_limit"


def test_a_fading_gain_counts_at_its_higher_end(make):
    rig = make(max_voices=1)
    handle = rig.mixer.play("dc", group="g")
    rig.mixer.set_gain(handle, 0.01, fade=0.05)
    rig.mixer.set_group_gain("g", 0.1, fade=0.1)
    for gain, admitted in [(1, False), (0.015, False), (0.003, True)]:
        assert bool(rig.mixer.play("dc", gain=gain)) == admitted
        rig.render(3000), rig.render(0)


def test_a_request_is_judged_from_where_the_ears_are_now(world):
    ears = Listener(x=900)
    esper.create_entity(ears)
    assert world.mixer.play("blip", x=901)
    assert_allclose(world.render(200)[0], at_sides(0, 0.5), rtol=1e-6)
    ears.x = -900
    assert world.mixer.play("blip", x=-901) and world.mixer.listener.x == -900
    assert_allclose(world.render(200)[0], at_sides(0.5, 0), rtol=1e-6)


def test_worlds_that_are_processed_in_turn_are_each_heard_from_their_own_listener(world):
    for name, x, side in [("default", 1000, -1), ("other", -1000, 1)]:
        esper.switch_world(name)
        if name == "other":
            ecs_audio.install(world.mixer)
        esper.create_entity(Listener(x=x))
        spawn(loop=True, x=x + side, gain=0.5)
        world.dc(x=x + side, gain=0.25)
    for _ in range(30):
        esper.switch_world("default")
        esper.process()
        esper.switch_world("other")
        assert_allclose(world.frame(), 0.375 * (NEAR_EAR + FAR_EAR), rtol=1e-6)


@pytest.mark.parametrize("speech", ["an empty feed", "a far loop", "a slider at 0", "heard"])
def test_a_group_is_ducked_only_under_what_can_be_heard(rig, speech):
    mixer = rig.mixer
    rig.dc(group="music", stereo=True, right=0)
    mixer.group("music").duck_under("speech", gain=0.5, fade=0)
    clip = mixer.open_feed("chat", RATE) if speech == "an empty feed" else "dc"
    mixer.play(clip, loop=True, group="speech", x=900 if speech == "a far loop" else 1)
    mixer.volumes["speech"] = float(speech != "a slider at 0")
    rig.render(800)
    assert rig.settled()[0] == pytest.approx(0.25 + 0.5 * FAR_EAR if speech == "heard" else 0.5)


def test_setters_multiply_a_catalogues_values_and_the_variance(make):
    rig = make(catalogue={"soft": {"path": "dc", "gain": 0.25, "pitch": 2, "pitch_variance": 0.1}}, seed=1)
    handle = rig.mixer.play("soft", loop=True)
    drawn = rig.mixer.voice_list()[0].pitch
    rig.mixer.set_gain(handle, 1)
    rig.mixer.set_pitch(handle, 0.5)
    assert rig.settled()[0] == pytest.approx(0.125) and rig.mixer.voice_list()[0].pitch == drawn / 2 != 1
    assert rig.mixer.tell(handle) == pytest.approx(3000 * drawn / 2 / RATE)


def test_a_written_priority_outlasts_a_visit_to_another_world(make):
    world = make(world=True, max_voices=1)
    sound = spawn(loop=True)
    world.frame()
    sound.priority = 10
    world.frame()
    esper.switch_world("menu")
    world.render(RATE), world.render(800)
    esper.switch_world("default")
    world.frame()
    assert not world.mixer.play("dc", priority=5) and has_slot(world.mixer, sound.voice)


def test_a_loop_that_is_displaced_in_a_hold_waits_for_its_end(make):
    world = make(world=True, max_voices=1)
    spawn("ramp", loop=True)
    world.frame()
    with world.mixer.hold():
        assert world.mixer.play("blip", group="ui")
        assert not world.frames(10)[TEN_MS:].any()
    assert_array_equal(world.frame()[TEN_MS:, 0], ramp(RATE)[800 + TEN_MS : 1600])


@pytest.mark.parametrize("hush", [lambda mixer, handle: mixer.set_gain(handle, 0, fade=0.01), Audio.pause])
def test_what_was_done_through_the_handle_outlasts_a_trip_out_of_range(world, hush):
    sound = spawn(loop=True, x=1)
    world.frame()
    hush(world.mixer, sound.voice)
    sound.x = 99
    world.frames(2)
    sound.x = 1
    assert not world.frames(6).any() and world.mixer.sounding() == 1


def test_a_fade_in_runs_while_a_loop_is_out_of_range(world):
    sound = spawn(loop=True, x=99, fade_in=10)
    world.frames(15)
    sound.x = 1
    assert world.frames(6)[-1, 1] == pytest.approx(NEAR_EAR * 0.5 * 0.35 / 10, rel=1e-3)


def test_a_virtual_loop_is_saved_within_its_clip_and_ends_with_its_lap(world):
    sound = spawn(loop=True, x=99)
    world.frames(5, RATE // 2)
    assert ecs_audio.snapshot(positions=True)["entities"][0]["sound"][0]["position"] == 0.5
    sound.loop = False
    world.frames(5, RATE // 10 - 1)
    world.frame(10)
    assert sound.voice > 0
    world.frame()
    assert sound.voice < 0


def test_a_virtual_loop_ends_with_its_fade_and_calls_on_end(make):
    rig, ended = make(max_voices=1), []
    loop = rig.mixer.play("dc", ended.append, loop=True)
    rig.dc(priority=1)
    rig.mixer.stop(loop, fade_out=0.1)
    rig.render(4799), rig.render(1)
    assert rig.mixer.virtual(loop) and not ended
    rig.render(1)
    assert ended == [loop]


@pytest.mark.parametrize("virtual", ["leader", "follower"])
def test_a_join_holds_though_one_of_its_voices_is_virtual(make, virtual):
    rig = make(max_voices=2)
    leader = rig.mixer.play("dc", loop=True, gain=0, priority=(virtual == "follower" and 1) or 0)
    follower = rig.mixer.play("ramp", loop=True, after=leader, priority=(virtual == "leader" and 1) or 0)
    thief = rig.dc(gain=0, priority=2)
    rig.mixer.stop(leader, at=1000 / RATE)
    assert not rig.render(800).any() and rig.mixer.virtual(leader if virtual == "leader" else follower)
    rig.render(800)
    rig.mixer.stop(thief)
    out = rig.left(4000)
    if virtual == "follower":
        assert_allclose(out[2400:], ramp(RATE)[1600 - 1256 + 2400 : 5600 - 1256], atol=1e-6)
    assert rig.mixer.tell(follower) == pytest.approx((5600 - 1256) / RATE)


def test_a_gain_that_replaces_a_fade_in_the_same_frame_leaves_the_fade_in_alone(rig):
    handle = rig.dc(fade_in=0.1)
    rig.render(800)
    rig.mixer.set_gain(handle, 0.2, fade=10)
    rig.mixer.set_gain(handle, 1)
    assert_allclose(rig.left(RATE // 2), 0.5 * np.minimum(1, np.arange(800, 800 + RATE // 2) / 4800), atol=1e-6)


def test_a_one_shot_that_was_looped_through_its_handle_finishes_when_stopped(world):
    entity = esper.create_entity(sound := Sound("blip", on_finish="despawn"))
    esper.process()
    world.mixer.set_loop(sound.voice, True)
    assert (world.frames(2) == 0.5).all()
    world.mixer.stop(sound.voice)
    world.frame()
    assert not esper.entity_exists(entity)


@pytest.mark.parametrize("write", [("fade_out", 1.0), ("priority", 2), ("occlusion", 0.0), ("group", "g")])
def test_a_write_to_a_sound_leaves_alone_what_was_done_through_its_handle(world, write):
    sound = spawn(loop=True)
    world.frame()
    world.mixer.set_stereo(sound.voice, 1, 0)
    setattr(sound, *write)
    assert world.frames(2)[-1].tolist() == [0.5, 0]


def test_a_catalogues_place_of_zero_counts_for_play_as_for_a_sound(make):
    world = make(world=True, catalogue={"here": {"path": "blip", "x": 0}})
    world.mixer.play("here")
    played = world.frame()[0]
    spawn("here")
    assert_allclose([played, world.frame()[0]], 0.5 * CENTRE, atol=1e-6)


@pytest.mark.parametrize("look", [observe, ecs_audio.snapshot, lambda: why_silent(Sound("dc"))])
def test_looking_changes_nothing(world, look):
    entity = esper.create_entity(sound := Sound("ramp"))
    world.frame()
    esper.remove_component(entity, Sound)
    look()
    esper.add_component(entity, sound)
    assert_array_equal(world.frame()[:, 0], ramp(RATE)[800:1600])


def test_a_forgotten_mixer_is_destroyed_though_its_callback_refers_to_it():
    backend = OfflineBackend()

    def forget():
        mixer = Audio(backend=backend)
        mixer.play(mixer.load_samples("dc", np.full(100, 0.5), RATE), lambda handle: mixer.stop_all(), loop=True)
        mixer.update(0)
        return weakref.ref(mixer)

    mixer = forget()
    gc.collect()
    assert mixer() is None and not backend.render(100).any()


def test_play_one_shot_takes_the_occlusion_of_the_entitys_sound(world):
    entity = esper.create_entity(Sound(x=1, occlusion=1))
    handle = ecs_audio.play_one_shot(entity, "dc")
    assert_allclose(world.frame()[-1], at_sides(0, 0.125), atol=1e-6)
    world.mixer.set_occlusion(handle, 0)
    assert_allclose(world.frames(3)[-1], at_sides(0, 0.5), atol=1e-6)


@pytest.mark.parametrize("enemies", [40, 4000])
def test_a_top_down_game_under_the_defaults_hears_every_shot_and_every_step(make_rig, enemies):
    @dataclass
    class Position:
        x: float
        y: float

    catalogue = {
        "shot": {"path": "bang", "group": "guns"},
        "step": {"path": "tap", "cooldown": 0.1, "max_concurrent": 4},
        "growl": {"path": "hum", "loop": True, "gain": 0.3},
    }
    world = make_rig(world=True, limiter=True, position=Position, axes="screen", catalogue=catalogue)
    world.add("bang", tone(3000, 4800)), world.add("tap", tone(6000, 2400)), world.add("hum", tone(100) / enemies)
    chance, here = np.random.default_rng(0), Position(0, 0)
    player = esper.create_entity(here, Listener())
    angles, distances = chance.uniform(0, 2 * np.pi, enemies), chance.uniform(1000, 1400, enemies)
    places = [Position(d * np.cos(a), d * np.sin(a)) for a, d in zip(angles, distances, strict=True)]
    crowd = [esper.create_entity(place, Sound("growl")) for place in places]

    def amplitude(samples, hertz):
        return 2 * abs(np.mean(samples[:, 0] * np.exp(2j * np.pi * hertz * np.arange(len(samples)) / RATE)))

    for frame in range(240):
        here.x += 0.5
        for enemy in chance.choice(crowd, 2).tolist():
            ecs_audio.play_one_shot(enemy, "step", gain=0.2)
        shoots, steps = frame % 12 == 0, frame % 15 == 0
        assert not shoots or ecs_audio.play_one_shot(player, "shot")
        assert not steps or ecs_audio.play_one_shot(player, "step")
        out = world.frame()[160:]
        assert (not shoots or amplitude(out, 3000) > 0.3) and (not steps or amplitude(out, 6000) > 0.2)
