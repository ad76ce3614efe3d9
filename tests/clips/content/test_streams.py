"""A streamed voice, against a resident one and against the file."""

import threading
import tracemalloc

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from ecs_audio import NullBackend, decode
from ecs_audio.clips.content.streams import HEAD_SECONDS
from tests.support import media
from tests.support.rig import CLICK, RATE, TEN_MS, decibels, largest_step, ramp, rms, tone
from tests.support.workers import LikeADevice

FORMATS = ["wav", "flac", "vorbis", "opus", "mp3", "aiff", "m4a"]


def both(make_rig, path, script, **config):
    renders = []
    for stream in (False, True):
        rig = make_rig(**config)
        clip = rig.mixer.load(path, stream)
        assert clip.resident != stream
        renders.append(script(rig, clip))
    assert rms(renders[0]) > 0.01
    return renders


@pytest.mark.parametrize("rate", [48_000, 44_100])
@pytest.mark.parametrize("format", FORMATS)
def test_streamed_equals_resident_across_seeks_and_a_hundred_loops(make_rig, tmp_path, format, rate):
    path = media.make(tmp_path, format, media.noise(5 * rate + 1, 2) / 2, rate)

    def script(rig, clip):
        handle = rig.mixer.play(clip, loop=True, start=0.1, loop_start=4.3001)
        parts = [rig.render(4 * RATE)]
        for seconds in (3.9, 0.0, 4.95, 2.2222):
            assert rig.mixer.seek(handle, seconds)
            parts.append(rig.render(9000))
        parts += [rig.render(75 * RATE), np.full((1, 2), rig.mixer.tell(handle))]
        rig.mixer.play(clip, pitch=1.3, x=2, start=1, fade_in=0.1)
        rig.mixer.set_loop(handle, False)
        parts.append(rig.render(4 * RATE))
        assert rig.mixer.update(0) == 0
        return np.concatenate(parts)

    resident, streamed = both(make_rig, path, script)
    assert decibels(np.abs(resident - streamed).max()) < (-80 if rate != RATE else -120)


@pytest.mark.parametrize("pitch", [1 / 256, 16])
@pytest.mark.parametrize("quality", ["cubic", "high"])
def test_extreme_pitches_stream_too(make_rig, tmp_path, pitch, quality):
    path = media.write_wav(tmp_path / "a.wav", media.noise(400_000))
    script = lambda rig, clip: rig.mixer.play(clip, loop=True, pitch=pitch) and rig.render(RATE)  # noqa: E731
    assert_allclose(*both(make_rig, path, script, quality=quality), atol=1e-6)


@pytest.mark.parametrize("frames_an_update", [800, 4800])
def test_a_tiny_streamed_loop_tiles_exactly(rig, tmp_path, frames_an_update):
    rig.mixer.play(rig.mixer.load(media.write_wav(tmp_path / "a.wav", ramp(100)), stream=True), loop=True)
    out = np.concatenate([rig.left(frames_an_update) for _ in range(5)])
    assert_array_equal(out, np.resize(ramp(100), len(out)))


def test_a_stream_keeps_its_tail_and_ends_once(rig, tmp_path):
    ended = []
    rig.mixer.play(
        rig.mixer.load(media.write_wav(tmp_path / "a.wav", np.full(48_001, 0.25)), stream=True), ended.append
    )
    out = rig.left(48_000)
    rig.mixer.update(0)
    assert not ended
    assert_array_equal(np.append(out, rig.left(100)), [0.25] * 48_001 + [0] * 99)
    rig.render(1), rig.render(1)
    assert len(ended) == 1


def test_two_hundred_vorbis_seeks_land_exactly(make_rig, tmp_path):
    path, rig = media.make(tmp_path, "vorbis", media.noise(10 * RATE)), make_rig()
    whole, handle = decode(path)[0][:, 0], rig.mixer.play(rig.mixer.load(path, stream=True), loop=True)
    for frame in np.random.default_rng(0).integers(0, 10 * RATE - 1000, 200):
        rig.mixer.seek(handle, frame / RATE)
        assert_allclose(rig.left(1000)[TEN_MS:], whole[frame + TEN_MS : frame + 1000], atol=1e-6)


@pytest.mark.parametrize("stream", [False, True])
def test_a_files_own_loop_points_are_used_and_its_outro_follows(rig, tmp_path, stream):
    path = media.write_wav(tmp_path / "a.wav", ramp(1000))
    path.write_bytes(media.with_sampler_loop(path.read_bytes(), 100, 199))
    clip = rig.mixer.load(path, stream)
    handle = rig.mixer.play(clip, loop=True)
    assert_array_equal(rig.left(450), ramp(1000)[[*range(200), *range(100, 200), *range(100, 200), *range(100, 150)]])
    rig.mixer.set_loop(handle, False)
    assert_array_equal(rig.left(900), np.append(ramp(1000)[150:], np.zeros(50)))
    assert clip.loop_points == (100 / RATE, 200 / RATE)


@pytest.mark.parametrize("stream", [False, True])
def test_loop_tags_a_frame_too_long_loop_to_the_end(make_rig, tmp_path, stream):
    path = media.make(tmp_path, "vorbis", media.sine(), tags={"LOOPSTART": 12_000, "LOOPLENGTH": 36_001})
    rig, whole = make_rig(), decode(path)[0][:, 0]
    rig.mixer.play(rig.mixer.load(path, stream), loop=True)
    assert_array_equal(rig.left(RATE + 72_000), np.concatenate([whole, whole[12_000:], whole[12_000:]]))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", ["mp3", "m4a", "vorbis", "opus", "webm"])
def test_a_looped_lossy_file_has_no_gap(make_rig, tmp_path, format, stream):
    rig = make_rig()
    rig.mixer.play(rig.mixer.load(media.make(tmp_path, format, media.sine()), stream), loop=True)
    out = rig.left(3 * RATE)
    assert_array_equal(out[:RATE], out[2 * RATE :])
    assert min(map(rms, out.reshape(-1, TEN_MS))) > 0.3


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("options", [{}, {"loop_start": 1003 / 44_100, "end": (1003 + 20_100) / 44_100}, "set later"])
def test_a_seamless_loop_stays_seamless_at_another_rate(make_rig, tmp_path, stream, options):
    rig, path = make_rig(), media.write_wav(tmp_path / "a.wav", np.roll(tone(441, 30_100, 44_100), 25), 44_100)
    later = options == "set later"
    handle = rig.mixer.play(rig.mixer.load(path, stream), **({} if later else {"loop": True, **options}))
    rig.render(3000)
    rig.mixer.set_loop(handle, True)
    out = rig.left(3 * RATE).astype(np.float64)
    # A sine obeys this recurrence, and a click does not.
    assert decibels(np.abs(out[2:] + out[:-2] - 2 * np.cos(2 * np.pi * 441 / RATE) * out[1:-1]).max()) < -90


def test_a_one_shot_at_another_rate_does_not_ring_with_its_own_attack(rig):
    rig.mixer.play(rig.add("hit", np.exp(-np.arange(4410) / 100), 44_100))
    assert np.abs(rig.left(5000)[4000:]).max() < 1e-6


def test_a_stream_starts_with_its_stems_starves_softly_and_recovers(make_rig, compiled, tmp_path, disk):
    rig, samples = make_rig(backend=LikeADevice(compiled)), 0.25 + ramp(20 * RATE) / 4
    stream = rig.mixer.load(media.write_wav(tmp_path / "a.wav", samples))
    rig.mixer.play(stream, stereo=True, right=0)
    rig.mixer.play(rig.add("stem", samples), stereo=True, left=0)
    out = rig.render(4 * RATE)
    assert_array_equal(out[:RATE, 0], out[:RATE, 1])
    assert largest_step(out) < CLICK and out[-1, 0] == 0 and rig.mixer.monitor.voice_accounting().starvations == 1
    disk.set()
    for _ in range(2000):
        if (more := rig.left(512)).any():
            break
        threading.Event().wait(0.005)
    assert largest_step([0], more) < CLICK
    assert rig.left(512)[-1] == pytest.approx(out[:, 0].max(), abs=1e-3)


def test_a_late_streamed_start_skips_ahead(rig, tmp_path, disk):
    clip = rig.mixer.load(media.write_wav(tmp_path / "a.wav", ramp(30 * RATE)))
    rig.mixer.update(0)
    for _ in range(20):
        rig.mixer.backend._own_callback.skip(RATE)
    rig.mixer.play(clip, at=0)
    out = rig.left(10_000)
    assert_array_equal(out[-1000:], ramp(30 * RATE)[20 * RATE + 9000 :][:1000])
    assert disk.game_frames < 16 * RATE  # It has not decoded what it skipped.


@pytest.mark.parametrize("seconds", [11, 20], ids=["shared", "own ring"])
def test_a_file_that_stays_away_ends_only_its_own_one_shot(make_rig, tmp_path, caplog, seconds):
    rig, path = make_rig(), media.write_wav(tmp_path / "a.wav", np.full(seconds * RATE, 0.25))
    clip = rig.mixer.load(path)
    path.unlink()
    handle, _ = rig.mixer.play(clip), rig.dc()
    out = rig.left(10 * RATE)
    assert (out[0], out[-1]) == (0.75, 0.5) and largest_step(out) < CLICK
    assert rig.mixer.update(0) == 1 and not rig.mixer.playing(handle) and "ends early" in caplog.text


@pytest.mark.parametrize("seconds", [11, 20], ids=["shared", "own ring"])
@pytest.mark.parametrize(("loop", "away", "copied"), [(True, 3, False), (True, 9, True), (False, 3, True)])
def test_a_stream_goes_on_when_its_file_comes_back(make_rig, tmp_path, caplog, seconds, loop, away, copied):
    samples = 0.25 + ramp(seconds * RATE) / 4
    rig, path = make_rig(), media.write_wav(tmp_path / "a.wav", samples)
    handle = rig.mixer.play(rig.mixer.load(path), loop=loop)
    hidden = path.rename(tmp_path / "hidden")
    before = rig.left(away * RATE)
    path.write_bytes(hidden.read_bytes()) if copied else hidden.rename(path)
    after = rig.left(5 * RATE)
    assert before[-1] == 0 and largest_step(before, after) < CLICK and caplog.text.count("waits for") == 1
    end = round(rig.mixer.tell(handle) * RATE)
    assert end == pytest.approx((HEAD_SECONDS + 4.9) * RATE, abs=0.2 * RATE)
    assert_array_equal(after[-4 * RATE :], samples[end - 4 * RATE : end])


@pytest.mark.parametrize("seconds", [11, 20], ids=["shared", "own ring"])
@pytest.mark.parametrize(("rate", "channels"), [(RATE, 1), (44_100, 2)])
def test_a_file_replaced_between_load_and_play_is_heard_alone(make_rig, tmp_path, caplog, seconds, rate, channels):
    rig, path = make_rig(), media.write_wav(tmp_path / "a.wav", np.full(seconds * RATE, 0.25))
    clip = rig.mixer.load(path)
    media.write_wav(path, np.full((seconds * rate + rate // 2, channels), -0.5), rate)
    rig.mixer.play(clip, loop=True)
    assert_allclose(rig.left(25 * RATE)[200:], -0.5, atol=1e-4)
    assert clip.duration == seconds + 0.5 and not caplog.records


@pytest.mark.parametrize("loop", [True, False])
def test_a_file_overwritten_while_it_streams_makes_no_click(make_rig, tmp_path, caplog, loop):
    rig, path = make_rig(), media.write_wav(tmp_path / "a.wav", np.full(30 * RATE, 0.25))
    handle = rig.mixer.play(path, loop=loop)
    before = rig.left(RATE)
    media.write_wav(path, np.full((25 * RATE, 2), -0.5))
    after = rig.left(40 * RATE)
    assert largest_step(before, after) < CLICK and after[-1] == (-0.5 if loop else 0) and caplog.records
    assert rig.mixer.update(0) == loop and (not loop or rig.mixer.tell(handle) == pytest.approx(16))


def test_many_voices_of_a_file_just_long_enough_to_stream_share_one_copy(make_rig, tmp_path):
    samples = media.noise(int(10.1 * RATE)) / 64
    rig, starts = make_rig(max_voices=64), np.random.default_rng(1).integers(1, 10 * RATE, 40)
    clip, idle = rig.mixer.load(media.write_wav(tmp_path / "a.wav", samples)), rig.mixer.monitor.profile().cache_bytes
    tracemalloc.start()
    handles = [rig.mixer.play(clip, loop=True, start=start / RATE, loop_start=0) for start in starts]
    out = rig.left(RATE)
    held = tracemalloc.get_traced_memory()[0] - 2 * out.nbytes
    tracemalloc.stop()
    expected = sum(np.roll(samples[:, 0], -start)[:RATE] for start in starts)
    assert_allclose(out[TEN_MS:], expected[TEN_MS:], atol=1e-6)
    assert not clip.resident and held < 1.2 * samples.nbytes < rig.mixer.monitor.profile().cache_bytes
    for handle in handles:
        rig.mixer.stop(handle)
    rig.render(TEN_MS)
    assert rig.mixer.monitor.profile().cache_bytes == idle


def test_a_long_mp3_with_no_length_streams_whole(make_rig, tmp_path):
    path = media.transcode(tmp_path / "a.mp3", np.tile(media.sine(), (30, 1)), "-q:a 6 -write_xing 0")
    rig, whole = make_rig(), decode(path)[0][:, 0]
    clip = rig.mixer.load(path)
    rig.mixer.play(clip, loop=True)
    assert_allclose(rig.left(len(whole) + 5000), np.append(whole, whole[:5000]), atol=1e-6)
    assert not clip.resident and clip.duration == len(whole) / RATE


def test_a_two_hour_file_streams_in_little_memory(make_rig, tmp_path):
    with soundfile.SoundFile(tmp_path / "long.wav", "w", 44_100, 2, "PCM_16") as file:
        file.write(np.full((10, 2), 0.5))
        file.truncate(7200 * 44_100)  # Sparse, so it takes no disk.
    rig = make_rig()
    tracemalloc.start()
    handle = rig.mixer.play(tmp_path / "long.wav", loop=True)
    for seconds in (0, 3600, 7195):
        rig.mixer.seek(handle, seconds)
        for _ in range(10):
            rig.render(RATE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 << 20 and rig.mixer.tell(handle) == pytest.approx(5)


def test_a_server_keeps_a_streams_time_without_decoding_it(make_rig, tmp_path):
    mixer, path = make_rig(backend=NullBackend()).mixer, media.write_wav(tmp_path / "a.wav", np.zeros(20 * RATE))
    loop, once = mixer.play(path, loop=True), mixer.play(path)
    path.unlink()
    assert mixer.update(19.9) == 2 and mixer.update(10.1) == 1
    assert mixer.tell(loop) == 10 and not mixer.playing(once) and mixer.monitor.profile().stream.calls == 0
