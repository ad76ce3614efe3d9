"""Music that keeps time, by what is rendered."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ecs_audio import Catalogue, CatalogueError, NullBackend, encode
from ecs_audio.cli import main
from ecs_audio.clips import watcher
from tests.support.music import LEFT, RIGHT
from tests.support.rig import RATE, largest_step, tone
from tests.support.workers import replace, wait_until

BEAT_133 = 60 * RATE / 133


def noise(frames, seed=0, channels=1):
    """Whole 16-bit steps, which a WAV keeps."""
    return (np.random.default_rng(seed).integers(-4000, 4000, (frames, channels)) / 32768).astype(np.float32).squeeze()


def add(rig, folder, name, samples, rate=RATE, streamed=False):
    (folder / name).write_bytes(encode(samples, rate, "wav"))
    return rig.mixer.load(name, stream=streamed)


def onset(samples):
    return int(np.flatnonzero(np.abs(samples) > 1e-4)[0])


def laps_of(wave, start, lap, count, frames):
    """The first lap with its pickup, and each later one from the start of the loop, all with their tails."""
    total = np.zeros(frames + int(count * lap) + len(wave))
    for index in range(count):
        first, offset = start if index else 0, round(index * lap)
        total[offset + first : offset + len(wave)] += wave[first:]
    return total[:frames]


def test_two_hundred_changes_land_on_their_boundaries(make_rig):
    chance, rig = random.Random(133), make_rig()
    mixer, music = rig.mixer, rig.mixer.music
    rig.add("old", np.zeros(round(10 * BEAT_133)))
    for _ in range(200):
        music.stop(0)
        pitch, slow = chance.choice([1, 1, 0.75, 1.1, 2]), chance.choice([1, 1, 0.5, 1.3])
        mixer.group("music").pitch = slow
        first, pickup = chance.choice([0, 1234.5]), chance.choice([0, 0, 3000])
        handle = music.play("old", fade=0, pitch=pitch, bpm=133, bars=2, first_beat=first / RATE)
        frames = chance.randrange(300, 50_000)
        rig.render(frames, chance.randrange(500, 5000))
        place = frames * pitch * slow
        if chance.random() < 0.3:
            place = chance.randrange(100_000)
            mixer.seek(handle, place / RATE)
        on, beats = chance.choice([("beat", 1), ("bar", 4), (2, 2), (0.5, 0.5)])
        music.play("dc", on=on, fade=chance.random(), first_beat=pickup / RATE)
        ahead = place + pickup * pitch - first
        boundary = first + max(0, np.ceil(ahead / (beats * BEAT_133))) * beats * BEAT_133
        expected, parts = (boundary - place) / (pitch * slow) - pickup / slow, []
        if chance.random() < 0.3 and expected > 200:
            parts.append(rig.render(100))
            with mixer.hold(keep=()):
                parts.append(rig.render(777))
            expected += 777
        while sum(map(len, parts)) < expected + 100:
            parts.append(rig.render(chance.randrange(1, 30_000), chance.randrange(200, 3000)))
        assert abs(onset(np.concatenate(parts)[:, 0]) - expected) <= 0.51


def test_bar_one_thousand_has_not_drifted(make_rig):
    rate = 8000
    rig, bar = make_rig(frequency=rate), 4 * 60 * rate / 133
    click = np.zeros(round(1.5 * bar))
    click[0] = 0.5
    rig.add("click", click)
    rig.mixer.music.play("click", fade=0, bpm=133, bars=1, **LEFT)
    done = int(998.5 * bar)
    for count in np.diff(np.linspace(0, done, 20).astype(int)):
        rig.render(int(count))
    clicks = rig.left(int(bar))
    assert done + onset(clicks) == round(999 * bar) and rig.mixer.music.beat == pytest.approx(999.5 * 4, abs=0.01)
    assert rig.mixer.music.next("bar") * rate == pytest.approx(1000 * bar, abs=0.01)
    rig.mixer.music.play("dc", on="bar", **RIGHT)
    assert done + int(bar) + onset(rig.render(int(bar))[:, 1]) == round(1000 * bar)


def test_a_change_follows_a_pitch_or_a_seek_that_comes_after_it(rig):
    mixer, music = rig.mixer, rig.mixer.music
    rig.add("old", np.zeros(RATE))
    old = music.play("old", fade=0, bpm=600)
    rig.render(1200)
    music.play("dc", on="bar", first_beat=0.01)
    rig.render(1000)
    mixer.seek(old, 0.7)  # The bar at 0.8 s is now the next.
    rig.render(800)
    mixer.group("music").pitch = 0.5
    assert onset(rig.left(9000)) == (4800 - 800 - 480) * 2


def test_a_stinger_lands_on_the_beat_through_a_fade_of_the_pitch(rig):
    clicks = np.zeros(RATE)
    clicks[9600:] = 0.5
    rig.add("old", clicks)
    rig.mixer.music.play("old", fade=0, bpm=300, **LEFT)
    rig.render(1000)
    rig.mixer.set_group_pitch("music", 1.7, 0.3)
    rig.mixer.play("blip", at=rig.mixer.music.next("beat"), **RIGHT)
    left, right = rig.render(9000).T
    assert abs(np.argmax(left > 0.25) - onset(right)) <= 1
    rig.mixer.music.pause()
    assert rig.mixer.music.next() is None and not rig.render(1000)[300:].any()
    rig.mixer.music.resume()
    assert rig.settled()[0] == pytest.approx(0.5)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("tail", "way"), [(3000, "end"), (25_000, "queue")])
def test_tails_ring_over_the_next_lap_and_track(make, tmp_path, streamed, tail, way):
    rig, lap = make(root=tmp_path), 4 * 60 * RATE / 1330
    old, new = noise(2400 + round(lap) + tail, 1), noise(40_000, 2)
    add(rig, tmp_path, "old.wav", old, streamed=streamed), add(rig, tmp_path, "new.wav", new, streamed=streamed)
    rig.mixer.music.play("old.wav", fade=0, bpm=1330, bars=1, first_beat=0.05)
    heard = [rig.left(22_000, 999)]
    if way == "end":
        rig.mixer.music.play("new.wav", on="end", first_beat=0.02)
    else:
        rig.mixer.music.queue("new.wav", first_beat=0.02)
    heard.append(rig.mixer.backend.render(38_000)[:, 0])  # With no update at all.
    expected, start = laps_of(old, 2400, lap, 3, 60_000), 2400 + round(3 * lap) - 960
    expected[start:] += new[: 60_000 - start]
    assert_allclose(np.concatenate(heard), expected, atol=1e-6)
    assert rig.mixer.music.playing == "new.wav" and rig.mixer.update(0) == 1


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_a_loop_with_no_tail_is_seamless_though_a_lap_is_no_whole_number_of_frames(make_rig, rate):
    rig, seconds = make_rig(), 4 * 60 / 1330
    rig.add("loop", 0.5 * np.cos(2 * np.pi * 80 * np.arange(round(seconds * rate)) / round(seconds * rate) + 1), rate)
    rig.mixer.music.play("loop", fade=0, bpm=1330, bars=1)
    assert largest_step(rig.left(2 * RATE)[500:]) < 1.01 * 0.5 * 2 * np.pi * 80 / (seconds * RATE)


def test_an_intro_plays_once_and_an_unlooped_track_plays_its_outro(rig):
    wave = noise(12_000)
    rig.add("song", wave)
    handle = rig.mixer.music.play("song", fade=0, bpm=2000, beats_per_bar=2, bars=1, loop_start=0.06)
    heard = rig.left(7000)
    rig.mixer.set_loop(handle, False)
    assert_allclose(np.concatenate([heard, rig.left(9000)]), laps_of(wave, 2880, 2880, 2, 16_000), atol=1e-6)
    assert rig.mixer.update(0) == 0 and rig.mixer.music.playing is None


@pytest.mark.parametrize("rate", [44_100, 48_000])
def test_a_plain_track_can_be_unlooped_and_looped_again(make_rig, rate):
    rig = make_rig()
    rig.add("song", tone(200, rate // 2, rate), rate)
    handle, parts = rig.mixer.music.play("song", fade=0, loop=False), []
    for loop, frames in ((False, 20_000), (True, 50_000), (False, 1000), (True, 9000), (False, 20_000)):
        rig.mixer.set_loop(handle, loop)
        parts.append(rig.left(frames))
    heard = np.concatenate(parts)
    assert_allclose(heard[200:95_800], tone(200, 96_000)[200:95_800], atol=2e-4)
    assert not heard[96_000:].any() and rig.mixer.update(0) == 0


def test_next_looks_past_a_pending_change(rig):
    music = rig.mixer.music
    music.play("dc", fade=0, bpm=600)
    rig.render(1000)
    music.play("sine", on="beat", bpm=300, beats_per_bar=3, first_beat=0.05)
    for frames in (0, 2000):  # Before its pickup, and in it.
        rig.render(frames)
        assert [music.next(on) for on in ("beat", "bar", "end")] == pytest.approx([0.1, 0.1, 1.05])
    rig.render(2000)
    assert music.next("bar") == pytest.approx(0.7)


def test_a_track_that_is_queued_while_a_tail_rings_starts_whole(rig):
    rig.add("old", np.zeros(RATE))
    rig.mixer.music.play("old", fade=0, bpm=600, bars=1, loop=False)
    rig.render(30_000)
    rig.mixer.music.queue("ramp", first_beat=0.1)
    assert_allclose(rig.left(1000), np.arange(1000) / RATE, atol=1.1 / RATE)


@pytest.mark.parametrize("suffix", ["ogg", "mp3", "flac"])
def test_compressed_layers_lap_as_their_samples_do(make_rig, tmp_path, suffix):
    rig, lap = make_rig(root=tmp_path, stream_seconds=0), 8 * BEAT_133
    for name, hertz in (("a", 220), ("b", 330)):
        (tmp_path / f"{name}.{suffix}").write_bytes(encode(tone(hertz, 4 * 44_100, 44_100, 0.1), 44_100, suffix))
    rig.mixer.music.play(f"a.{suffix}", fade=0, bpm=133, bars=2, first_beat=0.1, layers={"b": f"b.{suffix}"})
    rig.mixer.music.set_layer("b", 0.5)
    wave = rig.mixer.load(f"a.{suffix}").samples() + 0.5 * rig.mixer.load(f"b.{suffix}").samples()
    assert_allclose(rig.left(11 * RATE), laps_of(wave[:, 0], 4800, lap, 4, 11 * RATE), atol=1e-4)


def test_the_old_track_fades_from_the_boundary(rig):
    rig.mixer.music.play("dc", fade=0, bpm=600, **LEFT)
    rig.render(100)
    rig.mixer.music.play("dc", on="beat", fade=0.1, restart=True, **RIGHT)
    left, right = rig.render(12_000)[4600:].T
    assert (left[:101] == 0.5).all() and not right[:100].any() and (right[100:] == 0.5).all()
    assert_allclose(left[100:4300], 0.5 * np.sqrt(1 - np.arange(4200) / 4800), atol=2e-3)
    assert not left[4900:].any()


def test_in_step_enters_at_the_same_beat_of_the_piece(rig):
    rig.add("slow", np.zeros(4 * 2880))
    rig.add("fast", np.arange(4 * 1440 + 480) / 10_000)
    rig.mixer.music.play("slow", fade=0, bpm=1000, bars=1)
    rig.render(5 * 2880 + 10)
    rig.mixer.music.play("fast", on="beat", in_step=True, fade=0.02, bpm=2000, bars=1, first_beat=0.01)
    heard = rig.left(2870 + 2000)[2870:]
    expected = (480 + 2 * 1440 + np.arange(2000)) / 10_000
    assert heard[0] == 0 and 0.6 < heard[480] / expected[480] < 0.8
    assert_allclose(heard[960:], expected[960:], atol=1e-6)
    assert rig.mixer.music.beat == pytest.approx(2 + 2000 / 1440)


def test_asking_on_every_frame(rig):
    music = rig.mixer.music
    rig.add("low", np.full(RATE, 0.25))
    first = music.play("dc", on="bar", fade=0, bpm=600)
    rig.render(100)
    pending = music.play("sine", on="beat")
    assert music.play("sine", on="bar") == pending == music.handle != first and music.playing == "sine"
    assert music.play("dc", on="bar") == first and not rig.mixer.playing(pending)
    assert (rig.left(6000) == 0.5).all()
    music.play("sine", on="bar")
    music.play("low", on="beat", fade=0)
    heard = np.concatenate([rig.left(500) for _ in range(40) if music.play("low", on="beat")])
    assert (heard[:3500] == 0.5).all() and heard[3500] == 0.75 and (heard[3800:] == 0.25).all()


def test_a_long_queue_plays_in_order_with_no_gap_and_late_updates(make_rig):
    rig, waves = make_rig(), [noise(9000 + index, index) for index in range(60)]
    for index, wave in enumerate(waves):
        rig.add(str(index), wave)
        rig.mixer.music.queue(str(index))
    assert rig.mixer.music.queued == [str(index) for index in range(1, 60)] and rig.mixer.sounding() < 40
    heard = np.concatenate([rig.left(2 * RATE) for _ in range(6)])
    assert (heard == np.concatenate([*waves, *waves[-1:] * 4])[: len(heard)]).all()
    rig.mixer.music.queue("0")
    rig.mixer.music.stop(0)
    assert not rig.left(20_000)[300:].any() and rig.mixer.music.queued == []


def test_the_queue_outlasts_a_change_and_a_track_that_is_stopped_by_its_handle(rig):
    music = rig.mixer.music
    for name, level in (("a", 0.125), ("b", 0.25), ("c", 0.375), ("d", 0.5)):
        rig.add(name, np.full(2000, level))
    music.play("a", fade=0)
    skipped = music.queue("c")
    music.queue("d")
    rig.render(500)
    music.play("b", on="end", fade=0)
    rig.mixer.stop(skipped, 0.1)
    assert (rig.left(6000) == np.repeat([0.125, 0.25, 0.5], [1500, 2000, 2500])).all()


def test_a_fade_in_goes_on_across_a_join(rig):
    rig.add("short", np.full(6000, 0.5))
    rig.mixer.music.play("short", fade=0.5)
    rig.mixer.music.queue("short")
    rig.mixer.music.queue("short")
    expected = 0.5 * np.sqrt(np.minimum(1, np.arange(30_000) / 24_000))
    assert_allclose(rig.render(30_000, 800)[2000:, 0], expected[2000:], atol=1e-3)


@pytest.mark.parametrize("pickup", [3, 20, 4800])
def test_a_pickup_starts_in_the_step_in_which_the_track_before_ends(make_rig, pickup):
    for rig in (make_rig(), make_rig(backend=NullBackend())):
        music = rig.mixer.music
        rig.add("old", np.zeros(10_030))
        rig.add("new", np.zeros(RATE))
        music.play("old", fade=0)
        music.queue("new", bpm=120, first_beat=pickup / RATE)
        if isinstance(rig.mixer.backend, NullBackend):
            rig.mixer.update(0.5)
        else:
            rig.render(24_000)
        assert music.beat * 24_000 == pytest.approx(24_000 - 10_030, abs=1)


def test_changes_on_every_frame_leave_slots_for_other_sounds(make_rig):
    rig = make_rig(max_voices=16)
    rig.add("one", np.zeros(RATE))
    rig.add("other", np.zeros(RATE))
    rig.dc()
    for frame in range(40):
        rig.mixer.music.play(("one", "other")[frame % 2])
        assert_allclose(rig.render(800)[-1], 0.5)


def test_a_queue_goes_on_with_one_slot(make_rig):
    rig = make_rig(max_voices=1)
    rig.mixer.music.play("blip", fade=0)
    rig.mixer.music.queue("ramp")
    rig.render(800)
    assert rig.left(800)[400] == np.float32(400 / RATE) and rig.mixer.music.playing == "ramp"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("rate", "piece"), [(48_000, {}), (44_100, {}), (44_100, {"bpm": 1330, "bars": 1})])
def test_layers_of_opposite_sign_cancel_whatever_is_done(make_rig, tmp_path, streamed, rate, piece):
    chance, rig = random.Random(rate), make_rig(root=tmp_path, max_voices=1)
    mixer, wave = rig.mixer, noise(rate // 3, channels=2)
    add(rig, tmp_path, "x.wav", wave, rate, streamed), add(rig, tmp_path, "minus.wav", -wave, rate, True)
    handle = mixer.music.play("x.wav", fade=0, layers={"minus": "minus.wav"}, **piece)
    assert np.abs(rig.render(500)).max() > 0.05
    mixer.music.set_layer("minus", 1.0)
    rig.render(300)
    for _ in range(30):
        chance.choice([
            lambda: mixer.seek(handle, chance.uniform(0, 0.3)),
            lambda: mixer.set_pitch(handle, chance.uniform(0.5, 2), chance.choice([0, 0.1])),
            mixer.music.pause, mixer.music.resume, mixer.music.resume,
        ])()  # fmt: skip
        assert np.abs(rig.render(chance.randrange(1, 20_000))).max() < 2e-5
    mixer.music.resume()
    mixer.music.set_layer("minus", 0.0)
    assert np.abs(rig.render(1000)).max() > 0.05


def test_a_layer_at_another_rate_never_drifts(make_rig):
    rig, frames = make_rig(), 4801  # 4,410.9 frames of the layer, whose own lap would round otherwise.
    rig.add("x", np.stack([tone(10 * RATE / frames, frames)] * 2, axis=1))
    rig.add("minus", -tone(10 * 22_050 / 2206, 2206, 22_050), 22_050)
    rig.mixer.music.play("x", fade=0, layers={"minus": "minus"})
    rig.mixer.music.set_layer("minus", 1.0)
    assert np.abs(rig.render(200 * frames)).max() < 0.01


def test_a_layer_fades_from_its_boundary(rig):
    music = rig.mixer.music
    rig.add("hush", np.zeros(RATE))
    music.play("hush", fade=0, bpm=600, layers={"drums": "dc"})
    heard = [rig.left(1000)]
    for _ in range(12):
        music.set_layer("drums", 0.5, fade=0.05, on="beat")
        heard.append(rig.left(700))
    assert_allclose(np.concatenate(heard), np.interp(np.arange(9400), [4800, 7200], [0, 0.25]), atol=1e-6)
    music.set_layer("drums", 0.0, on="bar")
    music.set_layer("drums", 0.5, on="bar")
    assert (rig.left(12_000) == 0.25).all() and music.layer("drums") == 0.5


def test_a_layer_whose_file_is_away_holds_up_the_whole_track(make_rig, tmp_path, caplog):
    rig, wave = make_rig(root=tmp_path), noise(4 * RATE)
    add(rig, tmp_path, "x.wav", wave, streamed=True), add(rig, tmp_path, "minus.wav", -wave, streamed=True)
    (tmp_path / "minus.wav").rename(tmp_path / "away.wav")
    handle = rig.mixer.music.play("x.wav", fade=0, layers={"minus": "minus.wav"})
    rig.mixer.music.set_layer("minus", 1.0)
    assert not rig.render(3 * RATE).any() and rig.mixer.tell(handle) < 1.4 and "minus.wav" in caplog.text
    (tmp_path / "away.wav").rename(tmp_path / "minus.wav")
    assert not rig.render(RATE).any() and rig.mixer.tell(handle) > 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bpm": 0}, "bpm"),
        ({"bpm": float("nan")}, "bpm"),
        ({"bpm": "fast"}, "bpm"),
        ({"beats_per_bar": 0}, "beats_per_bar"),
        ({"first_beat": -1}, "first_beat"),
        ({"bars": 1}, "bars needs a bpm"),
        ({"bpm": 240, "bars": 1.5}, "bars"),
        ({"bpm": 240, "bars": 1, "end": 0.5}, "end"),
        ({"layers": ["a"]}, "layers"),
        ({"layers": {"drums": ""}}, "'drums'"),
    ],
)
def test_a_bad_piece_is_named(make_rig, options, named):
    with pytest.raises(ValueError, match=named):
        make_rig().mixer.music.play("dc", **options)
    with pytest.raises(CatalogueError, match=f"'song'.*{named}"):
        Catalogue({"song": {"path": "a.wav", **options}})


def test_a_bad_request_is_named_and_the_music_plays_on(make_rig):
    rig = make_rig()
    music = rig.mixer.music
    rig.add("long", np.zeros(2 * RATE))
    music.play("dc", fade=0, layers={"drums": "sine"})
    for call, named in [
        (lambda: music.play("sine", on="bars"), "on cannot be 'bars'"),
        (lambda: music.play("sine", on=0), "on cannot be 0"),
        (lambda: music.queue("sine", bpm=120, bars=1), "bars .* past the end"),
        (lambda: music.play("long", bpm=2000, beats_per_bar=1, bars=1), "more than 64 laps"),
        (lambda: music.play("sine", first_beat=2), "first_beat"),
        (lambda: music.set_layer("drums", -1), "gain"),
        (lambda: music.next("phrase"), "'phrase'"),
    ]:
        with pytest.raises(ValueError, match=named):
            call()
    assert music.play("missing.ogg", layers={"bass": "sine"}) == 0 and music.next() is None and music.beat is None
    assert music.playing == "dc" and (rig.left(1000) == 0.5).all()


def test_a_catalogue_gives_the_piece_and_check_measures_it(make_rig, tmp_path, capsys):
    for name, frames in (("a", RATE), ("drums", RATE)):
        (tmp_path / f"{name}.wav").write_bytes(encode(np.full(frames, 0.25, np.float32), RATE, "wav"))
    file, check = tmp_path / "sounds.toml", ["check", str(tmp_path / "sounds.toml"), "--root", str(tmp_path)]
    file.write_text('[song]\npath = "a.wav"\nbpm = 240\nbars = 1\nduration = 1\n[song.layers]\ndrums = "drums.wav"\n')
    rig, server = make_rig(catalogue=file, root=tmp_path), make_rig(catalogue=file, backend=NullBackend())
    assert server.mixer.music.play("song") and rig.mixer.music.play("song", fade=0) and main(check) == 0
    rig.mixer.music.set_layer("drums", 1)
    assert (rig.left(RATE // 2) == 0.5).all() and rig.mixer.music.beat == 2
    for fields, named in [
        ('layers = { bass = "absent.wav" }', "absent.wav"),
        ("bpm = 60\nbars = 1", "bars (1) at 60 bpm"),
    ]:
        file.write_text(f'[song]\npath = "a.wav"\n{fields}\n')
        assert main(check) == 1 and named in capsys.readouterr().err


@pytest.mark.parametrize("edited", ["a.wav", "top.wav", "sounds.toml"])
def test_an_edit_reaches_the_music_in_step(make_rig, tmp_path, monkeypatch, edited):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.005)
    monkeypatch.setattr(watcher, "SETTLE_SECONDS", 0.03)
    entry = '[song]\npath = "a.wav"\nbpm = 240\nbars = 1\nlayers = { top = "top.wav" }\n'
    (tmp_path / "sounds.toml").write_text(entry)
    for name in ("a.wav", "top.wav"):
        (tmp_path / name).write_bytes(encode(tone(50, level=0.125), RATE, "wav"))
    rig = make_rig(watch=True, root=tmp_path, catalogue=tmp_path / "sounds.toml")
    rig.mixer.music.play("song", fade=0)
    rig.mixer.music.set_layer("top", 1)
    parts = [rig.left(60_123)]
    content = (entry + "gain = 1.5\n").encode() if "toml" in edited else encode(tone(50, level=0.25), RATE, "wav")
    (tmp_path / "draft").write_bytes(content)
    replace(tmp_path / "draft", tmp_path / edited)
    wait_until(lambda: rig.mixer._core._edits._watcher.edits)
    heard = np.concatenate([*parts, rig.left(2 * RATE - 60_123)])
    assert_allclose(heard[64_000:], tone(50, 2 * RATE, level=0.375)[64_000:], atol=2e-4)
    assert largest_step(heard) < 0.004 and rig.mixer.music.beat == 8


@pytest.mark.parametrize("queued", [False, True])
def test_a_follower_that_is_paused_just_after_it_began_skips_nothing(make_rig, queued):
    rig = make_rig()
    if queued:
        rig.mixer.music.play("blip")
        follower = rig.mixer.music.queue("ramp")
    else:
        follower = rig.mixer.play("ramp", after=rig.mixer.play("blip"))
    rig.render(800)
    rig.mixer.pause(follower)
    rig.render(800)
    rig.mixer.resume(follower)
    assert rig.left(1001)[-1] == pytest.approx(1700 / RATE)
