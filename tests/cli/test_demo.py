"""The demo's scene, by the samples that it renders."""

import numpy as np
import pytest
import soundfile
from scipy import signal

from ecs_audio.cli import main, synth
from tests.support.rig import RATE, fit, frequency_of, largest_step, rms

LOOKAHEAD = 64  # Frames by which the limiter delays the mix.


def test_the_demo_renders_its_scene(tmp_path, capsys, caplog):
    assert main(["demo", "--output", str(tmp_path / "demo.wav")]) == 0
    samples, rate = soundfile.read(tmp_path / "demo.wav")
    assert (rate, len(samples)) == (RATE, 22 * RATE) and "Rendered 22.0 s to" in capsys.readouterr().out

    samples = np.roll(samples, -LOOKAHEAD, axis=0)

    def during(start, end, samples=samples):
        return samples[round(start * RATE) : round(end * RATE)]

    def lean(part):
        return rms(part[:, 1]) - rms(part[:, 0])

    def generator(start, hertz):
        """One of its partials in each ear. No note of the music is near these."""
        return np.array([fit(side, hertz)[0] for side in during(start, start + 0.5).T])

    assert frequency_of(during(0.02, 0.2)[:, 0]) == pytest.approx(220, rel=0.01)
    assert lean(during(1, 1.6)) < -0.005 < 0.005 < lean(during(2.4, 3))

    # Through the wall it is where it stands, a little to the right. Round the open door it is on the left.
    shut, opened, shut_again = (generator(start, 70) for start in (3.7, 5, 6.2))
    assert shut[1] > shut[0] > 0.01 and opened[0] > 1.3 * opened[1] and opened[0] > 3 * shut[0]
    assert shut_again == pytest.approx(shut, rel=0.05)
    assert generator(5, 910)[0] / opened[0] > 1.3 * generator(3.7, 910)[0] / shut[0]

    # Asked for at 6.8 s, the battle begins on the sample of the fifth bar, and the calm holds its level until then.
    battle = 0.4 * synth.battle()[: round(1.5 * RATE)]
    assert np.argmax(signal.correlate(during(7, 10)[:, 0], battle, "valid")) == RATE
    assert abs(during(7.2, 8)[:, 0] - 0.4 * during(3.2, 4, synth.calm())).max() < 1e-3
    assert abs(during(8.2, 9.5)[:, 0] - during(0.2, 1.5, battle)).max() < 1e-3

    assert lean(during(10.6, 11.3)) > 0.03 and lean(during(11.7, 12)) < -0.03
    # In the pause only the ducked music sounds.
    assert lean(during(12.5, 13)) == 0 and rms(during(12.5, 13)) == pytest.approx(0.3 * rms(during(8.5, 9)), rel=0.05)
    assert not during(14.9, 15).any() and largest_step(samples) < 0.1 and abs(samples).max() < 1

    # Between two steps the corridor has gone quiet, and the hall has not.
    assert rms(during(19.35, 19.5)) > 10 * rms(during(15.85, 16)) > 0
    assert not caplog.records


def test_the_demo_says_why_it_cannot_write(tmp_path, capsys):
    assert main(["demo", "--output", str(tmp_path / "nowhere/demo.wav")]) == 1
    error = capsys.readouterr().err
    assert "nowhere" in error and "Traceback" not in error
