"""The commands that play, on the virtual sound card."""

import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from ecs_audio import encode
from tests.support.rig import RATE, but_for_underruns, largest_step, rms, tone
from tests.support.soundcard import wait_until

pytestmark = pytest.mark.device


def start(card, folder, *arguments):
    command = [sys.executable, "-m", "ecs_audio", *arguments]
    return subprocess.Popen(
        command, env=card.env, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def finish(process):
    out, error = process.communicate(timeout=60)
    return process.returncode, out, error


@pytest.mark.timing
def test_play_delivers_the_whole_file(card, tmp_path):
    samples = 0.25 + tone(440, 60_000, level=0.2)
    (tmp_path / "a.wav").write_bytes(encode(samples, RATE))
    recorder = card.record()
    status, out, error = finish(start(card, tmp_path, "play", "a.wav", "--device", "1"))
    wait_until(lambda: not recorder.samples()[-4800:].any())
    heard = recorder.stop()[:, 0]
    assert (status, error) == (0, "") and "/ 0:01.2  [#####################   ]   -6.9 dB" in out
    np.testing.assert_array_equal(heard[heard != 0], samples)


@pytest.mark.timing
def test_ctrl_c_ends_a_loop_cleanly(card, tmp_path):
    (tmp_path / "a.wav").write_bytes(encode(np.full(100, 0.5), RATE))
    recorder, process = card.record(), start(card, tmp_path, "play", "a.wav", "--loop")
    wait_until(lambda: np.count_nonzero(recorder.samples()) > RATE)
    process.send_signal(signal.SIGINT)
    status, _, error = finish(process)
    wait_until(lambda: not recorder.samples()[-4800:].any())
    heard = recorder.stop()
    assert (status, error) == (130, "") and largest_step(heard[np.flatnonzero(heard[:, 0])[0] :]) < 0.011


def test_devices_and_an_unknown_one(card, tmp_path):
    status, out, _ = finish(start(card, tmp_path, "devices"))
    assert status == 0 and out.startswith("Playback:\n  1  ") and "Recording:\n" in out and "(default)" in out
    status, _, error = finish(start(card, tmp_path, "play", "a.wav", "--device", "Gramophone"))
    assert status == 1 and "'Gramophone'" in error and "'default'" in error


def test_the_demo_plays_on_the_device(card, tmp_path):
    recorder = card.record()
    status, _, error = finish(start(card, tmp_path, "demo"))
    heard = recorder.stop()
    assert (status, but_for_underruns(error), list(tmp_path.iterdir())) == (0, "", [])
    assert np.count_nonzero(heard[:, 0]) > 14 * RATE and rms(heard) > 0.03


def test_with_no_device_the_demo_renders_and_play_refuses(make_card, tmp_path):
    with make_card() as card:
        status, out, _ = finish(start(card, tmp_path, "demo"))
        assert (
            status == 0 and "no audio device" in out and soundfile.info(tmp_path / "ecs-audio-demo.wav").duration == 22
        )
        status, _, error = finish(start(card, tmp_path, "play", "ecs-audio-demo.wav"))
        assert status == 1 and "no device" in error
