"""Plays and records through WASAPI under Wine, on a private PulseAudio server, and checks what arrives there.

Usage: wasapi.py FOLDER, the one that `setup` filled.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.support.soundcard import RATE, SoundCard

HOME = Path(sys.argv[1])
EDGE = RATE // 20
ATTEMPTS = 3  # Each check is one of timing, and a busy machine can starve an emulator.


def play(card, game):
    """Returns the game's result, and the left channel of each sink."""
    recorders, result = [card.record(sink) for sink in ("out", "second")], HOME / "tmp" / f"{game}.json"
    command = [HOME / "winpy", "windows_games.py", game, f"Z:{result}"]
    subprocess.run(command, env={**card.env, "PYTHONPATH": ""}, check=True, timeout=180)
    print(game, result.read_text(), flush=True)
    return json.loads(result.read_text()), *(recorder.stop()[:, 0].astype(float) for recorder in recorders)


def departures(samples, seconds):
    """Checks for a tone at half of full scale, and returns how far each of its samples is from a 1 kHz sine."""
    loud = np.flatnonzero(np.abs(samples) > 0.001)
    assert len(loud), "silence"
    tone = samples[max(0, loud[0] - 2) : loud[-1] + 3]
    errors = np.abs(tone[2:] - 2 * np.cos(2 * np.pi * 1000 / RATE) * tone[1:-1] + tone[:-2])
    print(f"heard {len(tone) / RATE:.2f} s with a peak of {tone.max():.4f}")
    assert len(tone) > seconds * RATE and abs(tone.max() - 0.5) < 0.005 and np.median(errors) < 1e-5
    return errors


def busy_game(result, out, second):
    assert departures(out, 3)[EDGE:-EDGE].max() < 1e-3
    assert result == {"wasapi": True, "glitches": 0} and not second.any()


def starved_callback(glitches, out, second):
    assert glitches >= 3


def microphone(result, out, second):
    assert result["frames"] == 16000 and not result["failure"]
    np.testing.assert_allclose(result["peak"], [1000, 0.5], rtol=0.01)


def new_default(result, out, second):
    assert result == ["Headset", "Headset"]
    # Only the change itself must be smooth: Wine's own short buffer runs dry whenever it starts a process.
    assert departures(out, 0.5)[-EDGE:].max() < 0.01 and departures(second, 1.5)[:EDGE].max() < 0.01


with SoundCard() as card:
    card.start()
    card.add_sink()
    for check in (busy_game, starved_callback, microphone, new_default):
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                check(*play(card, check.__name__))
                break
            except AssertionError:
                if not attempts_left:
                    raise
    subprocess.run([HOME / "winstop"], check=False)
