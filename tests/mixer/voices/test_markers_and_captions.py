"""Markers, captions and the variances."""

import gc
import pickle
import struct

import esper
import numpy as np
import pytest

import ecs_audio
from ecs_audio import Catalogue, CatalogueError, Listener, NullBackend, Sound, encode
from tests.support.rig import RATE

CATALOGUE = {"wolf": {"path": "dc", "markers": {"open": 0, "bite": 0.42, "shut": 0.9}}}


@pytest.fixture
def heard():
    events = []

    def handler(entity, name):
        events.append((entity, name, ecs_audio.of().heard_time))

    esper.set_handler("sound_marker", handler)
    yield events
    del handler


@pytest.mark.parametrize("pitch", [1, 0.7, 3])
@pytest.mark.parametrize("x", [1, 99], ids=["real", "virtual"])
def test_a_marker_comes_once_a_lap_in_the_frame_after_it_is_heard(make, heard, pitch, x):
    world = make(world=True, catalogue=CATALOGUE)
    entity = esper.create_entity(Sound("wolf", loop=True, pitch=pitch, x=x, loop_start=0.25))
    world.frames(31, RATE // 10)
    laps = [(time + 0.75 * lap, name) for lap in range(20) for name, time in (("bite", 0.42), ("shut", 0.9))]
    expected = [(time / pitch, name) for time, name in [(0, "open"), *laps] if time / pitch < 3 - 1e-9]
    assert [event[:2] for event in heard] == [(entity, name) for _, name in expected]
    assert all(-1e-9 <= event[2] - time <= 0.1 + 1e-9 for event, (time, _) in zip(heard, expected, strict=True))


@pytest.mark.parametrize("x", [1, 99], ids=["real", "virtual"])
def test_a_seek_skips_markers_and_a_new_region_loses_none(make, heard, x):
    world = make(world=True, catalogue=CATALOGUE)
    esper.create_entity(sound := Sound("wolf", loop=True, x=x))
    world.frame(RATE // 10)
    world.mixer.seek(sound.voice, 0.8)
    world.frames(8, RATE // 10)
    sound.loop = False
    world.frames(9, RATE // 10)
    assert [name for _, name, _ in heard] == ["open", "shut", "open", "bite", "shut"] and sound.voice < 0


@pytest.mark.parametrize("x", [1, 99], ids=["real", "virtual"])
def test_a_loop_that_is_let_go_and_ends_within_a_frame_announces_the_rest_of_its_lap(make, heard, x):
    world = make(world=True, catalogue=CATALOGUE)
    esper.create_entity(sound := Sound("wolf", loop=True, x=x))
    world.frames(18, RATE // 10)
    sound.loop = False
    world.frames(2, RATE // 2)
    assert [name for _, name, _ in heard] == ["open", "bite", "shut"] * 2 and sound.voice < 0


def test_old_markers_are_dropped_after_a_pause_menu(make, heard):
    world = make(world=True, catalogue=CATALOGUE)
    esper.create_entity(Sound("wolf", loop=True))
    esper.process()
    for _ in range(52):
        world.render(RATE // 10)
    world.frame()
    assert [name for _, name, _ in heard] == ["bite", "shut", "open"]


@pytest.mark.parametrize("backend", ["offline", "null"])
def test_a_wavs_cue_points_reach_on_marker_though_the_voice_has_ended(make_rig, tmp_path, backend):
    points = b"".join(struct.pack("<II4sIII", id, 0, b"data", 0, 0, frame) for id, frame in [(1, 100), (2, 2000)])
    labels = b"adtl" + b"".join(
        struct.pack("<4sII", b"labl", 8, id) + text for id, text in [(1, b"hit\0"), (2, b"end\0")]
    )
    body = encode(np.zeros(2205), 44_100)[8:] + struct.pack("<4sII", b"cue ", 4 + len(points), 2) + points
    body += struct.pack("<4sI", b"LIST", len(labels)) + labels
    (tmp_path / "a.wav").write_bytes(struct.pack("<4sI", b"RIFF", len(body)) + body)
    calls, rig = [], make_rig(root=tmp_path, **({"backend": NullBackend()} if backend == "null" else {}))
    handle = rig.mixer.play(
        "a.wav", lambda handle: calls.append("over"), on_marker=lambda *marker: calls.append(marker)
    )
    for _ in range(3):
        rig.render(RATE // 5) if backend == "offline" else rig.mixer.update(0.2)
    assert calls == [(handle, "hit"), (handle, "end"), "over"]


def test_a_marker_is_announced_though_its_voice_is_stopped_in_the_frame_that_hears_it(make, heard):
    world = make(world=True, catalogue=CATALOGUE)
    esper.create_entity(sound := Sound("wolf", start=0.41))
    world.frame()
    world.mixer.stop(sound.voice)
    world.frames(2)
    assert [name for _, name, _ in heard] == ["bite"]


def test_play_one_shot_announces_markers_for_its_entity(make, heard):
    world = make(world=True, catalogue=CATALOGUE)
    ecs_audio.play_one_shot(entity := esper.create_entity(), "wolf", start=0.4, end=0.5)
    world.frames(10)
    assert [event[:2] for event in heard] == [(entity, "bite")]


def test_markers_in_a_catalogue_are_checked_and_an_id_may_still_be_called_markers():
    assert list(Catalogue({"ui": {"path": "a.wav", "markers": {"path": "b.wav"}}})) == ["ui", "ui.markers"]
    with pytest.raises(CatalogueError, match=r"'wolf'.*markers"):
        Catalogue({"wolf": {"path": "a.wav", "markers": {"bite": -1}}})


def test_captions_are_loudest_first_merge_and_ignore_the_players_settings(world):
    mixer = world.mixer
    mixer.volumes["master"], mixer.muted = 0, True
    esper.create_entity(Listener())
    esper.create_entity(Sound("dc", loop=True, x=40.2, caption="[growl]"))
    near = esper.create_entity(Sound("dc", loop=True, x=-25.5, caption="[growl]"))
    esper.create_entity(Sound("dc", loop=True, x=99, caption="[too far]"))
    mixer.play("dc", loop=True, caption="[rain]", gain=0.8)
    world.frame()
    assert mixer.captions() == [("[rain]", None, 0, 0.8), ("[growl]", near, -1, pytest.approx(0.5))]


def test_a_short_sounds_caption_stays_two_seconds_and_a_long_ones_while_it_sounds(rig):
    mixer, shown = rig.mixer, []
    mixer.play("blip", caption="now")
    mixer.play("blip", caption="later", at=1.2, gain=0.5)
    loop = rig.dc(caption="loop", gain=0.1)
    for step in range(9):
        shown.append([caption.text for caption in mixer.captions()])
        mixer.backend.render(RATE // 2) if step else rig.render(0)
        mixer.update(0.5 * bool(step))
        if step == 5:
            mixer.pause(loop)
    assert shown == [["now", "loop"]] * 4 + [["now", "later", "loop"], ["later", "loop"], ["later"], ["later"], []]


def test_with_no_device_sounds_are_still_captioned(make_rig):
    world = make_rig(world=True, backend=NullBackend())
    world.mixer.backend.state = "silent"
    entity = esper.create_entity(
        Sound("never loaded.ogg", playing=False), ecs_audio.Sounds(a=Sound("dc", loop=True, x=-1, caption="fire"))
    )
    assert world.mixer.play("gone.wav", caption="bang", x=25.5, end=1) == 0 and world.mixer.last_refusal == "no_device"
    esper.process()
    assert world.mixer.captions() == [("fire", entity, -1, 1), ("bang", None, 1, 0.5)]
    for _ in range(30):
        esper.process()
        world.mixer.update(0.1)
    assert [caption.text for caption in world.mixer.captions()] == ["fire"]


def test_the_variances_draw_only_when_they_are_asked_for(make_rig):
    rig, expected = make_rig(seed=3), np.random.default_rng(3).random(3)
    rig.mixer.play("blip", gain=0)
    handle = rig.mixer.play("ramp", pitch_variance=1e-12, gain_variance=0.5, start=0.1, start_variance=0.5)
    start = 4800 + int(expected[2] * RATE / 2)
    assert rig.mixer.tell(handle) == start / RATE
    assert rig.left(1000)[-1] == pytest.approx((0.5 + expected[1]) * (start + 999) / RATE, rel=1e-4)


def test_a_one_shot_never_starts_past_its_end_and_reseed_repeats_the_draws(make_rig):
    mixer = make_rig().mixer

    def starts():
        mixer.reseed(1)
        return [mixer.tell(mixer.play("dc", start_variance=100)) for _ in range(20)]

    first = starts()
    assert first == starts() and len(set(first)) == 20 and max(first) < 1


def test_a_feed_is_captioned_only_while_it_has_something_to_say(rig):
    feed = rig.mixer.open_feed("chat", RATE)
    rig.mixer.play(feed, caption="[Radio]")
    rig.render(RATE)
    assert not rig.mixer.captions()
    for _ in range(6):  # Each packet is used up before the game looks.
        feed.write(np.zeros(RATE // 2))
        rig.render(RATE // 2)
        assert [caption.text for caption in rig.mixer.captions()] == ["[Radio]"]
    rig.render(3 * RATE)
    assert not rig.mixer.captions()


def test_a_destroyed_mixer_has_no_captions(rig):
    rig.dc(caption="[Hum]")
    rig.mixer.destroy()
    assert not rig.mixer.captions()


def texts(mixer):
    return [caption.text for caption in mixer.captions()]


def test_a_caption_has_its_group_says_whether_it_plays_and_is_still_a_tuple_of_four(rig):
    rig.mixer.play("dc", caption="Hello", group="speech", gain=0.5)
    rig.dc(caption="[Rain]", gain=0.25)
    states = []
    for _ in range(3):
        states.append([(caption.text, caption.group, caption.playing) for caption in rig.mixer.captions()])
        rig.render(RATE + 100)
        rig.mixer.update(0)
    rain = ("[Rain]", None, True)
    assert states == [[("Hello", "speech", True), rain], [("Hello", "speech", False), rain], [rain]]
    [caption] = rig.mixer.captions()
    text, entity, pan, gain = caption
    assert (text, entity, pan, gain) == ("[Rain]", None, 0, 0.25) and caption[-1] == 0.25
    assert "playing=True" in repr(pickle.loads(pickle.dumps(caption)))


@pytest.mark.parametrize("way", ["stop", "fade", "stop_all", "name", "delete", "owner"])
def test_a_caption_goes_at_once_when_the_game_ends_its_voice(make_rig, way):
    world = make_rig(world=True)
    mixer = world.mixer
    owner = mixer.owner("scene")
    entity = esper.create_entity(Sound("dc", caption="Sound", fade_out=0.5))
    line = mixer.play("dc", caption="play", name="line")
    owner.play(mixer.load("dc"), caption="owner")
    world.frame()
    assert len(texts(mixer)) == 3
    end, gone = {
        "stop": (lambda: mixer.stop(line), {"play"}),
        "fade": (lambda: mixer.stop(line, 0.5), {"play"}),
        "stop_all": (mixer.stop_all, {"Sound", "play", "owner"}),
        "name": (lambda: mixer.play("dc", name="line"), {"play"}),
        "delete": (lambda: esper.delete_entity(entity), {"Sound"}),
        "owner": (owner.close, {"owner"}),
    }[way]
    end()
    for _ in range(40):
        world.frame()
        assert set(texts(mixer)) == {"Sound", "play", "owner"} - gone


def test_a_caption_stays_for_a_stop_that_is_yet_to_come_for_a_stolen_voice_and_for_its_like(make_rig):
    rig = make_rig(max_voices=3)
    mixer = rig.mixer
    mixer.stop(rig.dc(caption="scheduled"), at=0.5)
    first = mixer.play("dc", caption="twice")
    mixer.play("dc", caption="twice", gain=0.1)
    mixer.stop(first)
    assert rig.dc() and rig.dc() and mixer.monitor.voice_accounting().stolen == 1
    rig.render(100)
    assert [(caption.text, caption.playing) for caption in mixer.captions()] == [("scheduled", True), ("twice", False)]
    rig.render(RATE)
    mixer.update(0)
    assert texts(mixer) == ["twice"]


def test_a_restore_takes_away_the_captions_of_the_game_that_was_left(make_rig):
    world = make_rig(world=True)
    esper.create_entity(Sound("dc", loop=True, caption="[Fire]"))
    world.frame()
    saved = ecs_audio.snapshot()
    world.mixer.play("blip", caption="[You die]")
    world.dc(caption="[Menu hum]", gain=0.5)
    world.frames(2)
    assert len(texts(world.mixer)) == 3
    ecs_audio.restore(saved)
    world.frame()
    assert texts(world.mixer) == ["[Fire]", "[Menu hum]"]


def test_captions_that_nobody_reads_are_not_kept(make_rig):
    rig = make_rig(backend=NullBackend())
    for number in range(1000):
        rig.mixer.play("blip", caption=f"line {number}")
        rig.mixer.update(0.1)
    kept = [each for each in gc.get_objects() if type(each) is ecs_audio.Caption and each.text.startswith("line ")]
    assert 18 <= len(texts(rig.mixer)) <= len(kept) < 100


@pytest.mark.parametrize("way", ["stop", "name", "group", "owner's name", "owner"])
def test_the_caption_of_a_line_that_has_ended_goes_when_the_game_skips_it(make_rig, way):
    rig = make_rig()
    mixer = rig.mixer
    owner = mixer.owner("scene")
    mixer.group("hero").parent = "speech"
    line = mixer.play("blip", caption="play", name="line", group="hero")
    owner.play(mixer.load("blip"), caption="owner", name="line")
    rig.render(800)
    rig.render(800)
    assert [caption.playing for caption in mixer.captions()] == [False, False]
    skip, left = {
        "stop": (lambda: mixer.stop(line), "owner"),
        "name": (lambda: mixer.play("dc", name="line"), "owner"),
        "group": (lambda: mixer.stop_group("speech"), "owner"),
        "owner's name": (lambda: owner.stop("line"), "play"),
        "owner": (owner.close, "play"),
    }[way]
    skip()
    assert texts(mixer) == [left]


def test_a_name_replaces_a_caption_with_no_device(make_rig):
    rig = make_rig()
    rig.mixer.backend.state = "silent"
    for text in ("Hello", "Goodbye"):
        assert not rig.mixer.play("dc", caption=text, name="line")
    assert texts(rig.mixer) == ["Goodbye"]


def test_a_tracks_caption_goes_as_it_fades_out_and_comes_back_with_it(make_rig):
    rig = make_rig()
    music = rig.mixer.music
    for clip, expected in [("dc", ["dc"]), ("sine", ["sine"]), ("dc", ["dc"])]:
        music.play(clip, caption=clip)
        rig.render(4800)
        assert texts(rig.mixer) == expected
