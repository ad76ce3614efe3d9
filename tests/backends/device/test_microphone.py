"""The microphone over a fake provider, whose inputs hear 1 kHz at half of full scale."""

import gc
import time

import numpy as np
import pytest

from ecs_audio import Audio, DeviceError, NullBackend, open_microphone
from ecs_audio_backends.device import stream
from tests.backends.device.fake import sine
from tests.support.games import impurity
from tests.support.soundcard import wait_until


@pytest.fixture
def record(provider, monkeypatch):
    """Opens a microphone whose device delivers a block of 256 frames only when the test says so."""
    monkeypatch.setattr(stream, "STALL_SECONDS", 60)

    def record(traits=None, **options):
        device = provider.plug("mic", "input", **(traits or {}))
        device.by_hand = True
        microphone = open_microphone(**options)
        return microphone, lambda blocks: [device.stream.call_back() for _ in range(blocks)], device.stream

    return record


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("traits", "frequency", "channels"),
    [
        ({}, 48000, 2),
        ({"rates": [44100], "counts": [2]}, 16000, 1),
        ({"rates": [16000], "channels": 1}, 48000, 2),
        ({"rates": [192000], "channels": 6, "counts": [6]}, 8000, 2),
    ],
)
def test_frames_come_unbroken_in_the_format_asked_for(record, compiled, traits, frequency, channels):
    microphone, deliver, raw = record(
        traits, frequency=frequency, channels=channels, buffer_frames=999, compiled=compiled
    )
    blocks = raw.settings.frequency // 512
    frames = np.concatenate([deliver(1) and microphone.read() for _ in range(blocks)])
    assert frames.dtype == np.float32 and frames.shape[1] == channels and microphone.overruns == 0
    assert len(frames) == pytest.approx(blocks * 256 * frequency / raw.settings.frequency, abs=110)
    for channel in frames[200:].T:
        assert impurity(channel, 1000, frequency) < 2e-4
        assert channel.std() == pytest.approx(0.5 / np.sqrt(2), rel=0.01)


def test_a_full_buffer_drops_the_oldest_frames_and_counts_them(record):
    microphone, deliver, _ = record(buffer_frames=1000)
    deliver(100)
    assert (microphone.available_frames, microphone.overruns) == (1000, 24600)
    assert microphone.read(10)[:, 0] == pytest.approx(sine(1000, 10, 48000, 24600), abs=1e-6)
    assert len(microphone.read(5000)) == 990
    assert microphone.read().shape == (0, 1) and microphone.overruns == 24600


def test_frames_overwritten_during_a_read_are_not_returned(record, monkeypatch):
    microphone, deliver, _ = record(buffer_frames=1000)
    deliver(4)
    copy, interruptions = np.copyto, [101]

    def copy_late(target, source):
        deliver(interruptions.pop() if interruptions else 0)
        copy(target, source)

    monkeypatch.setattr(np, "copyto", copy_late)
    assert microphone.read()[:, 0] == pytest.approx(sine(1000, 1000, 48000, 105 * 256 - 1000), abs=1e-6)
    assert microphone.overruns == 105 * 256 - 1000


def test_read_into_fills_the_start_of_an_array(record):
    microphone, deliver, _ = record(channels=2)
    [block] = deliver(1)
    flat, frames = np.full(21, 9, np.float32), np.full((300, 2), 9, np.float32)
    assert microphone.read_into(flat) == 10 and flat.tolist() == [*block[:10].ravel(), 9]
    assert microphone.read_into(frames) == 246 and (frames[:246] == block[10:]).all() and (frames[246:] == 9).all()
    for bad in ([0.0], np.zeros((4, 2)), np.zeros((4, 1), np.float32), np.frombuffer(bytes(8), np.float32)):
        with pytest.raises(ValueError, match="out must"):
            microphone.read_into(bad)
    with pytest.raises(ValueError, match="max_frames"):
        microphone.read(-1)


@pytest.mark.parametrize("frequency", [16000, 44100, 48000])
def test_the_meters_read_the_tone_and_consume_nothing(record, frequency):
    microphone, deliver, _ = record(frequency=frequency, fft_size=512, buffer_frames=100)
    assert (microphone.level(), microphone.peak()) == (0, (0, 0))
    deliver(8)
    assert microphone.level() == pytest.approx(0.5 / np.sqrt(2), rel=0.01)
    assert microphone.peak() == pytest.approx((1000, 0.5), rel=0.002)
    spectrum, frequencies = microphone.spectrum(), microphone.frequencies()
    assert len(spectrum) == len(frequencies) == 257 and 0.42 < spectrum.max() < 0.501
    assert frequencies[spectrum.argmax()] == pytest.approx(1000, abs=frequency / 1024)
    assert microphone.available_frames == 100


def test_a_pause_keeps_what_is_waiting_and_records_nothing(record):
    microphone, deliver, _ = record()
    deliver(5)
    assert microphone.pause() and microphone.pause()
    deliver(5)
    assert (microphone.available_frames, microphone.level()) == (1280, 0)
    assert microphone.resume()
    deliver(1)
    assert microphone.available_frames == 1536


def test_buffered_frames_outlive_a_failure(record):
    microphone, deliver, raw = record()
    deliver(2)
    raw.active = False
    wait_until(lambda: microphone.failure)
    assert not microphone.resume() and len(microphone.read()) == 512 and len(microphone.read(0)) == 0
    with pytest.raises(DeviceError, match="lost the recording device 'mic'"):
        microphone.read()


def test_destroying_or_forgetting_closes_the_device(record):
    microphone, deliver, raw = record(buffer_frames=10)
    with microphone:
        deliver(1)
    microphone.destroy()
    wait_until(lambda: raw.closed)
    assert (microphone.available_frames, microphone.overruns) == (0, 0)
    assert not microphone.pause() and not microphone.resume()
    with pytest.raises(DeviceError, match="destroyed"):
        microphone.read()
    open_microphone()
    wait_until(lambda: raw.device.stream.closed, step=gc.collect)


@pytest.mark.parametrize(
    "options", [{"frequency": 0}, {"channels": 0}, {"channels": 33}, {"buffer_frames": 0}, {"fft_size": 1.5}]
)
def test_bad_arguments_are_named(provider, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        open_microphone(**options)


def test_what_cannot_be_opened_raises(provider):
    with pytest.raises(DeviceError, match="no recording device"):
        open_microphone()
    provider.plug("mic", "input")
    with pytest.raises(DeviceError, match="1: 'mic'"):
        open_microphone("tuba")
    with pytest.raises(DeviceError, match="the most is 8"):
        open_microphone(channels=9)


@pytest.mark.parametrize("name", ["frequency", "device", "gain"])
def test_a_write_that_would_do_nothing_is_refused(name):
    with pytest.raises(AttributeError):
        setattr(open_microphone(source=np.zeros(1)), name, 1)


def test_an_array_plays_in_by_the_clock_with_no_device(provider):
    provider.installed = False
    source = np.concatenate([np.zeros(1600), sine(440, 3200, 16000)])
    with Audio(backend=NullBackend()) as mixer:
        microphone = open_microphone(frequency=16000, channels=2, source=source, clock=lambda: mixer.time)
        assert (microphone.available_frames, microphone.level(), microphone.failure) == (0, 0, None)
        mixer.update(0.1)
        assert (microphone.available_frames, microphone.level()) == (1600, 0)
        mixer.update(0.1)
        assert microphone.peak() == pytest.approx((440, 0.5), rel=0.002)
        mixer.update(5)
        assert (microphone.read() == source.astype(np.float32)[:, None]).all() and len(microphone.read()) == 0


def test_an_array_plays_in_real_time_unless_given_a_clock():
    began, microphone = time.perf_counter(), open_microphone(source=np.tile([0.5, 0.25], (2400, 1)))
    wait_until(lambda: microphone.available_frames == 2400)
    assert time.perf_counter() - began > 0.0499 and (microphone.read() == 0.375).all()


@pytest.mark.parametrize("seed", range(5))
def test_an_array_and_a_device_give_the_same_through_pauses_and_overruns(record, seed):
    real, deliver, raw = record(buffer_frames=700)
    source = sine(1000, 150 * 256, 48000).astype(np.float32)
    kept = source.copy()
    played = open_microphone(buffer_frames=700, source=source, clock=lambda: len(raw.blocks) * 256 / 48000)
    actions = [lambda m: m.read(300).tolist(), lambda m: m.pause(), lambda m: m.resume(), lambda m: m.level()]
    for blocks, action in np.random.default_rng(seed).integers(0, 4, (50, 2)):
        deliver(blocks)
        assert actions[action](played) == actions[action](real) and played.overruns == real.overruns
    assert (source == kept).all()


@pytest.mark.parametrize(
    "options",
    [
        {"source": np.zeros(9, np.int16)},
        {"source": "a.wav"},
        {"source": [0.0, np.nan]},
        {"source": np.zeros((2, 500))},
        {"source": np.zeros((9, 3)), "channels": 2},
        {"source": np.zeros(9), "device": "mic"},
    ],
)
def test_a_bad_source_is_named(options):
    with pytest.raises(ValueError, match="source"):
        open_microphone(**options)
