"""Clips through the mixer: loading, releasing and the budget."""

import gc
import io
import itertools
import sys
import threading
import weakref
import zipfile
from types import SimpleNamespace

import esper
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import LoadError, NullBackend, Sound, clip_id, encode
from ecs_audio.clips import loading
from ecs_audio.clips.content.pump import Pump
from ecs_audio.clips.formats import clip_file
from ecs_audio.clips.formats.reader import open_reader
from tests.support import media
from tests.support.rig import RATE, ramp, tone
from tests.support.workers import LikeADevice, join_loaders, wait_until


def level(path, value, frames=1000):
    return media.write_wav(path, np.full(frames, value, np.float32))


def status(mixer, name):
    clip = mixer.clip(clip_id(name))
    return clip and clip.status


def test_one_clip_for_each_path_under_the_root(make_rig, tmp_path):
    level(tmp_path / "Größe 音.WAV", 0.25, 24_000)
    mixer = make_rig(root=tmp_path, stream_seconds=0.6).mixer
    clip = mixer.load("Größe 音.WAV")
    assert mixer.load(type(tmp_path)("Größe 音.WAV")) is clip and clip in mixer.clips() and "wav" in mixer.decoders()
    assert (clip.path, clip.status, clip.error, clip.duration, clip.resident) == (
        "Größe 音.WAV",
        "ready",
        None,
        0.5,
        True,
    )
    assert_array_equal(clip.samples(), np.full((24_000, 1), 0.25))
    assert not clip.samples().flags.writeable and "ready" in repr(clip)
    assert mixer.load("Größe 音.WAV", stream=True) is clip and not clip.resident and len(clip.samples()) == 24_000
    assert not mixer.load(level(tmp_path / "long.wav", 0, 30_000)).resident


def test_a_failed_load_is_listed_and_tried_again(rig, tmp_path, caplog):
    path = tmp_path / "late.wav"
    with pytest.raises(LoadError, match=r"late\.wav: no such file"):
        rig.mixer.load(path)
    (clip,) = [clip for clip in rig.mixer.clips() if clip.status == "failed"]
    assert rig.mixer.play(path) == rig.mixer.play(clip) == rig.mixer.play(None) == 0
    assert rig.mixer.last_refusal == "clip_unavailable" and len(caplog.records) == 1 and "no such file" in clip.error
    level(path, 0.25)
    assert rig.mixer.load(path) is clip and clip.error is None and rig.mixer.play(clip) and rig.left(1)[0] == 0.25


def test_integers_are_scaled_and_the_array_is_copied(rig):
    samples = np.full((100, 2), [16384, -32768], np.int16)
    rig.mixer.play(rig.mixer.load_samples("pcm", samples, 48_000.0))
    samples[:] = 0
    assert rig.render(1).tolist() == [[0.5, -1]]
    with pytest.raises(ValueError, match=r"2 of the samples .* index 1"):
        rig.add("bad", [0, np.nan, np.inf])


def test_samples_that_are_not_finite_never_leave_a_file(rig, tmp_path):
    rig.mixer.play(media.write_wav(tmp_path / "a.wav", np.array([0.5, np.nan, np.inf, 0.5])))
    assert rig.left(4).tolist() == [0.5, 0, 0, 0.5]


@pytest.mark.parametrize("stream", [False, True])
def test_load_bytes(rig, stream):
    rig.mixer.load_bytes("packed", bytearray(encode(ramp(500), RATE)), stream)
    with pytest.raises(LoadError, match="packed"):
        rig.mixer.load_bytes("packed", b"not audio")
    rig.mixer.play("packed")
    assert_array_equal(rig.left(500), ramp(500))


def test_reload_and_unload_are_safe_while_voices_sound(rig, tmp_path):
    mixer, path = rig.mixer, level(tmp_path / "a.wav", 0.25)
    clip = mixer.load(path)
    old = mixer.play(clip, loop=True)
    level(path, 0.125)
    assert mixer.reload(path) is clip and mixer.play(clip, loop=True) and (rig.left(3000) == 0.375).all()
    path.write_bytes(b"half saved")
    with pytest.raises(LoadError):
        mixer.reload(path)
    assert clip.status == "ready" and clip.samples()[0, 0] == 0.125
    mixer.unload(clip)
    gc.collect()
    assert clip.status == "released" and not mixer.play(clip) and (rig.left(3000) == 0.375).all()
    assert mixer.voice_list()[0].clip is None and mixer.seek(old, 0)
    with pytest.raises(LoadError, match="released"):
        clip.samples()


def test_samples_are_freed_only_after_their_last_ramp(rig):
    clip = rig.add("doomed", np.full(5000, 0.5))
    memory, handle = weakref.ref(clip.samples().base), rig.mixer.play(clip)
    rig.render(100)
    rig.mixer.unload(clip)
    rig.mixer.stop(handle)
    for _ in range(4):
        assert rig.left(64)[0] > 0 and memory() is not None
    for _ in range(4):
        rig.render(256)
    assert memory() is None


def test_a_source_outlives_a_seek_a_new_region_and_a_stop_in_one_frame(make_rig):
    """The numpy path fails loudly on memory that has gone, where the compiled one would read it."""
    rig = make_rig(compiled=False)
    handle = rig.mixer.play(rig.add("doomed", np.full(5000, 0.5)))
    rig.render(100)
    rig.mixer.seek(handle, 0.01)
    rig.mixer.set_loop(handle, True)
    rig.mixer.stop(handle)
    rig.mixer.unload("doomed")
    assert_allclose(rig.left(256), 0.5 - np.arange(256) / 512)


def test_the_least_recently_used_idle_clips_are_dropped_and_come_back(make_rig, tmp_path):
    rig = make_rig(cache_bytes=4 * (3 * RATE + 100 + 3000))
    mixer, paths = rig.mixer, [level(tmp_path / f"{index}.wav", index / 8) for index in range(1, 6)]
    clips = [mixer.load(path) for path in paths[:3]]
    sounding = mixer.play(clips[0], loop=True, gain=0)
    mixer.stop(mixer.play(clips[1]))
    for path in paths[3:]:
        mixer.load(path)
    assert mixer.monitor.profile().cache_bytes == 4 * (3 * RATE + 100 + 3000)
    for path in paths:
        level(path, -1)
    mixer.stop(sounding)
    assert [clips[index].samples()[0, 0] for index in (0, 2, 1)] == [1 / 8, -1, -1]
    assert all(clip.status == "ready" and clip.duration for clip in mixer.clips()) and rig.dc()


def test_preload_works_in_the_background(make_rig, tmp_path, caplog):
    level(tmp_path / "a.wav", 0.5)
    mixer = make_rig(backend=NullBackend(), root=tmp_path, catalogue={"id": {"path": "a.wav", "stream": True}}).mixer
    mixer.preload("id", "missing.wav")
    join_loaders()
    states = {clip.path: (clip.status, clip.resident) for clip in mixer.clips()}
    assert (states["a.wav"], states["missing.wav"]) == (("ready", False), ("failed", False))
    assert len(caplog.records) == 1


@pytest.mark.parametrize("error", [OSError(5, "the disk is on fire"), MemoryError("no room"), ZeroDivisionError("bug")])
def test_each_background_load_fails_alone(make_rig, tmp_path, monkeypatch, caplog, error):
    def open_or_fail(origin, name):
        if name.startswith("bad"):
            raise error
        return open_reader(origin, name)

    monkeypatch.setattr(clip_file, "open_reader", open_or_fail)
    mixer = make_rig(backend=LikeADevice(), root=tmp_path).mixer
    level(tmp_path / "good.wav", 0.5)
    mixer.preload(*(f"bad{index}.wav" for index in range(5)), "good.wav")
    join_loaders()
    assert [status(mixer, name) for name in ("bad0.wav", "bad4.wav", "good.wav")] == ["failed", "failed", "ready"]
    assert len(caplog.records) == 5 and str(error) in caplog.text and str(tmp_path / "bad4.wav") in caplog.text
    assert mixer.play("bad0.wav") == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let the working directory go")
def test_loads_outlive_the_working_directory(make_rig, tmp_path, monkeypatch, caplog):
    mixer, gone = make_rig(backend=LikeADevice()).mixer, tmp_path / "gone"
    gone.mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    mixer.preload("a.wav", "b.wav", "c.wav", level(tmp_path / "d.wav", 0.5))
    join_loaders()
    assert caplog.text.count("working directory") == 3 and status(mixer, str(tmp_path / "d.wav")) == "ready"


def test_an_error_ends_no_thread_of_the_pump(caplog):
    pump, done = Pump(threaded=True), threading.Event()
    for _ in range(20):
        pump.add(type("Broken", (), {"urgency": lambda self: 1, "work": lambda self: 1 / 0, "close": len})())
        pump.submit(lambda: 1 / 0)
    wait_until(lambda: len(caplog.records) == 60)
    pump.submit(done.set)
    assert done.wait(10) and not pump.jobs
    pump.close(5)


def test_loads_that_stall_never_hold_up_a_stream():
    pump, disk, begun, served = Pump(threaded=True), threading.Event(), [], threading.Event()
    for key in [*range(5), 0, 4]:
        pump.submit_load(key, lambda key=key: (begun.append(key), disk.wait(20)))
    wait_until(lambda: len(begun) == 2)
    for _ in range(3):
        pump.submit(served.set)
        assert served.wait(5) and sorted(begun) == [0, 1]
        served.clear()
    disk.set()
    wait_until(lambda: pump.is_idle)
    assert sorted(begun) == [0, 1, 2, 3, 4]
    pump.close(5)


def test_an_error_that_is_kept_holds_no_file_open(make_rig, tmp_path, monkeypatch):
    mixer, path = make_rig(backend=LikeADevice()).mixer, level(tmp_path / "a.wav", 0.5, 2 * RATE)
    monkeypatch.setattr("ecs_audio.clips.formats.reader.Reader.read", lambda *_: 1 / 0)
    with pytest.raises(LoadError, match="ZeroDivisionError") as kept:
        mixer._core.library.load(str(path))
    assert kept.traceback and str(path) not in [file.path for file in psutil.Process().open_files()]


@pytest.mark.parametrize("first", ["preload", "queued preload", "load", "load_bytes"])
@pytest.mark.parametrize("later", ["load_samples", "load_bytes", "unload", "open_feed"])
def test_the_later_call_wins(make_rig, tmp_path, disk, first, later):
    mixer = make_rig(backend=LikeADevice(), root=tmp_path).mixer
    data = level(tmp_path / "a.wav", 0.5).read_bytes()
    level(tmp_path / "b.wav", 0.5), level(tmp_path / "c.wav", 0.5)
    call = {
        "preload": lambda: mixer.preload("a.wav"),
        "queued preload": lambda: mixer.preload("b.wav", "c.wav", "a.wav"),
        "load": lambda: mixer.load("a.wav"),
        "load_bytes": lambda: mixer.load_bytes("a.wav", data),
    }[first]
    thread = threading.Thread(target=call)
    thread.start()
    wait_until(lambda: disk.waiting and status(mixer, "a.wav"))
    quarter = np.full(10, 0.25)
    {
        "load_samples": lambda: mixer.load_samples("a.wav", quarter, RATE),
        "load_bytes": lambda: mixer.load_bytes("a.wav", encode(quarter, RATE)),
        "unload": lambda: mixer.unload("a.wav"),
        "open_feed": lambda: mixer.open_feed("a.wav", RATE).write(quarter),
    }[later]()
    disk.set()
    thread.join()
    join_loaders()
    clip = mixer.clip(clip_id("a.wav"))
    assert clip.status == "released" if later == "unload" else clip.samples()[:, 0].tolist() == quarter.tolist()


def test_a_sound_that_is_wanted_now_goes_ahead_of_preload(make_rig, tmp_path, disk):
    rig, names = make_rig(backend=LikeADevice(), root=tmp_path, world=True), [f"{index}.wav" for index in range(40)]
    for name in names:
        level(tmp_path / name, 0.25, RATE)
    disk.spared = {names[-1]}
    rig.mixer.preload(*names)
    esper.create_entity(Sound(names[-1], loop=True))
    wait_until(lambda: rig.frame().any())
    assert status(rig.mixer, names[0]) != "ready" and rig.mixer.play(names[0])


@pytest.mark.parametrize("rate", [RATE, 44_100])
@pytest.mark.parametrize("options", [{}, {"loop": True}, {"loop": True, "loop_start": 0.2, "end": 1.5}])
@pytest.mark.parametrize("seconds", [4, 13])
def test_a_first_play_decodes_a_moment_and_sounds_as_a_loaded_clip(make_rig, tmp_path, disk, rate, options, seconds):
    path = media.write_wav(tmp_path / "a.wav", media.noise(seconds * rate, 2) / 2, rate)
    rig, loaded = make_rig(backend=LikeADevice()), make_rig()
    loaded.mixer.play(loaded.mixer.load(path, stream=False), **options)
    disk.game_frames = 0
    assert rig.mixer.play(path, **options) and disk.game_frames < 0.6 * rate
    parts = [rig.render(RATE // 3)]
    disk.set()
    for _ in range(5):
        rig.mixer.backend.let_workers_finish()
        parts.append(rig.render(RATE))
    out = np.concatenate(parts)
    assert rig.mixer.monitor.voice_accounting().starvations == 0 and disk.game_frames < 0.6 * rate
    assert_allclose(out, loaded.render(len(out)), atol=2e-5)
    assert rig.mixer.play(tmp_path / "missing.wav") == 0 and rig.mixer.last_refusal == "clip_unavailable"


def test_a_first_play_of_a_file_that_is_shorter_than_it_says(make_rig, tmp_path, disk, monkeypatch):
    def overstating(origin, name):
        reader = open_reader(origin, name)
        reader.frames += RATE
        return reader

    monkeypatch.setattr(clip_file, "open_reader", overstating)
    rig, samples = make_rig(backend=LikeADevice()), tone(100, 2 * RATE)
    path = media.write_wav(tmp_path / "a.wav", samples)
    rig.mixer.play(path, stereo=True, right=0), rig.mixer.play(path, loop=True, stereo=True, left=0)
    disk.set()
    rig.mixer.backend.let_workers_finish()
    assert_array_equal(rig.render(4 * RATE).T, [np.append(samples, 0 * samples), np.tile(samples, 2)])
    assert rig.mixer.update(0) == 1 and rig.mixer.load(path).duration == 2


def test_a_name_from_windows_finds_its_file(make_rig, tmp_path):
    (tmp_path / "sfx").mkdir()
    level(tmp_path / "sfx" / "a.wav", 0.25)
    assert make_rig(root=tmp_path).mixer.load("sfx\\a.wav").samples()[0, 0] == 0.25


def test_a_root_that_does_not_exist_is_named(make_rig, tmp_path):
    with pytest.raises(LoadError, match=r"no such file .*looked for .*root, .*asets, is not a folder that exists"):
        make_rig(root=tmp_path / "asets").mixer.load("a.wav")
    with pytest.raises(LoadError, match=r"a\.wav\)$"):
        make_rig(root=tmp_path).mixer.load("a.wav")


def test_clips_in_use_do_not_keep_a_full_cache_from_dropping_the_rest(make_rig):
    rig, data = make_rig(max_voices=100, cache_bytes=4 * (3 * RATE + 100 + 150 * 1000)), encode(np.zeros(1000), RATE)
    for index in range(600):
        clip = rig.mixer.load_bytes(f"clip {index}", data)
        assert index >= 100 or rig.mixer.play(clip, loop=True)
    rig.frames(4)
    assert rig.mixer.monitor.profile().cache_bytes == 4 * (3 * RATE + 100 + 150 * 1000) and rig.mixer.sounding() == 100


def test_load_reload_and_unload_take_what_play_does(make_rig, tmp_path):
    level(tmp_path / "a.wav", 0.25), level(tmp_path / "b.wav", 0.5)
    mixer = make_rig(root=tmp_path, catalogue={"id": {"variants": ["a.wav", "b.wav"], "stream": True}}).mixer
    clip = mixer.load("id")
    assert (clip.path, clip.resident, status(mixer, "b.wav")) == ("a.wav", False, "ready")
    assert mixer.load(clip, stream=False) is mixer.load(clip.id) is clip and clip.resident
    level(tmp_path / "a.wav", -0.25)
    assert mixer.reload("id") is clip and clip.resident and clip.samples()[0, 0] == -0.25
    mixer.unload("id")
    assert clip.status == status(mixer, "b.wav") == "released" and mixer.load(clip).status == "ready"


def test_stream_is_a_play_option(make_rig, tmp_path):
    rig = make_rig(root=tmp_path, world=True, catalogue={"id": {"path": "c.wav", "stream": True}})
    for name in "abc":
        level(tmp_path / f"{name}.wav", 0.25)
    rig.mixer.play("a.wav", stream=True), rig.mixer.play("id", stream=False)
    esper.create_entity(Sound("b.wav", stream=True))
    assert rig.frame()[0, 0] == 0.75
    assert [rig.mixer.load(f"{name}.wav").resident for name in "abc"] == [False, False, True]


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_sounds_play_from_a_zip_file(make_rig, tmp_path, in_memory, stream):
    samples = np.roll(tone(441, 88_200, 44_100), 25)
    with zipfile.ZipFile(io.BytesIO() if in_memory else tmp_path / "game.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sounds/sfx/hum.wav", encode(samples, 44_100))
        archive.writestr("sounds/all.toml", '[hum]\npath = "./sfx/../sfx/hum.wav"\nloop = true')
        root = zipfile.Path(archive, "sounds/")
        rig, plain = make_rig(root=root, catalogue="all.toml", world=True), make_rig()
        member = root / "sfx" / "hum.wav"
        rig.mixer.play("hum", stream=stream), rig.mixer.play(member, loop=True, stream=stream)
        esper.create_entity(Sound(member, loop=True))
        plain.mixer.play(plain.add("hum", samples, 44_100), loop=True, gain=3)
        assert_allclose(rig.frame(3 * RATE), plain.render(3 * RATE), atol=1e-4)
        assert rig.mixer.load(member) is rig.mixer.load(root / "sfx/hum.wav")
        with pytest.raises(LoadError, match="no such file"):
            rig.mixer.load("sfx/none.wav")


def test_a_server_runs_every_rule_from_the_catalogues_durations(make_rig, tmp_path, caplog):
    level(tmp_path / "here.wav", 0.5, RATE)
    catalogue = {
        "shot": {"variants": ["a.wav", "b.wav"], "duration": 2, "max_concurrent": 1, "replace": False},
        "here": {"path": "here.wav", "duration": 9},
    }
    mixer = make_rig(backend=NullBackend(), root=tmp_path, catalogue=catalogue).mixer
    shot, here = mixer.play("shot", pitch=0.5), mixer.play("here")
    assert mixer.play("shot") == 0 and mixer.last_refusal == "key_limit"
    assert mixer.update(3.9) == 1 and mixer.tell(shot) == pytest.approx(1.95) and not mixer.playing(here)
    assert mixer.update(0.2) == 0 and mixer.load("shot").duration == 2 and not caplog.records
    assert make_rig(root=tmp_path, catalogue=catalogue).mixer.play("shot") == 0 and "no such file" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_calls_leaves_a_loop_waiting_or_a_file_open(make_rig, tmp_path, caplog, seed):
    random = np.random.default_rng(seed)
    shapes = itertools.product([0.05, 1.5, 4, 11, 14], [8000, 11_025])
    paths = [media.write_wav(tmp_path / f"{s}-{rate}.wav", np.full(int(s * rate), 0.01), rate) for s, rate in shapes]
    rig, loops = make_rig(backend=LikeADevice(), frequency=8000, cache_bytes=600_000), []
    mixer = rig.mixer
    for _ in range(250):
        path, handle, seconds = random.choice(paths), int(random.choice(loops or [0])), random.uniform(0, 5)
        match random.integers(9):
            case 0 | 1:
                region = [{}, {"start": seconds}, {"loop_start": seconds / 2, "end": seconds}][random.integers(3)]
                loops.append(mixer.play(path, loop=True, **region))
            case 2:
                mixer.seek(handle, seconds)
            case 3:
                mixer.set_loop(handle, False), mixer.set_loop(handle, True)
            case 4:
                mixer.stop(handle)
            case 5:
                [mixer.preload, mixer.unload, mixer.reload, mixer.load][random.integers(4)](path)
            case _:
                rig.render(int(random.integers(1, 400)))
    for _ in range(3):
        mixer.update(0)
        mixer.backend.let_workers_finish()
        out = rig.left(4000)
    assert_allclose(out, 0.01 * sum(map(mixer.playing, loops)), rtol=1e-3)
    mixer.destroy()
    wait_until(lambda: not [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))])
    assert not caplog.records


@pytest.mark.parametrize(("file", "imports_it"), [("theme.M4A", True), ("theme.ogg", False)])
def test_pyav_is_imported_ahead_only_for_a_catalogue_that_needs_it(make_rig, tmp_path, monkeypatch, file, imports_it):
    imported = []
    monkeypatch.setattr(loading, "importlib", SimpleNamespace(import_module=imported.append))
    (tmp_path / "sounds.toml").write_text(f'[theme]\npath = "{file}"\n')
    mixer = make_rig(backend=LikeADevice(), root=tmp_path, catalogue="sounds.toml").mixer
    mixer.update(0)
    join_loaders()
    assert "tinytag" in imported and ("av" in imported) == imports_it
