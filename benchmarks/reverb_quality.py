"""How a small room and a large one sound, beside OpenAL Soft's presets for a room and a concert hall."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.measure import RATE, Row, print_rows
from benchmarks.openal import OpenAL
from ecs_audio import Audio, OfflineBackend, Reverb
from tests.support import acoustics

SMALL = 0.4
LARGE = 4.0
SECONDS = 6
_PRESET_FIELDS = (
    "density",
    "gainhf",
    "decay_hfratio",
    "reflections_gain",
    "reflections_delay",
    "late_reverb_gain",
    "late_reverb_delay",
)
_PRESETS = {
    SMALL: (0.4287, 0.5929, 0.83, 0.1503, 0.002, 1.0629, 0.003),
    LARGE: (1.0, 0.5623, 0.70, 0.2427, 0.020, 0.9977, 0.029),
}


def ours(samples: Any, decay: float) -> Any:
    backend = OfflineBackend()
    with Audio(backend=backend, limiter=False) as mixer:
        mixer.group("room").effects = [Reverb(decay, dry=0)]
        mixer.play(mixer.load_samples("clip", samples, RATE), group="room")
        mixer.flush()
        return backend.render(SECONDS * RATE).astype(np.float64)


def theirs(samples: Any, decay: float) -> Any:
    """The difference that its reverb makes. The sound starts a second in, once the settings have faded in."""
    renders = []
    delayed = np.concatenate([np.zeros(RATE), samples]).astype(np.float32)[:, None]
    for has_reverb in (True, False):
        openal = OpenAL(1)
        source = openal.play(openal.buffer(delayed), 1, (0, 0, -1), loop=False)
        if has_reverb:
            openal.send_to_reverb([source], decay_time=decay, **dict(zip(_PRESET_FIELDS, _PRESETS[decay], strict=True)))
        renders.append(np.concatenate([openal.render(RATE).astype(np.float64) for _ in range(SECONDS + 1)]))
        del source
        openal.close()
    return (renders[0] - renders[1])[RATE:]


def measure(render: Callable[[Any, float], Any]) -> dict[tuple[str, str], float]:
    small = render(np.ones(1), SMALL)
    large = render(np.ones(1), LARGE)
    sine = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(SECONDS * RATE) / RATE)
    level, cents = acoustics.wobble(render(sine, LARGE)[4 * RATE :, 0], 1000)
    return {
        ("0.4 s: first reflection", "ms"): 1e3 * acoustics.first_reflection(small),
        ("0.4 s: half its energy", "ms"): 1e3 * acoustics.half_energy(small),
        ("4 s: first reflection", "ms"): 1e3 * acoustics.first_reflection(large),
        ("their first 80 ms, correlated", ""): acoustics.early_likeness(small, large),
        ("4 s: decay", "s"): acoustics.decay(large),
        ("4 s: ringing (noise has 5.6)", "dB"): acoustics.ringing(large, LARGE),
        ("4 s: decay at 8 kHz over 1 kHz", ""): acoustics.decay(large, 8000) / acoustics.decay(large),
        ("4 s: wobble of a sine's level", "dB"): level,
        ("4 s: wobble of a sine's pitch", "cents"): cents,
    }


def rows() -> list[Row]:
    peer = measure(theirs)
    return [
        Row(f"reverb, {name}", float(value), None, unit, note=f"OpenAL Soft: {peer[name, unit]:.3g}")
        for (name, unit), value in measure(ours).items()
    ]


if __name__ == "__main__":
    print_rows(rows())
