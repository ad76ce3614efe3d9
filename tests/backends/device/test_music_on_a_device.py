"""Music and streams on devices, where workers and the audio thread run by themselves."""

import time

import numpy as np
import pytest

import ecs_audio
from tests.backends.device.test_output import hear, reach
from tests.support.games import run
from tests.support.soundcard import RATE

LEFT, RIGHT = {"stereo": True, "right": 0}, {"stereo": True, "left": 0}


def opposites(folder, as_layers):
    """The left has x and -x. The right has x alone, which shows that they sound."""
    with ecs_audio.install(root=folder, limiter=False, stream_seconds=0) as mixer:
        if as_layers:
            mixer.music.play("both.wav", fade=0, bpm=133, bars=2, layers={"minus": "minus.wav"})
            mixer.music.set_layer("minus", 1.0)
            handles = [mixer.music.handle]
        else:
            handles = [mixer.play(name, start=3) for name in ("both.wav", "minus.wav")]
        for seconds in (2.5, 3.5, 0.1):
            run(mixer, 0.3, "busy")
            for handle in handles:
                mixer.seek(handle, seconds)
        with mixer.hold(keep=()):
            run(mixer, 0.05, "busy")
        if as_layers:
            mixer.seek(handles[0], 3.3)
            run(mixer, 0.2, "busy")
            ecs_audio.restore(ecs_audio.snapshot(positions=True))
        run(mixer, 0.6, "busy")


@pytest.mark.device
@pytest.mark.parametrize("as_layers", [True, False])
def test_streams_of_opposite_sign_cancel_through_seeks_and_a_restore(card, as_layers):
    wave = np.random.default_rng(0).integers(-4000, 4000, (5 * 44_100, 1)) / np.float32(32768)
    for name, sides in (("both.wav", [1, 1]), ("minus.wav", [-1, 0])):
        (card.home / name).write_bytes(ecs_audio.encode((wave * sides).astype(np.float32), 44_100, "wav"))
    recorder = card.record()
    card.launch(opposites, str(card.home), as_layers).result()
    left, right = recorder.stop().T
    assert np.abs(left).max() < 1e-4 and np.count_nonzero(np.abs(right) > 0.01) > RATE // 4


def changes():
    with ecs_audio.Audio(limiter=False, backend=ecs_audio.PortAudioBackend(latency=0.08)) as mixer:
        mixer.load_samples("click", np.eye(1, RATE, dtype=np.float32)[0] / 2, RATE)
        run(mixer, 0.3, "idle")
        mixer.music.play("click", fade=0, bpm=1330, bars=1, **LEFT)
        run(mixer, 0.2, "idle")
        with mixer.hold(keep=()):
            run(mixer, 0.1, "idle")
        run(mixer, 0.1, "idle")
        mixer.play("click", at=mixer.music.next("bar"), gain=0.5, **RIGHT)
        mixer.music.stinger("click", "bar", gain=0.25, **RIGHT)
        mixer.music.play("click", on="bar", restart=True, loop=False, **RIGHT)
        time.sleep(0.6)  # No update.


@pytest.mark.device
@pytest.mark.timing
def test_a_change_and_a_stinger_land_on_the_bar_with_no_update(card):
    recorder = card.record()
    card.launch(changes).result()
    left, right = recorder.stop().T
    landed = np.flatnonzero(np.abs(right) > 0.01)
    assert len(landed) == 1
    assert right[landed[0]] == pytest.approx(0.875) and left[landed[0]] == pytest.approx(0.5, abs=0.01)


def comes_back():
    with ecs_audio.Audio(limiter=False, backend=ecs_audio.PortAudioBackend(latency=0.08)) as mixer:
        for name in ("calm", "battle"):
            mixer.load_samples(name, np.full(RATE, 0.5), RATE)
        handle = mixer.music.play("calm", bpm=600, **LEFT)
        run(mixer, 0.3, "idle")
        mixer.music.play("battle", 30, on="beat", **RIGHT)
        run(mixer, 0.4, "idle")
        same = mixer.music.play("calm", 0.1) == handle
        run(mixer, 0.4, "idle")
        return same, mixer.music.playing, mixer.sounding()


@pytest.mark.device
def test_a_track_comes_back_from_a_fade_that_the_audio_thread_began(card):
    assert card.launch(comes_back).result() == [True, "calm", 1]


def test_the_grid_and_a_change_hold_through_a_lost_device(provider):
    speakers = provider.plug("speakers")
    with ecs_audio.Audio() as mixer:
        mixer.load_samples("hush", np.zeros(RATE), RATE), mixer.load_samples("dc", np.full(RATE, 0.5), RATE)
        mixer.music.play("hush", fade=0, bpm=240, bars=1)
        mixer.music.play("dc", on=400, bpm=60)
        hear(mixer, speakers)
        provider.unplug(speakers)
        reach(mixer, "reconnecting")
        change = mixer.music.next(400)
        mixer.update(change - mixer.time + 7.25)
        assert mixer.music.playing == "dc" and mixer.music.next("bar") == pytest.approx(change + 8)
        speakers = provider.plug("speakers")
        reach(mixer, "playing")
        assert hear(mixer, speakers).max() == pytest.approx(0.5, abs=0.001)
