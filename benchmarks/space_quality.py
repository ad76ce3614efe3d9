"""How distance, width, HRTF and Doppler sound under the defaults, beside OpenAL Soft."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.measure import RATE, Row, print_rows
from benchmarks.openal import OpenAL
from ecs_audio import Audio, OfflineBackend, Zone
from tests.support import hrtf_measures
from tests.support.rig import decibels, frequency_of, rms, tone

FRAME = RATE // 60
LEAD_FRAMES = 30  # Of the game, before the sound starts, so that a reverb has faded in and a velocity is known.
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (RATE // 2, 2)).astype(np.float32)


@dataclass
class Shot:
    """One sound, played once."""

    samples: Any
    place: tuple[float, float, float] = (0, 0, -1)
    frames: int = 30  # Of the game.
    hrtf: bool = False
    reverb: bool = False
    model: Any = "linear"  # OpenAL Soft keeps its own default, which is the inverse one.
    size: float = 0.0  # The width of its extent.
    speed: float = 0.0  # Of the sound and the listener together, along x.


def ours(shot: Shot) -> Any:
    backend = OfflineBackend()
    with Audio(backend=backend, limiter=False, hrtf=shot.hrtf, doppler=1) as mixer:
        clip = mixer.load_samples("clip", shot.samples, RATE)
        mixer.zones = [Zone(radius=100)] if shot.reverb else []
        x, y, z = shot.place
        parts = []
        for frame in range(-LEAD_FRAMES, shot.frames):
            mixer.listener.x = shot.speed * frame / 60
            if frame == 0:
                handle = mixer.play(clip, x=x, y=y, z=z, distance_model=shot.model, extent=(shot.size, shot.size))
            elif frame > 0:
                mixer.set_position(handle, x + mixer.listener.x, y, z)
            mixer.update(1 / 60)
            parts.append(backend.render(FRAME))
        return np.concatenate(parts[LEAD_FRAMES:]).astype(np.float64)


def theirs(shot: Shot) -> Any:
    """It is told the velocities, which ours has to work out."""
    openal = OpenAL(1, shot.hrtf)
    samples = np.pad(shot.samples.reshape(len(shot.samples), -1), [(LEAD_FRAMES * FRAME, 0), (0, 0)])
    source = openal.play(openal.buffer(samples.astype(np.float32)), 1, shot.place, loop=False)
    if shot.size:
        openal.widen([source], shot.size / 2)
    if shot.reverb:
        openal.send_to_reverb([source])
    openal.move_together(source, (shot.speed, 0, 0))
    parts = [openal.render(FRAME).astype(np.float64) for _ in range(LEAD_FRAMES + shot.frames)]
    del source
    openal.close()
    return np.concatenate(parts[LEAD_FRAMES:])


def direct_over_reverb(render: Callable[[Shot], Any], metres: float, model: str) -> float:
    dry, both = (render(Shot(np.ones(1), (0, 0, -metres), 120, reverb=wet, model=model)) for wet in (False, True))
    return float(decibels(rms(dry) / rms(both - dry)))


def measure(render: Callable[[Shot], Any]) -> dict[tuple[str, str], float]:
    at_ears, ahead = (render(Shot(NOISE[:, 0], (0, 0, z), hrtf=True)) for z in (0, -1))
    inside = render(Shot(NOISE, (0, 0, 0), size=10))
    horn = render(Shot(tone(1000), (-10, 0, 0), frames=2, speed=44))
    linear, inverse = (
        direct_over_reverb(render, 1, model) - direct_over_reverb(render, 16, model) for model in ("linear", "inverse")
    )
    return {
        ("direct over reverb, its fall from 1 m to 16 m", "dB"): linear,
        ('the same, with distance_model="inverse"', "dB"): inverse,
        ("HRTF at the ears, against just ahead", "LU"): hrtf_measures.loudness(at_ears) - hrtf_measures.loudness(ahead),
        ("the same, above 4 kHz", "dB"): hrtf_measures.treble(at_ears) - hrtf_measures.treble(ahead),
        ("inside an extent, left against right, for wide stereo noise", ""): np.corrcoef(inside.T)[0, 1],
        ("a new voice's pitch, moving with the listener", "cents"): 1200 * np.log2(frequency_of(horn[:, 0]) / 1000),
    }


def rows() -> list[Row]:
    peer = measure(theirs)
    return [
        Row(work, round(value, 2), None, unit, note=f"OpenAL Soft: {peer[work, unit]:.2f}")
        for (work, unit), value in measure(ours).items()
    ]


if __name__ == "__main__":
    print_rows(rows())
