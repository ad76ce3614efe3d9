"""Handles, admission, bad values and the mixer's life."""

import dataclasses
import gc
import os
import threading
import tracemalloc
import typing
import weakref

import numpy as np
import pytest

import ecs_audio
from ecs_audio import Audio, Limit, LoadError, NullBackend, OfflineBackend, PlayOptions, VoiceInfo
from ecs_audio.options import Options
from tests.support.rig import RATE, TEN_MS

NAN, INF = float("nan"), float("inf")


def test_the_keyword_types_match_the_options():
    assert typing.get_type_hints(Options) == typing.get_type_hints(PlayOptions)


def test_a_stale_handle_never_reaches_the_next_voice_in_its_slot(make):
    rig = make(max_voices=1)
    mixer, stale = rig.mixer, rig.dc()
    mixer.stop(stale)
    fresh = rig.dc()
    for handle in (stale, 0, -1, 1 << 70):
        for call in (mixer.stop, mixer.pause, mixer.resume, mixer.clear_spatial):
            call(handle)
        mixer.set_gain(handle, 0)
        mixer.set_pitch(handle, 2)
        mixer.set_position(handle, 9, 9, 9)
        mixer.set_stereo(handle, 0, 0)
        mixer.set_loop(handle, False)
        assert not (mixer.playing(handle) or mixer.paused(handle) or mixer.looping(handle))
    assert mixer.playing(fresh) and (rig.render(500) == 0.5).all()


def test_a_full_pool_steals_only_from_a_lower_priority(make):
    rig = make(max_voices=3)
    middle, oldest_low, low = (rig.mixer.play("dc", priority=rank) for rank in (1, 0, 0))
    assert rig.dc() == 0 and rig.mixer.last_refusal == "voice_limit"
    assert rig.dc(priority=1) and rig.mixer.last_refusal is None
    assert [rig.mixer.playing(handle) for handle in (middle, oldest_low, low)] == [True, False, True]


def test_stealing_agrees_with_a_plain_list_however_many_priorities_come_and_go(make_rig):
    rig, random = make_rig(max_voices=5), np.random.default_rng(0)
    sounding = []
    for step in range(3000):
        if sounding and random.random() < 0.45:
            rig.mixer.stop(sounding.pop(random.integers(len(sounding)))[1])
            continue
        priority = int(random.integers(-40, 40)) if step % 3 else 0
        admitted = len(sounding) < 5 or min(sounding)[0] < priority
        if admitted and len(sounding) == 5:
            sounding.remove(min(sounding))
        handle = rig.mixer.play("dc", priority=priority)
        assert bool(handle) == admitted
        sounding += [(priority, handle)] * admitted
        assert [voice.handle for voice in rig.mixer.voice_list()] == [handle for _, handle in sounding]


def test_priorities_that_are_used_once_leave_nothing_behind(make_rig):
    mixer = make_rig().mixer
    tracemalloc.start()
    for priority in range(5000):
        mixer.stop(mixer.play("dc", priority=priority))
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 50_000


@pytest.mark.parametrize("bad", [{"at": -1}, {"at": NAN}, {"name": ""}, {"name": 3}], ids=str)
def test_a_bad_time_leader_or_name_is_named(make_rig, bad):
    mixer = make_rig().mixer
    with pytest.raises(ValueError, match=f"^{min(bad)} cannot be"):
        mixer.play("dc", gain=np.float32(1), **bad)
    with pytest.raises(TypeError, match="unknown play option"):
        mixer.music.play("dc", **bad)
    assert not mixer.sounding()


def test_keys_limit_voices_and_starts(rig):
    mixer = rig.mixer
    mixer.set_limit("step", Limit(voices=2, cooldown=0.05))
    first = rig.dc(key="step")
    for _ in range(5):
        assert rig.dc(key="step") == 0 and mixer.last_refusal == "cooldown"
        mixer.update(0.01)
    assert rig.dc(key="step") and rig.dc(key="other")
    mixer.update(1)
    assert rig.dc(key="step", priority=9) == 0 and f"{mixer.last_refusal}" == "key_limit"
    assert (mixer.keys(), mixer.key_count("step"), mixer.limit("step")) == (["other", "step"], 2, Limit(2, 0.05))
    mixer.stop(first)
    assert rig.dc(key="step")
    mixer.set_limit("step", None)
    assert rig.dc(key="step") and mixer.limit("step") is None


def test_on_end_is_called_once_by_update_however_the_voice_ended(make):
    rig, ended = make(max_voices=3), []
    handles = [rig.mixer.play(clip, ended.append) for clip in ("blip", "dc", "dc")]
    rig.render(200)
    rig.mixer.stop(handles[1])
    rig.dc(priority=1), rig.dc(priority=1), rig.dc(priority=1)
    assert ended == []
    rig.render(100), rig.render(100)
    assert sorted(ended) == handles


def test_a_callback_that_raises_loses_no_other(rig):
    ended = []
    rig.mixer.play("dc", lambda handle: 1 / 0)
    second = rig.mixer.play("dc", lambda handle: ended.append((handle, rig.dc())))
    rig.mixer.stop_all()
    with pytest.raises(ZeroDivisionError):
        rig.mixer.update(0)
    assert (rig.left(100) == 0.5).all() and ended[0][0] == second


def test_a_groups_pause_and_a_voices_own_are_independent(rig):
    mixer = rig.mixer
    mixer.pause_group("g")
    handle = rig.dc(group="g")
    assert not rig.left(500).any() and mixer.paused(handle) and mixer.group_paused("g")
    mixer.pause(handle)
    mixer.resume_group("g")
    assert not rig.left(500).any()
    mixer.resume(handle)
    assert (rig.left(500) == 0.5).all()


def test_a_muted_group_silences_later_joiners_from_their_first_sample(rig):
    rig.dc(gain=0.5)
    rig.render(100)
    rig.mixer.set_group_gain("g", 0.5)
    rig.mixer.set_group_muted("g", True)
    rig.dc(group="g")
    assert (rig.left(500) == 0.25).all()
    rig.mixer.set_group_muted("g", False)
    assert rig.settled()[0] == 0.5
    assert (rig.mixer.groups(), rig.mixer.group_gain("g"), rig.mixer.group_gain("new")) == (["g"], 0.5, 1)


def test_voice_list(rig):
    rig.mixer.set_group_gain("g", 0.5)
    rig.mixer.master_gain = 0.1
    handle = rig.dc(gain=0.5, pitch=2, group="g", key="k", x=1, y=2, z=3)
    assert rig.mixer.voice_list() == [
        VoiceInfo(handle, "dc", 0.5, 0.25, 2, "g", "k", False, False, False, True, True, 1, 2, 3, False, 1, 1)
    ]


def test_pitch_variance_is_seeded_and_bounded(make_rig):
    def pitches(seed):
        rig = make_rig(seed=seed, max_voices=200)
        for _ in range(200):
            rig.dc(pitch=2, pitch_variance=0.1)
        return [voice.pitch for voice in rig.mixer.voice_list()]

    assert pitches(1) == pitches(np.random.default_rng(1)) != pitches(2)
    assert 1.8 <= min(pitches(1)) < 1.82 and 2.18 < max(pitches(1)) <= 2.2


BAD_OPTIONS = [
    {"gain": NAN}, {"gain": -0.1}, {"gain": 1e4 + 1}, {"gain": "loud"}, {"pitch": 0}, {"pitch": 17}, {"x": INF},
    {"z": -2e9}, {"start": -1}, {"fade_in": NAN}, {"group": ""}, {"key": ""}, {"pitch_variance": 2}, {"left": -1},
    {"ref_distance": 5, "max_distance": 5}, {"max_distance": 0.5}, {"distance_model": "log"}, {"occlusion": 1.1},
    {"cone": (90, 45, 0)}, {"direction": (1, NAN)}, {"at": NAN}, {"name": ""}, {"priority": NAN},
]  # fmt: skip


@pytest.mark.parametrize("options", BAD_OPTIONS, ids=str)
def test_a_bad_option_is_named_and_changes_nothing(make_rig, options):
    rig, untouched = make_rig(seed=0), make_rig(seed=0)
    with pytest.raises(ValueError, match=list(options)[-1]):
        rig.mixer.play("dc", **{"group": "new", "pitch_variance": 0.5, **options})
    assert rig.mixer.groups() == [] and rig.mixer.sounding() == 0
    for each in (rig, untouched):
        each.dc(pitch_variance=0.5)
    assert rig.mixer.voice_list() == untouched.mixer.voice_list()


@pytest.mark.parametrize(
    "call",
    [
        lambda m, h: m.set_gain(h, NAN),
        lambda m, h: m.set_gain(h, 0, fade=-1),
        lambda m, h: m.set_pitch(h, 1 / 300),
        lambda m, h: m.set_position(h, 1, 2, INF),
        lambda m, h: m.set_stereo(h, 0, -1),
        lambda m, h: m.seek(h, -1),
        lambda m, h: m.stop(h, NAN),
        lambda m, h: m.stop(h, at=-1),
        lambda m, h: m.stop_all(-1),
        lambda m, h: m.update(NAN),
        lambda m, h: m.update(-1),
        lambda m, h: setattr(m, "master_gain", INF),
        lambda m, h: m.set_group_gain("", 1),
        lambda m, h: m.pause_group(""),
        lambda m, h: m.set_limit("", Limit()),
        lambda m, h: Limit(voices=-1),
        lambda m, h: Limit(cooldown=NAN),
        lambda m, h: m.load(""),
        lambda m, h: m.play(""),
        lambda m, h: m.play(10**9),
        lambda m, h: m.load_samples("dc", [0.0, NAN], RATE),
        lambda m, h: m.load_samples("dc", [0.0], 0),
        lambda m, h: m.bulk.set_gains([h, h], [0, NAN]),
        lambda m, h: m.bulk.set_positions([h], [[1, 2]]),
        lambda m, h: m.backend.render(-1),
    ],
)
def test_a_bad_call_changes_nothing(rig, call):
    handle = rig.dc()
    before = rig.mixer.voice_list()
    with pytest.raises(ValueError):
        call(rig.mixer, handle)
    assert rig.mixer.voice_list() == before and (rig.render(500) == 0.5).all()


@pytest.mark.parametrize(
    "config",
    [{"max_voices": 0}, {"max_voices": 65536}, {"frequency": 100}, {"channels": 3}, {"axes": "up"}, {"scale": 0},
     {"doppler": -1}, {"hrtf": True, "channels": 6}, {"quality": "best"}, {"stream_seconds": NAN}],
    ids=str,
)  # fmt: skip
def test_a_bad_setting_is_named(config):
    with pytest.raises(ValueError, match=next(iter(config))):
        Audio(backend=NullBackend(), **config)


def test_misuse_of_the_signature_is_explained(rig):
    with pytest.raises(TypeError, match="volume"):
        rig.mixer.play("dc", volume=1)
    with pytest.raises(TypeError, match="keywords"):
        rig.mixer.play("dc", 0.5)
    with pytest.raises(TypeError, match="instance"):
        Audio(backend=OfflineBackend)
    with pytest.raises(ValueError, match="already has a mixer"):
        Audio(backend=rig.mixer.backend)
    with pytest.raises(RuntimeError, match="no mixer yet"):
        OfflineBackend().render(1)


def test_numpy_scalars_are_ordinary_numbers(make):
    rig = make(max_voices=np.int64(4), pan_width=np.float32(1))
    handle = np.int64(rig.mixer.play("dc", gain=np.float32(0.5), loop=np.True_, priority=np.int8(1)))
    rig.mixer.set_gain(handle, np.float32(0.25))
    rig.mixer.set_position(handle, np.float32(1), np.int32(0), np.float64(0))
    rig.mixer.update(np.float32(0.01))
    assert rig.settled().tolist() == [0, 0.125]


def test_options_can_be_passed_whole(rig):
    rig.mixer.play("dc", **dataclasses.asdict(PlayOptions(gain=0.5)))
    assert (rig.render(100) == 0.25).all()


def test_names_have_ids(rig):
    clip = rig.mixer.load("dc")
    assert clip.id == ecs_audio.clip_id("dc") and ecs_audio.clip_path(clip.id) == "dc"
    assert rig.mixer.clip(clip.id) is clip and rig.mixer.clip(0) is None and rig.mixer.play(clip.id)
    assert ecs_audio.group_name(ecs_audio.group_id("sfx")) == "sfx" and ecs_audio.group_name(0) is None


def test_the_null_backend_runs_every_rule_by_update(compiled):
    with Audio(backend=NullBackend(compiled)) as mixer:
        clip = mixer.load_samples("c", np.zeros(RATE), RATE)
        once, loop, paused = mixer.play(clip, pitch=2), mixer.play(clip, loop=True), mixer.play(clip)
        follower = mixer.play(clip, after=once)
        mixer.pause(paused)
        assert mixer.update(0.49) == 4 and mixer.tell(once) == pytest.approx(0.98)
        assert mixer.update(0.26) == 3 and mixer.tell(follower) == pytest.approx(0.25)
        mixer.stop(follower, 0.1)
        assert mixer.update(100) == 2
        assert (mixer.tell(loop), mixer.tell(paused), mixer.time) == (0.75, 0, 100.75)
        assert mixer.available and mixer.output.status().state == "playing"


def test_update_measures_its_own_step():
    with Audio(backend=NullBackend()) as mixer:
        threading.Event().wait(0.02)
        mixer.update()
        assert mixer.time >= 0.02


def test_the_largest_pool_fills(make_rig):
    rig = make_rig(max_voices=65535)
    clip = rig.mixer.load("dc")
    assert all(rig.mixer.play(clip, gain=2**-16) for _ in range(65535)) and not rig.dc(gain=2**-16)
    assert rig.left(8)[0] == 65535 / 2**17


@pytest.mark.parametrize("flushes", [False, True])
def test_a_flood_of_calls_leaves_the_last_word_with_bounded_memory(make_rig, flushes):
    rig = make_rig()
    mixer, handle = rig.mixer, rig.dc()

    def flood(count):
        for index in range(count):
            mixer.set_gain(handle, index % 7)
            other = mixer.play("sine", end=0.1 + index / 1e6)
            if flushes:
                mixer.flush()
            mixer.set_pitch(handle, 2)
            mixer.stop(other)

    flood(20_000)
    tracemalloc.start()
    flood(5_000)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    mixer.set_gain(handle, 0.5)
    mixer.set_pitch(handle, 1)
    assert grown < 500_000 and mixer.sounding() == 1 and (rig.left(1000)[TEN_MS:] == 0.25).all()


def test_a_destroyed_mixer_is_harmless(rig):
    mixer, ended = rig.mixer, []
    clip, handle = mixer.load("dc"), mixer.play("dc", ended.append)
    rig.render(100)
    mixer.destroy()
    mixer.destroy()
    mixer.set_gain(handle, 0)
    mixer.set_group_gain("g", 0)
    assert mixer.play(clip) == 0 and mixer.last_refusal == "no_device" and mixer.music.play(clip) == 0
    assert (mixer.update(0.1), mixer.available, clip.status, ended) == (0, False, "released", [handle])
    assert not rig.render(100).any()
    with pytest.raises(LoadError, match="destroyed"):
        mixer.load("dc")


def test_a_forgotten_mixer_closes_itself():
    backend = OfflineBackend()
    mixer = Audio(backend=backend)
    mixer.play(mixer.load_samples("c", [0.5], RATE), loop=True)
    mixer.flush()
    reference = weakref.ref(mixer)
    del mixer
    gc.collect()
    assert reference() is None and backend.state == "closed" and not backend.render(10).any()


def in_thread(call):
    outcome = []

    def run():
        try:
            outcome.append(call())
        except RuntimeError as error:
            outcome.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    return outcome[0]


def test_another_thread_may_load_but_not_play(rig):
    mixer, handle = rig.mixer, rig.dc()
    refused = [
        rig.dc, mixer.update, mixer.flush, mixer.stop_all, mixer.destroy, mixer.hold, mixer.music.stop,
        lambda: mixer.stop(handle), lambda: mixer.set_gain(handle, 0), lambda: mixer.set_pitch(handle, 2),
        lambda: mixer.set_position(handle, 1, 1, 1), lambda: mixer.set_group_gain("g", 0),
        lambda: mixer.bulk.set_gains([handle], [0]), lambda: mixer.volumes.update(master=0),
    ]  # fmt: skip
    for call in refused:
        assert "belongs to the thread" in str(in_thread(call))
    assert in_thread(lambda: mixer.load_samples("new", [0.5], RATE)).status == "ready"
    assert (rig.render(500) == 0.5).all()


def test_a_mixer_made_by_a_thread_that_has_ended_is_taken_over():
    with in_thread(lambda: Audio(backend=NullBackend())) as mixer:
        assert mixer.play(mixer.load_samples("c", [0.5], RATE))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_finds_the_mixer_destroyed(make_rig):
    rig = make_rig()
    rig.dc()
    child = os.fork()
    if not child:
        os._exit(0 if (rig.dc(), rig.mixer.update(0.1), rig.mixer.available) == (0, 0, False) else 1)
    assert os.waitpid(child, 0)[1] == 0 and (rig.render(100) == 0.5).all()
