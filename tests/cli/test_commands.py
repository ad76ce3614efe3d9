"""The commands that need no device."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from ecs_audio import encode
from ecs_audio.cli import main
from ecs_audio.cli.play import status_line
from tests.support import media
from tests.support.rig import RATE, ramp, tone


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(arguments)), *capsys.readouterr())


def test_info(run, tmp_path):
    (tmp_path / "loop.wav").write_bytes(media.with_sampler_loop(encode(tone(480), RATE), 100, 4899))
    (tmp_path / "$a\x9b$.flac").write_bytes(encode(np.stack([ramp(22_050) / 4] * 2, axis=1), 44_100, "flac"))
    status, out, error = run("info", "loop.wav", "gone.ogg", "$a\x9b$.flac", "--plot")
    assert out.splitlines() == [
        "loop.wav",
        "  format  wav, 48000 Hz, 1 channel",
        "  length  1.000 s, 48000 frames",
        "  loop    0.002 s to 0.102 s, frames 100 to 4900",
        "  peak    -6.0 dBFS",
        "  seam    seamless: 0.0 (above 4 is a click)",
        r"$a\x9b$.flac",
        "  format  flac, 44100 Hz, 2 channels",
        "  length  0.500 s, 22050 frames",
        "  loop    none",
        "  peak    -12.0 dBFS",
        "  seam    clicks: 40.0 (above 4 is a click)",
        "Drew ecs-audio-info.png",
    ]
    assert (status, error) == (
        1,
        f"ecs-audio: cannot load gone.ogg: no such file (looked for {tmp_path / 'gone.ogg'})\n",
    )
    assert (tmp_path / "ecs-audio-info.png").read_bytes().startswith(b"\x89PNG")


def test_plot_never_overwrites_a_sound_and_names_its_extra(run, tmp_path, monkeypatch):
    sound = encode(tone(480), RATE)
    (tmp_path / "a.wav").write_bytes(sound)
    assert run("info", "--plot", "a.wav", "a.wav")[0] == 1 and (tmp_path / "a.wav").read_bytes() == sound
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "ecs-audio[plot]" in run("info", "a.wav", "--plot")[2]


def test_check(run, tmp_path):
    (tmp_path / "assets").mkdir()
    catalogue = tmp_path / "assets/sounds.toml"
    catalogue.write_text("[door]\nvariants = ['a.wav', 'b.wav']\n")
    (tmp_path / "assets/a.wav").write_text("a pointer to a large file")
    status, out, error = run("check", str(catalogue))
    assert status == 1 and "2 unreadable" in out and "not audio" in error and "no such file" in error
    for name in ("a.wav", "b.wav"):
        (tmp_path / "assets" / name).write_bytes(encode([0.5], RATE))
    assert run("check", "assets/sounds.toml")[0] == 0 and run("check", "assets/sounds.toml", "--root", ".")[0] == 1
    catalogue.write_text("[door]\npath = 'a.wav'\ngain = 'loud'\n[bell]\n")
    status, _, error = run("check", str(catalogue))
    assert status == 1 and ["door" in line for line in error.splitlines()] == [True, False]


def test_check_says_when_a_mixer_would_look_elsewhere(run, tmp_path):
    (tmp_path / "assets").mkdir()
    (tmp_path / "assets/a.wav").write_bytes(encode([0.5], RATE))
    (tmp_path / "assets/beside.toml").write_text("door.path = 'a.wav'")
    (tmp_path / "assets/from_here.toml").write_text("door.path = 'assets/a.wav'")
    status, _, error = run("check", "assets/beside.toml")
    assert status == 0 and "root='assets'" in error and len(error.splitlines()) == 1
    assert run("check", "assets/beside.toml", "--root", "assets")[::2] == (0, "")
    assert run("check", "assets/from_here.toml")[::2] == (0, "")
    assert f"not a folder: {tmp_path / 'gone'}" in run("check", "assets/beside.toml", "--root", "gone")[2]


@pytest.mark.parametrize(("path", "spelling"), [("sfx/door.wav", "Door.wav"), ("SFX/Door.wav", "sfx")])
def test_check_refuses_a_path_in_the_wrong_case_on_every_system(run, tmp_path, path, spelling):
    (tmp_path / "sfx").mkdir()
    (tmp_path / "sfx/Door.wav").write_bytes(encode([0.5], RATE))
    (tmp_path / "sounds.toml").write_text(f"door.variants = ['{path}', 'sfx/../sfx/Door.wav']")
    status, out, error = run("check", "sounds.toml")
    assert status == 1 and "1 unreadable" in out and f"the disk has {spelling!r}" in error


def test_the_status_line():
    assert status_line(59.96, 125, 10 ** (-12 / 20)) == "1:00.0 / 2:05.0  [##################      ]  -12.0 dB"


def test_it_runs_as_a_module():
    result = subprocess.run([sys.executable, "-m", "ecs_audio"], capture_output=True, text=True)
    assert result.returncode == 2 and "usage: ecs-audio" in result.stderr
